// One file of a scan. Its reads run on the I/O executor, and complete on the CPU executor.
//
// Threading: any thread may read ranges. The file is opened by the first read.
// Failure:   transient errors are retried. A file that is short, or has changed since it was
//            listed, is an error. Messages leave naming the file to the caller.
#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "arrow/io/interfaces.h"

#include "tandem/acero_lite/io/listing.h"

namespace tandem::acero_lite {

using arrow::io::ReadRange;

// Bytes in order. One call to Next at a time, and the stream must outlive it.
class ByteStream {
 public:
  virtual ~ByteStream() = default;

  // Some more bytes, or null at the end.
  virtual Future<BufferPtr> Next() = 0;
};

class InputFile : public std::enable_shared_from_this<InputFile> {
 public:
  InputFile(QueryContext& context, const Location& location, FileEntry entry);
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile();

  QueryContext& context() const { return context_; }
  std::int64_t size() const { return entry_.size; }
  bool is_pipe() const { return entry_.size == FileEntry::kPipe; }

  // Whether a request costs so much more than its bytes that it pays to read more than is needed.
  bool has_slow_requests() const { return slow_requests_; }

  // For a range that the file's own metadata gives.
  Status CheckRange(ReadRange range) const;

  Future<BufferPtr> Read(ReadRange range);

  // The end of the file, as far as it is worth reading in the hope that a footer fits.
  ReadRange tail() const;

  // Has the tail of each file ready for its next Read, at the cost of one trip to the I/O executor
  // for all. A failure is left for that Read to meet.
  static Future<> PrefetchTails(QueryContext& context,
                                std::vector<std::shared_ptr<InputFile>> files);

  // Reads from the start, a few blocks ahead. A pipe keeps what a peek has read for the next
  // stream.
  enum class Pass { kPeek, kLast };
  std::unique_ptr<ByteStream> Stream(Pass pass);

  // Fails a read that is waiting on a pipe, and all later ones.
  void Abandon() { abandoned_ = true; }

 private:
  class BlockStream;
  class PipeStream;

  StatusOr<std::shared_ptr<arrow::io::RandomAccessFile>> Open();
  StatusOr<BufferPtr> ReadRangeNow(ReadRange range);
  StatusOr<BufferPtr> ReadPipeNow();

  QueryContext& context_;
  const FileSystemPtr filesystem_;
  const FileEntry entry_;
  const bool local_;
  const bool slow_requests_;

  std::mutex mutex_;  // Guards file_.
  std::shared_ptr<arrow::io::RandomAccessFile> file_;
  BufferPtr prefetched_tail_;

  int pipe_ = -1;
  std::vector<BufferPtr> peeked_;
  std::atomic<bool> abandoned_ = false;
};

using InputFilePtr = std::shared_ptr<InputFile>;

}  // namespace tandem::acero_lite
