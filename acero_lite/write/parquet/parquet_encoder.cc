// Each row group's chunks are encoded on their own, and the assembler describes them in the footer
// once it knows where they lie.
#include "parquet/file_writer.h"

#include "tandem/acero_lite/formats/parquet/footer.h"
#include "tandem/acero_lite/write/parquet/encoded_chunk.h"

namespace tandem::acero_lite {
namespace {

using FooterModel = std::shared_ptr<parquet::FileMetaData>;

struct EncodedRowGroup {
  std::int64_t rows;
  std::vector<EncodedChunk> chunks;  // By leaf.
};

class ParquetAssembler final : public FileAssembler {
 public:
  ParquetAssembler(ByteList& out, const parquet::FileMetaData& model,
                   std::shared_ptr<parquet::WriterProperties> properties)
      : out_(out),
        model_(model),
        builder_(parquet::FileMetaDataBuilder::Make(model.schema(), std::move(properties))) {}

  Status Add(const EncodedGroup& group) override {
    const auto& source = *static_cast<const EncodedRowGroup*>(group.details.get());
    parquet::RowGroupMetaDataBuilder& target = *builder_->AppendRowGroup();
    std::int64_t uncompressed_bytes = 0;
    for (const EncodedChunk& chunk : source.chunks) {
      Describe(chunk, out_.position(), *target.NextColumnChunk());
      uncompressed_bytes += chunk.uncompressed_bytes;
      for (const BufferPtr& pages : chunk.pages) TANDEM_RETURN_IF_ERROR(out_.Write(pages));
    }
    target.set_num_rows(source.rows);
    target.Finish(uncompressed_bytes);
    return absl::OkStatus();
  }

  Status End() override {
    parquet::WriteFileMetaData(*builder_->Finish(model_.key_value_metadata()), &out_);
    return absl::OkStatus();
  }

 private:
  static void Describe(const EncodedChunk& chunk, std::int64_t offset,
                       parquet::ColumnChunkMetaDataBuilder& target) {
    if (std::optional<parquet::EncodedStatistics> statistics = chunk.statistics) {
      statistics->set_is_signed(target.descr()->sort_order() == parquet::SortOrder::SIGNED);
      target.SetStatistics(*statistics);
    }
    const bool has_dictionary = chunk.dictionary_bytes > 0;
    target.Finish(chunk.values, has_dictionary ? offset : 0, /*index_page_offset=*/-1,
                  offset + chunk.dictionary_bytes, chunk.stored_bytes, chunk.uncompressed_bytes,
                  has_dictionary,
                  has_dictionary && chunk.data_pages.contains(parquet::Encoding::PLAIN),
                  chunk.dictionary_pages, chunk.data_pages);
  }

  ByteList& out_;
  const parquet::FileMetaData& model_;
  std::unique_ptr<parquet::FileMetaDataBuilder> builder_;
};

class ParquetEncoder final : public Encoder {
 public:
  ParquetEncoder(EncoderOptions options, FooterModel model)
      : options_(std::move(options)), model_(std::move(model)) {
    const parquet::SchemaDescriptor& columns = *model_->schema();
    arrow::FieldVector others;
    for (int leaf = 0; leaf < columns.num_columns(); ++leaf) {
      const int field = columns.group_node()->FieldIndex(*columns.GetColumnRoot(leaf));
      const bool flat = IsFlatField(*columns.Column(leaf), *options_.schema->field(field));
      flat_field_of_.push_back(flat ? std::optional(field) : std::nullopt);
      if (!flat && (library_fields_.empty() || library_fields_.back() != field))
        others.push_back(options_.schema->field(library_fields_.emplace_back(field)));
    }
    library_schema_ = arrow::schema(std::move(others));
  }

  StatusOr<EncodedGroup> Encode(std::span<const Batch> rows) const override {
    std::vector<EncodedChunk> by_library;
    if (!library_fields_.empty()) {
      std::vector<Batch> picked;
      for (const Batch& batch : rows) picked.push_back({batch.Pick(library_fields_), batch.rows});
      TANDEM_ASSIGN_OR_RETURN(
          by_library,
          EncodeWithLibrary(picked, {library_schema_, options_.compression, options_.pool}));
    }
    auto group = std::make_shared<EncodedRowGroup>(TotalRows(rows));
    auto next_by_library = by_library.begin();
    for (int leaf = 0; leaf < std::ssize(flat_field_of_); ++leaf) {
      const std::optional<int> field = flat_field_of_[leaf];
      TANDEM_ASSIGN_OR_RETURN(
          group->chunks.emplace_back(),
          field ? EncodeFlatChunk(*model_->schema()->Column(leaf), PartsOf(rows, *field), options_)
                : std::move(*next_by_library++));
    }
    return EncodedGroup{.details = std::move(group)};
  }

  StatusOr<std::unique_ptr<FileAssembler>> StartFile(ByteList& out) const override {
    TANDEM_RETURN_IF_ERROR(out.Write(parquet::kParquetMagic, sizeof(parquet::kParquetMagic)));
    return std::make_unique<ParquetAssembler>(out, *model_, WriterPropertiesOf(options_).build());
  }

 private:
  const EncoderOptions options_;
  const FooterModel model_;
  std::vector<std::optional<int>> flat_field_of_;  // By leaf.
  std::vector<int> library_fields_;
  SchemaPtr library_schema_;
};

StatusOr<FooterModel> ModelOf(const EncoderOptions& options) {
  return CatchParquetErrors([&] { return EmptyFooter(options); });
}

}  // namespace

StatusOr<std::unique_ptr<Encoder>> MakeParquetEncoder(EncoderOptions options) {
  if (!parquet::IsCodecSupported(options.compression))
    return UsageError("Parquet can be compressed with snappy, zstd, gzip, lz4 or brotli");
  // libparquet takes neither runs, nor a dictionary of views such as Polars makes.
  arrow::FieldVector fields = options.schema->fields();
  for (FieldPtr& field : fields) {
    const TypePtr type = field->type();
    if (type->id() == arrow::Type::RUN_END_ENCODED) field = field->WithType(WorkingType(type));
    if (const auto* coded = dynamic_cast<const arrow::DictionaryType*>(type.get());
        coded != nullptr && arrow::is_binary_view_like(coded->value_type()->id())) {
      field = field->WithType(
          arrow::dictionary(coded->index_type(), WorkingType(type), coded->ordered()));
    }
  }
  options.schema = arrow::schema(std::move(fields));

  const StatusOr<FooterModel> model = ModelOf(options);
  if (model.ok()) return std::make_unique<ParquetEncoder>(options, *model);
  for (const FieldPtr& field : options.schema->fields()) {
    if (!ModelOf({arrow::schema({field}), options.compression, options.pool}).ok())
      return CannotHold("Parquet", *field);
  }
  return UsageError(model.status().message());
}

}  // namespace tandem::acero_lite
