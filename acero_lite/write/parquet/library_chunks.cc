// libparquet writes only whole files, so the chunks are cut out of a small one in memory.
#include <limits>

#include "arrow/io/memory.h"
#include "arrow/record_batch.h"
#include "parquet/arrow/writer.h"

#include "tandem/acero_lite/data/exchange.h"
#include "tandem/acero_lite/formats/parquet/footer.h"
#include "tandem/acero_lite/write/parquet/encoded_chunk.h"

namespace tandem::acero_lite {
namespace {

struct SmallFile {
  BufferPtr bytes;
  std::shared_ptr<parquet::FileMetaData> metadata;
};

// libparquet writes these, but cannot read them back.
Status CheckNoNullVectors(const arrow::RecordBatch& batch) {
  for (int i = 0; i < batch.num_columns(); ++i) {
    if (batch.column_data(i)->type->id() == arrow::Type::FIXED_SIZE_LIST &&
        batch.column_data(i)->GetNullCount() > 0) {
      return DataError("Parquet cannot hold a null in the fixed-size list '", batch.column_name(i),
                       "'; choose another --format");
    }
  }
  return absl::OkStatus();
}

StatusOr<SmallFile> WriteSmallFile(std::span<const Batch> rows, const EncoderOptions& options) {
  const arrow::Schema& schema = *options.schema;
  parquet::WriterProperties::Builder properties = WriterPropertiesOf(options);
  for (int i = 0; i < schema.num_fields() && !rows.empty(); ++i) {
    if (schema.field(i)->type()->id() == arrow::Type::DICTIONARY) continue;
    TANDEM_ASSIGN_OR_RETURN(const bool repeats, RepeatsEnough(PartsOf(rows, i), options.pool));
    if (!repeats) properties.disable_dictionary(schema.field(i)->name());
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
    TANDEM_RETURN_IF_ERROR(CheckNoNullVectors(*exported));
    TANDEM_RETURN_IF_ERROR(writer->WriteRecordBatch(*exported));
  }
  TANDEM_RETURN_IF_ERROR(writer->Close());
  TANDEM_ASSIGN_OR_RETURN(BufferPtr bytes, out->Finish());
  return SmallFile{std::move(bytes), writer->metadata()};
}

EncodedChunk CutOut(const parquet::ColumnChunkMetaData& source, const BufferPtr& file) {
  const std::int64_t start =
      source.has_dictionary_page() ? source.dictionary_page_offset() : source.data_page_offset();
  EncodedChunk chunk{.pages = {arrow::SliceBuffer(file, start, source.total_compressed_size())},
                     .stored_bytes = source.total_compressed_size(),
                     .dictionary_bytes = source.data_page_offset() - start,
                     .uncompressed_bytes = source.total_uncompressed_size(),
                     .values = source.num_values()};
  for (const parquet::PageEncodingStats& pages : source.encoding_stats()) {
    const bool of_dictionary = pages.page_type == parquet::PageType::DICTIONARY_PAGE;
    (of_dictionary ? chunk.dictionary_pages : chunk.data_pages)[pages.encoding] += pages.count;
  }
  if (const auto statistics = source.encoded_statistics()) chunk.statistics = *statistics;
  return chunk;
}

}  // namespace

parquet::WriterProperties::Builder WriterPropertiesOf(const EncoderOptions& options) {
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

StatusOr<std::vector<EncodedChunk>> EncodeWithLibrary(std::span<const Batch> rows,
                                                      const EncoderOptions& options) {
  TANDEM_ASSIGN_OR_RETURN(const SmallFile file, WriteSmallFile(rows, options));
  const auto group = file.metadata->RowGroup(0);
  std::vector<EncodedChunk> chunks;
  for (int leaf = 0; leaf < group->num_columns(); ++leaf)
    chunks.push_back(CutOut(*group->ColumnChunk(leaf), file.bytes));
  return chunks;
}

StatusOr<std::shared_ptr<parquet::FileMetaData>> EmptyFooter(const EncoderOptions& options) {
  TANDEM_ASSIGN_OR_RETURN(const SmallFile file, WriteSmallFile({}, options));
  // Parsed afresh, since the writer's own copy refers to the writer.
  return ParseWithLibrary(file.metadata->SerializeToString());
}

}  // namespace tandem::acero_lite
