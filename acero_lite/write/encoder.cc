#include "tandem/acero_lite/write/encoder.h"

namespace tandem::acero_lite {

std::vector<BufferPtr> ByteList::Take() {
  EndSmallWrites();
  return std::exchange(buffers_, {});
}

arrow::Status ByteList::Write(const void* data, std::int64_t size) {
  if (size > 0) small_writes_.append(static_cast<const char*>(data), size);
  position_ += size;
  return arrow::Status::OK();
}

arrow::Status ByteList::Write(const BufferPtr& buffer) {
  constexpr std::int64_t kWorthItsOwnCall = 32 * kKiB;
  if (buffer->size() < kWorthItsOwnCall) return Write(buffer->data(), buffer->size());
  EndSmallWrites();
  position_ += buffers_.emplace_back(buffer)->size();
  return arrow::Status::OK();
}

void ByteList::EndSmallWrites() {
  if (!small_writes_.empty())
    buffers_.push_back(arrow::Buffer::FromString(std::exchange(small_writes_, {})));
}

Status CannotHold(std::string_view format, const arrow::Field& field) {
  return UsageError(format, " cannot hold column '", field.name(), "' of type ",
                    field.type()->ToString(),
                    "; choose another --format, or cast or drop the column");
}

}  // namespace tandem::acero_lite
