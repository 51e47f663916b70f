// The ranges of a file that have been fetched, behind the interface that Arrow's decoders read
// through. It never does I/O, so they can run on the CPU executor.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <vector>

#include "arrow/io/interfaces.h"

#include "tandem/acero_lite/io/input_file.h"

namespace tandem::acero_lite {

// Belongs to one thread at a time.
class FetchedFile final : public arrow::io::RandomAccessFile {
 public:
  explicit FetchedFile(std::int64_t size) : size_(size) {}

  void Add(std::int64_t offset, BufferPtr bytes) { ranges_.emplace(offset, std::move(bytes)); }

  // Reads `ranges` of `file` in parallel, with nearby ones sharing a request. This must outlive it.
  Future<> Fetch(InputFile& file, std::vector<ReadRange> ranges);

  using RandomAccessFile::ReadAsync;
  using RandomAccessFile::ReadAt;
  arrow::Result<BufferPtr> ReadAt(std::int64_t position, std::int64_t length,
                                  bool allow_short_read) override;
  arrow::Result<BufferPtr> ReadAt(std::int64_t position, std::int64_t length) override {
    return ReadAt(position, length, true);
  }
  arrow::Future<BufferPtr> ReadAsync(const arrow::io::IOContext& context, std::int64_t position,
                                     std::int64_t length, bool allow_short_read) override;
  arrow::Future<BufferPtr> ReadAsync(const arrow::io::IOContext& context, std::int64_t position,
                                     std::int64_t length) override;
  arrow::Result<BufferPtr> Read(std::int64_t length) override;
  arrow::Result<std::int64_t> Read(std::int64_t length, void* out) override;
  arrow::Result<std::int64_t> GetSize() override { return size_; }
  arrow::Result<std::int64_t> Tell() const override { return position_; }
  arrow::Status Seek(std::int64_t position) override;
  arrow::Status Close() override { return arrow::Status::OK(); }
  bool closed() const override { return false; }
  bool supports_zero_copy() const override { return true; }

 private:
  std::int64_t size_;
  std::int64_t position_ = 0;
  std::multimap<std::int64_t, BufferPtr> ranges_;
};

}  // namespace tandem::acero_lite
