// libparquet writes a file from one thread. So each row group is written as a small file of its
// own, in memory, and the assembler copies its pages and redoes its metadata for the real file.

#include <map>

#include "arrow/array/array_base.h"
#include "arrow/array/util.h"
#include "arrow/io/memory.h"
#include "arrow/record_batch.h"
#include "parquet/arrow/writer.h"
#include "parquet/file_writer.h"
#include "parquet/metadata.h"
#include "parquet/statistics.h"

#include "tandem/acero_lite/compute/group_index.h"
#include "tandem/acero_lite/data/exchange.h"
#include "tandem/acero_lite/data/gather.h"
#include "tandem/acero_lite/formats/parquet/footer.h"
#include "tandem/acero_lite/write/encoder.h"

namespace tandem::acero_lite {
namespace {

constexpr std::string_view kMagic = "PAR1";

parquet::WriterProperties::Builder Properties(const EncoderOptions& options) {
  parquet::WriterProperties::Builder builder;
  builder.memory_pool(options.pool)
      ->compression(options.compression)
      ->max_row_group_length(std::numeric_limits<std::int64_t>::max())
      ->write_batch_size(kDefaultBatchRows)
      ->enable_store_decimal_as_integer()
      ->disable_write_page_index()
      ->set_size_statistics_level(parquet::SizeStatisticsLevel::None);
  return builder;
}

// libparquet builds a dictionary for every column until it overflows, which for a column of mostly
// distinct values is the slowest part of writing it. A sample shows which those are.
StatusOr<bool> RepeatsEnough(std::span<const Batch> rows, int column, Pool* pool) {
  constexpr std::int64_t kSampleRows = 2048;
  const TypePtr type = rows[0].columns[column].type();
  const std::int64_t total = TotalRows(rows);
  if (!IsKeyType(*type)) return true;
  const std::int64_t stride = std::max<std::int64_t>(total / kSampleRows, 1);
  GroupIndex index({&type, 1}, {.pool = pool, .max_array_bytes = 0});
  PodVector<std::uint32_t> ids(pool);
  std::int64_t next = 0;
  for (const Batch& batch : rows) {
    std::vector<std::int32_t> picks;
    for (; next < batch.rows; next += 1 + (stride - 1 + next % 3))
      picks.push_back(static_cast<std::int32_t>(next));
    next -= batch.rows;
    TANDEM_ASSIGN_OR_RETURN(const Column sample, Take(batch.columns[column], picks, pool));
    TANDEM_RETURN_IF_ERROR(index.Assign({&sample, 1}, sample.rows(), ids.Extend(sample.rows())));
  }
  // Drawing n from d values repeats about n * n / 2d of them. A dictionary pays if d is under a
  // quarter of the rows.
  const std::int64_t repeats = ids.size() - index.size();
  return 2 * repeats > ids.size() || repeats * total > 2 * ids.size() * ids.size();
}

class ParquetAssembler final : public FileAssembler {
 public:
  ParquetAssembler(ByteList& out, const parquet::FileMetaData& model,
                   std::shared_ptr<parquet::WriterProperties> properties)
      : out_(out),
        model_(model),
        builder_(parquet::FileMetaDataBuilder::Make(model.schema(), std::move(properties))) {}

  Status Add(const EncodedGroup& group) override {
    const auto source = static_cast<const parquet::FileMetaData*>(group.details.get())->RowGroup(0);
    const std::int64_t shift = out_.position() - std::ssize(kMagic);
    parquet::RowGroupMetaDataBuilder& target = *builder_->AppendRowGroup();
    for (int i = 0; i < source->num_columns(); ++i)
      CopyChunk(*source->ColumnChunk(i), shift, *target.NextColumnChunk());
    target.set_num_rows(source->num_rows());
    target.Finish(source->total_byte_size());
    return AsStatus(out_.Write(group.bytes[0]));
  }

  Status End() override {
    parquet::WriteFileMetaData(*builder_->Finish(model_.key_value_metadata()), &out_);
    return absl::OkStatus();
  }

 private:
  static void CopyChunk(const parquet::ColumnChunkMetaData& source, std::int64_t shift,
                        parquet::ColumnChunkMetaDataBuilder& target) {
    if (const auto statistics = source.encoded_statistics()) {
      statistics->set_is_signed(target.descr()->sort_order() == parquet::SortOrder::SIGNED);
      target.SetStatistics(*statistics);
    }
    std::map<parquet::Encoding::type, std::int32_t> dictionary_pages;
    std::map<parquet::Encoding::type, std::int32_t> data_pages;
    for (const parquet::PageEncodingStats& pages : source.encoding_stats()) {
      (pages.page_type == parquet::PageType::DICTIONARY_PAGE ? dictionary_pages
                                                             : data_pages)[pages.encoding] +=
          pages.count;
    }
    const bool has_dictionary = source.has_dictionary_page();
    target.Finish(source.num_values(), has_dictionary ? source.dictionary_page_offset() + shift : 0,
                  /*index_page_offset=*/-1, source.data_page_offset() + shift,
                  source.total_compressed_size(), source.total_uncompressed_size(), has_dictionary,
                  has_dictionary && data_pages.contains(parquet::Encoding::PLAIN), dictionary_pages,
                  data_pages);
  }

  ByteList& out_;
  const parquet::FileMetaData& model_;
  std::unique_ptr<parquet::FileMetaDataBuilder> builder_;
};

StatusOr<EncodedGroup> WriteSmallFile(const EncoderOptions& options, std::span<const Batch> rows) {
  const arrow::Schema& schema = *options.schema;
  parquet::WriterProperties::Builder properties = Properties(options);
  for (int i = 0; i < schema.num_fields() && !rows.empty(); ++i) {
    TANDEM_ASSIGN_OR_RETURN(const bool repeats, RepeatsEnough(rows, i, options.pool));
    if (!repeats && schema.field(i)->type()->id() != arrow::Type::DICTIONARY)
      properties.disable_dictionary(schema.field(i)->name());
  }
  TANDEM_ASSIGN_OR_RETURN(const auto out, arrow::io::BufferOutputStream::Create(
                                              TotalBytes(rows) / 2 + kKiB, options.pool));
  TANDEM_ASSIGN_OR_RETURN(const auto writer,
                          parquet::arrow::FileWriter::Open(
                              schema, options.pool, out, properties.build(),
                              parquet::ArrowWriterProperties::Builder().store_schema()->build()));
  for (const Batch& batch : rows) {
    TANDEM_ASSIGN_OR_RETURN(const RecordBatchPtr exported,
                            ExportBatch(batch, options.schema, options.pool));
    for (int i = 0; i < schema.num_fields(); ++i) {
      // libparquet writes these, but cannot read them back.
      if (schema.field(i)->type()->id() == arrow::Type::FIXED_SIZE_LIST &&
          exported->column_data(i)->GetNullCount() > 0)
        return DataError("Parquet cannot hold a null in the fixed-size list '",
                         schema.field(i)->name(), "'; choose another --format");
    }
    TANDEM_RETURN_IF_ERROR(writer->WriteRecordBatch(*exported));
  }
  TANDEM_RETURN_IF_ERROR(writer->Close());
  TANDEM_ASSIGN_OR_RETURN(const BufferPtr file, out->Finish());
  const std::shared_ptr<parquet::FileMetaData> metadata = writer->metadata();
  const std::int64_t page_bytes = rows.empty() ? 0 : metadata->RowGroup(0)->total_compressed_size();
  return EncodedGroup{{arrow::SliceBuffer(file, std::ssize(kMagic), page_bytes)}, metadata};
}

// A file without rows, whose footer has the schema.
StatusOr<std::shared_ptr<parquet::FileMetaData>> ModelFooter(const EncoderOptions& options) {
  TANDEM_ASSIGN_OR_RETURN(const EncodedGroup empty,
                          CatchParquetErrors([&] { return WriteSmallFile(options, {}); }));
  // Parsed afresh, since the writer's own copy has no part in the file's life.
  const std::string bytes =
      static_cast<const parquet::FileMetaData*>(empty.details.get())->SerializeToString();
  auto length = static_cast<std::uint32_t>(bytes.size());
  return parquet::FileMetaData::Make(bytes.data(), &length);
}

class ParquetEncoder final : public Encoder {
 public:
  ParquetEncoder(EncoderOptions options, std::shared_ptr<parquet::FileMetaData> model)
      : options_(std::move(options)), model_(std::move(model)) {}

  StatusOr<EncodedGroup> Encode(std::span<const Batch> rows) const override {
    return WriteSmallFile(options_, rows);
  }

  StatusOr<std::unique_ptr<FileAssembler>> StartFile(ByteList& out) const override {
    TANDEM_RETURN_IF_ERROR(out.Write(kMagic.data(), std::ssize(kMagic)));
    return std::make_unique<ParquetAssembler>(out, *model_, Properties(options_).build());
  }

 private:
  const EncoderOptions options_;
  const std::shared_ptr<parquet::FileMetaData> model_;
};

}  // namespace

StatusOr<std::unique_ptr<Encoder>> MakeParquetEncoder(const EncoderOptions& options) {
  if (!parquet::IsCodecSupported(options.compression))
    return UsageError("Parquet can be compressed with snappy, zstd, gzip, lz4 or brotli");
  const auto model = ModelFooter(options);
  if (model.ok()) return std::make_unique<ParquetEncoder>(options, *model);
  for (const FieldPtr& field : options.schema->fields()) {
    if (!ModelFooter({arrow::schema({field}), options.compression, options.pool}).ok())
      return CannotHold("Parquet", *field);
  }
  return UsageError(model.status().message());
}

}  // namespace tandem::acero_lite
