#include "tandem/acero_lite/write/encoder.h"

namespace tandem::acero_lite {

namespace {

constexpr std::int64_t kWorthItsOwnCall = 32 * kKiB;

}  // namespace

std::vector<BufferPtr> ByteList::Take() {
  EndCopies();
  return std::exchange(buffers_, {});
}

arrow::Status ByteList::Write(const void* data, std::int64_t size) {
  copied_.Append({static_cast<const std::uint8_t*>(data), static_cast<std::size_t>(size)});
  position_ += size;
  if (copied_.size() >= kWorthItsOwnCall) EndCopies();
  return arrow::Status::OK();
}

arrow::Status ByteList::Write(const BufferPtr& buffer) {
  if (buffer->size() < kWorthItsOwnCall) return Write(buffer->data(), buffer->size());
  EndCopies();
  position_ += buffers_.emplace_back(buffer)->size();
  return arrow::Status::OK();
}

void ByteList::EndCopies() {
  if (!copied_.empty()) buffers_.push_back(std::move(copied_).Finish());
}

Status CannotHold(std::string_view format, const arrow::Field& field) {
  return UsageError(format, " cannot hold column '", field.name(), "' of type ",
                    field.type()->ToString(),
                    "; choose another --format, or cast or drop the column");
}

}  // namespace tandem::acero_lite
