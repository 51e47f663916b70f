// Turns rows into a file's bytes in two steps. Encoding and compressing a group of rows needs
// nothing from the file, so groups can go in parallel; a cheap second step strings them together in
// order.
//
// Threading: everything runs on the CPU executor, and does no I/O.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "arrow/io/interfaces.h"
#include "arrow/util/type_fwd.h"

#include "tandem/acero_lite/data/batch.h"

namespace tandem::acero_lite {

// Gathers what is written to it, without copying whole buffers.
class ByteList final : public arrow::io::OutputStream {
 public:
  explicit ByteList(Pool* pool) : copied_(pool) {}

  std::vector<BufferPtr> Take();
  std::int64_t position() const { return position_; }

  arrow::Status Write(const void* data, std::int64_t size) override;
  arrow::Status Write(const BufferPtr& buffer) override;
  arrow::Result<std::int64_t> Tell() const override { return position_; }
  arrow::Status Close() override { return arrow::Status::OK(); }
  bool closed() const override { return false; }

 private:
  void EndCopies();

  std::vector<BufferPtr> buffers_;
  PodVector<std::uint8_t> copied_;
  std::int64_t position_ = 0;
};

struct EncodedGroup {
  std::vector<BufferPtr> bytes;
  std::shared_ptr<const void> details;  // For the encoder's own assembler.
};

// One file. Its calls never overlap.
class FileAssembler {
 public:
  virtual ~FileAssembler() = default;
  virtual Status Add(const EncodedGroup& group) = 0;
  virtual Status End() = 0;
};

class Encoder {
 public:
  virtual ~Encoder() = default;

  // May be called concurrently.
  virtual StatusOr<EncodedGroup> Encode(std::span<const Batch> rows) const = 0;

  // `out` must outlive the assembler.
  virtual StatusOr<std::unique_ptr<FileAssembler>> StartFile(ByteList& out) const = 0;
};

struct EncoderOptions {
  SchemaPtr schema;  // The declared types.
  arrow::Compression::type compression;
  Pool* pool;
};

// Each fails if the format cannot hold the schema, or does not take the compression.
StatusOr<std::unique_ptr<Encoder>> MakeParquetEncoder(EncoderOptions options);
StatusOr<std::unique_ptr<Encoder>> MakeIpcEncoder(const EncoderOptions& options, bool as_stream);
StatusOr<std::unique_ptr<Encoder>> MakeCsvEncoder(const EncoderOptions& options, char delimiter);
StatusOr<std::unique_ptr<Encoder>> MakeJsonEncoder(const EncoderOptions& options);

Status CannotHold(std::string_view format, const arrow::Field& field);

}  // namespace tandem::acero_lite
