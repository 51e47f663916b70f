// Arrow IPC. Record batches are encoded and compressed in parallel, unless they have dictionaries,
// which depend on what the stream has sent before.

#include "arrow/ipc/dictionary.h"
#include "arrow/ipc/writer.h"
#include "arrow/record_batch.h"
#include "arrow/util/compression.h"

#include "tandem/acero_lite/data/exchange.h"
#include "tandem/acero_lite/data/gather.h"
#include "tandem/acero_lite/write/encoder.h"

namespace tandem::acero_lite {
namespace {

namespace ipc = arrow::ipc;

struct Encoded {
  std::vector<RecordBatchPtr> batches;  // One or the other.
  std::vector<ipc::IpcPayload> payloads;
};

class Assembler final : public FileAssembler {
 public:
  Status Add(const EncodedGroup& group) override {
    const auto& encoded = *static_cast<const Encoded*>(group.details.get());
    for (const RecordBatchPtr& batch : encoded.batches)
      TANDEM_RETURN_IF_ERROR(batches->WriteRecordBatch(*batch));
    for (const ipc::IpcPayload& payload : encoded.payloads)
      TANDEM_RETURN_IF_ERROR(payloads->WritePayload(payload));
    return absl::OkStatus();
  }

  Status End() override {
    return AsStatus(batches != nullptr ? batches->Close() : payloads->Close());
  }

  std::shared_ptr<ipc::RecordBatchWriter> batches;
  std::unique_ptr<ipc::internal::IpcPayloadWriter> payloads;
};

class IpcEncoder final : public Encoder {
 public:
  IpcEncoder(SchemaPtr schema, ipc::IpcWriteOptions options, bool as_stream)
      : schema_(std::move(schema)),
        options_(std::move(options)),
        as_stream_(as_stream),
        dictionaries_(*schema_) {}

  StatusOr<EncodedGroup> Encode(std::span<const Batch> rows) const override {
    auto encoded = std::make_shared<Encoded>();
    while (!rows.empty()) {
      // Few large batches are what readers like best.
      std::size_t count = 1;
      for (std::int64_t bytes = rows[0].bytes();
           count < rows.size() && bytes < kTargetBatchBytes && !as_stream_;)
        bytes += rows[count++].bytes();
      TANDEM_ASSIGN_OR_RETURN(const Batch joined,
                              Concatenate(rows.first(count), options_.memory_pool));
      TANDEM_ASSIGN_OR_RETURN(RecordBatchPtr batch,
                              ExportBatch(joined, schema_, options_.memory_pool));
      rows = rows.subspan(count);
      if (dictionaries_.num_fields() > 0) {
        encoded->batches.push_back(std::move(batch));
      } else {
        TANDEM_RETURN_IF_ERROR(
            ipc::GetRecordBatchPayload(*batch, options_, &encoded->payloads.emplace_back()));
      }
    }
    return EncodedGroup{.details = std::move(encoded)};
  }

  StatusOr<std::unique_ptr<FileAssembler>> StartFile(ByteList& out) const override {
    auto assembler = std::make_unique<Assembler>();
    if (dictionaries_.num_fields() > 0) {
      TANDEM_ASSIGN_OR_RETURN(assembler->batches, ipc::MakeStreamWriter(&out, schema_, options_));
      return assembler;
    }
    TANDEM_ASSIGN_OR_RETURN(assembler->payloads,
                            as_stream_
                                ? ipc::internal::MakePayloadStreamWriter(&out, options_)
                                : ipc::internal::MakePayloadFileWriter(&out, schema_, options_));
    ipc::IpcPayload schema;
    TANDEM_RETURN_IF_ERROR(ipc::GetSchemaPayload(*schema_, options_, dictionaries_, &schema));
    TANDEM_RETURN_IF_ERROR(assembler->payloads->Start());
    TANDEM_RETURN_IF_ERROR(assembler->payloads->WritePayload(schema));
    return assembler;
  }

 private:
  const SchemaPtr schema_;
  const ipc::IpcWriteOptions options_;
  const bool as_stream_;
  const ipc::DictionaryFieldMapper dictionaries_;
};

}  // namespace

StatusOr<std::unique_ptr<Encoder>> MakeIpcEncoder(const EncoderOptions& options, bool as_stream) {
  using arrow::Compression;
  ipc::IpcWriteOptions write{
      .allow_64bit = true, .memory_pool = options.pool, .use_threads = false};
  if (options.compression != Compression::UNCOMPRESSED) {
    if (options.compression != Compression::ZSTD && options.compression != Compression::LZ4)
      return UsageError("Arrow can be compressed only with zstd or lz4");
    TANDEM_ASSIGN_OR_RETURN(
        write.codec,
        arrow::util::Codec::Create(options.compression == Compression::LZ4 ? Compression::LZ4_FRAME
                                                                           : Compression::ZSTD));
  }
  // A file has room for one dictionary per column, and ours change from batch to batch.
  arrow::FieldVector fields = options.schema->fields();
  for (FieldPtr& field : fields) {
    if (as_stream) break;
    if (field->type()->id() == arrow::Type::DICTIONARY)
      field =
          field->WithType(static_cast<const arrow::DictionaryType&>(*field->type()).value_type());
    if (ipc::DictionaryFieldMapper(arrow::Schema({field})).num_fields() > 0)
      return CannotHold("an Arrow file", *field);
  }
  return std::make_unique<IpcEncoder>(arrow::schema(std::move(fields)), std::move(write),
                                      as_stream);
}

}  // namespace tandem::acero_lite
