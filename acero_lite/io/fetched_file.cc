#include "tandem/acero_lite/io/fetched_file.h"

#include <algorithm>
#include <cstring>

#include "arrow/util/future.h"

namespace tandem::acero_lite {
namespace {

// Gaps worth reading across: about what arrives in the time that another request would take.
constexpr std::int64_t kGapBytes = 16 * kKiB;
constexpr std::int64_t kSlowGapBytes = kMiB;
// Beyond this, separate requests in parallel are quicker than one.
constexpr std::int64_t kJoinedBytes = 16 * kMiB;

std::vector<ReadRange> Coalesce(std::vector<ReadRange> ranges, std::int64_t gap) {
  std::ranges::sort(ranges, {}, &ReadRange::offset);
  std::vector<ReadRange> joined;
  for (const ReadRange& range : ranges) {
    const std::int64_t reach = joined.empty() ? 0 : range.offset - joined.back().offset;
    if (joined.empty() || reach > joined.back().length + gap ||
        reach + range.length > kJoinedBytes) {
      joined.push_back(range);
    } else {
      joined.back().length = std::max(joined.back().length, reach + range.length);
    }
  }
  return joined;
}

}  // namespace

Future<> FetchedFile::Fetch(InputFile& file, std::vector<ReadRange> ranges) {
  ranges = Coalesce(std::move(ranges), file.has_slow_requests() ? kSlowGapBytes : kGapBytes);
  std::vector<Future<BufferPtr>> reads;
  reads.reserve(ranges.size());
  for (const ReadRange& range : ranges) {
    reads.push_back(file.Read(range));
    // Only the last to finish need make the trip to the CPU executor.
    internal::FutureAccess::Bind(reads.back(), nullptr);
  }
  return file.context()
      .cpu()
      .Transfer(All(std::move(reads)))
      .Then([this, ranges = std::move(ranges)](std::vector<BufferPtr> buffers) {
        for (std::size_t i = 0; i < ranges.size(); ++i)
          Add(ranges[i].offset, std::move(buffers[i]));
      });
}

arrow::Result<BufferPtr> FetchedFile::ReadAt(std::int64_t position, std::int64_t length,
                                             bool /*allow_short_read*/) {
  if (length == 0) return std::make_shared<arrow::Buffer>("");
  for (auto range = ranges_.upper_bound(position); length > 0 && range != ranges_.begin();) {
    const auto& [offset, bytes] = *--range;
    if (length <= bytes->size() - (position - offset))
      return arrow::SliceBuffer(bytes, position - offset, length);
  }
  return arrow::Status::Invalid("the file is corrupt: its metadata does not match its layout");
}

arrow::Future<BufferPtr> FetchedFile::ReadAsync(const arrow::io::IOContext& /*context*/,
                                                std::int64_t position, std::int64_t length,
                                                bool /*allow_short_read*/) {
  return ReadAt(position, length);
}

arrow::Future<BufferPtr> FetchedFile::ReadAsync(const arrow::io::IOContext& /*context*/,
                                                std::int64_t position, std::int64_t length) {
  return ReadAt(position, length);
}

arrow::Result<BufferPtr> FetchedFile::Read(std::int64_t length) {
  ARROW_ASSIGN_OR_RAISE(BufferPtr bytes, ReadAt(position_, length));
  position_ += length;
  return bytes;
}

arrow::Result<std::int64_t> FetchedFile::Read(std::int64_t length, void* out) {
  ARROW_ASSIGN_OR_RAISE(const BufferPtr bytes, Read(length));
  std::memcpy(out, bytes->data(), length);
  return length;
}

arrow::Status FetchedFile::Seek(std::int64_t position) {
  position_ = position;
  return arrow::Status::OK();
}

}  // namespace tandem::acero_lite
