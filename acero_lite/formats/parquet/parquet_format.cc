// A unit is a row group. FlatDecoder reads the columns that it can, and Arrow's reader the rest.

#include <mutex>

#include "arrow/record_batch.h"
#include "parquet/arrow/reader.h"
#include "parquet/file_reader.h"

#include "tandem/acero_lite/data/exchange.h"
#include "tandem/acero_lite/formats/file_format.h"
#include "tandem/acero_lite/formats/parquet/flat_decoder.h"
#include "tandem/acero_lite/formats/parquet/footer.h"
#include "tandem/acero_lite/io/fetched_file.h"

namespace tandem::acero_lite {
namespace {

// A parsed footer takes about this many times its stored size.
constexpr std::int64_t kFooterExpansion = 6;
// A batch may reach this many times its target size, if every row has its dictionary's longest
// value.
constexpr std::int64_t kWorstCaseFactor = 8;

class RowGroupReader final : public UnitReader {
 public:
  RowGroupReader(QueryContext& context, const ParquetFooter& footer, const std::vector<int>& fields,
                 int row_group, std::int64_t file_size)
      : context_(context),
        footer_(footer),
        fields_(fields),
        row_group_(row_group),
        fetched_(std::make_shared<FetchedFile>(file_size)),
        columns_(fields.size()) {}

  static Future<UnitReaderPtr> Load(std::unique_ptr<RowGroupReader> self, InputFile& file) {
    TANDEM_CO_ASSIGN_OR_RETURN(std::vector<ReadRange> ranges,
                               CatchParquetErrors([&] { return self->Ranges(); }));
    TANDEM_CO_RETURN_IF_ERROR(co_await self->fetched_->Fetch(file, std::move(ranges)));
    TANDEM_CO_RETURN_IF_ERROR(CatchParquetErrors([&] { return self->StartDecoders(); }));
    co_return std::move(self);
  }

  StatusOr<std::int64_t> NextBatch() override {
    first_ += rows_;
    rows_ = std::min(batch_rows_, total_rows_ - first_);
    if (library_ == nullptr || rows_ == 0) return rows_;
    TANDEM_ASSIGN_OR_RETURN(rows_, CatchParquetErrors([&] { return library_->NextBatch(); }));
    if (rows_ == 0 || rows_ > total_rows_ - first_)
      return DataError("a column is corrupt: its rows are not as many as its row group's");
    return rows_;
  }

  StatusOr<Column> Fetch(int index, Selection selection) override {
    const Decoder& column = columns_[index];
    if (column.flat == nullptr) return library_->Fetch(column.library_index, selection);
    return CatchParquetErrors([&] { return column.flat->Read(first_, rows_, selection); });
  }

 private:
  struct Decoder {
    std::unique_ptr<FlatDecoder> flat;
    int library_index = 0;
  };

  std::unique_ptr<parquet::ParquetFileReader> OpenFetched() const {
    parquet::ReaderProperties properties(context_.pool());
    properties.set_page_checksum_verification(true);
    return parquet::ParquetFileReader::Open(fetched_, properties, footer_.metadata);
  }

  StatusOr<std::vector<ReadRange>> Ranges() {
    file_reader_ = OpenFetched();
    std::vector<int> leaves;
    for (const int field : fields_)
      std::ranges::copy(footer_.layout->leaves[field], std::back_inserter(leaves));
    return AsStatusOr(file_reader_->GetReadRanges({row_group_}, leaves, /*hole_size_limit=*/0,
                                                  /*range_size_limit=*/1));
  }

  Status StartDecoders() {
    const std::shared_ptr<parquet::RowGroupReader> group = file_reader_->RowGroup(row_group_);
    total_rows_ = group->metadata()->num_rows();
    if (total_rows_ == 0) return absl::OkStatus();
    std::vector<int> library_leaves;
    int library_fields = 0;
    std::int64_t row_bytes = 0;
    for (std::size_t i = 0; i < fields_.size(); ++i) {
      const TypePtr type = WorkingType(footer_.layout->schema->field(fields_[i])->type());
      for (const int leaf : footer_.layout->leaves[fields_[i]]) {
        const parquet::ColumnDescriptor& column = *footer_.metadata->schema()->Column(leaf);
        const auto chunk = group->metadata()->ColumnChunk(leaf);
        row_bytes += std::clamp<std::int64_t>(chunk->total_uncompressed_size() / total_rows_, 0,
                                              kTargetBatchBytes);
        if (context_.options().stress.library_parquet ||
            !FlatDecoder::Supports(column, *chunk, *type)) {
          library_leaves.push_back(leaf);
          continue;
        }
        columns_[i].flat = std::make_unique<FlatDecoder>(
            column, type, group->GetColumnPageReader(leaf), total_rows_, context_.pool());
        TANDEM_ASSIGN_OR_RETURN(const std::int64_t longest, columns_[i].flat->LongestCodedBytes());
        row_bytes += longest / kWorstCaseFactor;
      }
      if (columns_[i].flat == nullptr) columns_[i].library_index = library_fields++;
    }
    batch_rows_ = RowsPerBatch(row_bytes, context_.batch_rows());
    return library_fields == 0 ? absl::OkStatus() : StartLibrary(library_leaves);
  }

  Status StartLibrary(const std::vector<int>& leaves) {
    parquet::ArrowReaderProperties properties(/*use_threads=*/false);
    properties.set_pre_buffer(false);
    properties.set_batch_size(batch_rows_);
    TANDEM_ASSIGN_OR_RETURN(arrow_reader_, parquet::arrow::FileReader::Make(
                                               context_.pool(), OpenFetched(), properties));
    TANDEM_ASSIGN_OR_RETURN(auto batches,
                            arrow_reader_->GetRecordBatchReader({row_group_}, leaves));
    library_ = MakeBatchUnitReader(
        [batches = std::move(batches)]() -> StatusOr<RecordBatchPtr> {
          TANDEM_ASSIGN_OR_RETURN(RecordBatchPtr batch, batches->Next());
          if (batch != nullptr) TANDEM_RETURN_IF_ERROR(batch->Validate());
          return batch;
        },
        context_);
    return absl::OkStatus();
  }

  QueryContext& context_;
  const ParquetFooter& footer_;
  const std::vector<int>& fields_;
  const int row_group_;
  std::shared_ptr<FetchedFile> fetched_;
  std::unique_ptr<parquet::ParquetFileReader> file_reader_;
  std::unique_ptr<parquet::arrow::FileReader> arrow_reader_;
  UnitReaderPtr library_;
  std::vector<Decoder> columns_;
  std::int64_t total_rows_ = 0;
  std::int64_t batch_rows_ = 0;
  std::int64_t first_ = 0;  // The current batch.
  std::int64_t rows_ = 0;
};

class ParquetScanner final : public FileScanner {
 public:
  ParquetScanner(InputFilePtr file, ParquetFooter footer)
      : file_(std::move(file)), footer_(std::move(footer)) {}

  SchemaPtr schema() const override { return footer_.layout->schema; }

  Status Select(std::vector<int> columns) override {
    fields_ = std::move(columns);
    return absl::OkStatus();
  }

  Future<std::optional<ScanUnit>> Next() override {
    if (next_ == footer_.metadata->num_row_groups()) return std::optional<ScanUnit>();
    return CatchParquetErrors(
        [&]() -> StatusOr<std::optional<ScanUnit>> { return Describe(next_++); });
  }

 private:
  ScanUnit Describe(int row_group) {
    const std::shared_ptr<parquet::RowGroupMetaData> group = footer_.metadata->RowGroup(row_group);
    ScanUnit unit{.file_bytes = file_->size() / footer_.metadata->num_row_groups(),
                  .rows = group->num_rows()};
    for (const int field : fields_) {
      for (const int leaf : footer_.layout->leaves[field]) {
        unit.held_bytes += std::clamp<std::int64_t>(
            group->ColumnChunk(leaf)->total_compressed_size(), 0, file_->size());
      }
    }
    unit.load = [this, row_group] {
      return RowGroupReader::Load(std::make_unique<RowGroupReader>(
                                      file_->context(), footer_, fields_, row_group, file_->size()),
                                  *file_);
    };
    if (file_->context().options().stress.library_parquet) return unit;
    unit.facts = [this, group](int index) {
      const std::vector<int>& leaves = footer_.layout->leaves[fields_[index]];
      const auto facts = [&]() -> StatusOr<ColumnFacts> {
        return FactsOfChunk(
            *footer_.metadata->schema()->Column(leaves.at(0)), *group->ColumnChunk(leaves[0]),
            WorkingType(schema()->field(fields_[index])->type()), file_->context().pool());
      };
      return CatchParquetErrors(facts).value_or(ColumnFacts());
    };
    return unit;
  }

  InputFilePtr file_;
  ParquetFooter footer_;
  std::vector<int> fields_;
  int next_ = 0;
};

class ParquetFormat final : public FileFormat {
 public:
  Future<FileSummary> Inspect(InputFilePtr file) const override {
    return ReadFooter(std::move(file), SwapLayout(nullptr)).Then([this](ParquetFooter footer) {
      SwapLayout(footer.layout);
      const parquet::FileMetaData& metadata = *footer.metadata;
      return FileSummary{footer.layout->schema, metadata.num_rows(), metadata.num_row_groups(),
                         std::make_shared<ParquetFooter>(footer),
                         kFooterExpansion * metadata.size()};
    });
  }

  Future<FileScannerPtr> Open(InputFilePtr file, std::shared_ptr<const void> details,
                              SchemaPtr /*dataset*/) const override {
    return FileScannerPtr(std::make_unique<ParquetScanner>(
        std::move(file), *static_cast<const ParquetFooter*>(details.get())));
  }

 private:
  // Returns the layout that was seen last, and remembers `seen` if given.
  std::shared_ptr<const ParquetLayout> SwapLayout(std::shared_ptr<const ParquetLayout> seen) const {
    const std::scoped_lock lock(mutex_);
    return seen == nullptr ? latest_layout_ : std::exchange(latest_layout_, std::move(seen));
  }

  mutable std::mutex mutex_;  // Guards latest_layout_.
  mutable std::shared_ptr<const ParquetLayout> latest_layout_;
};

}  // namespace

FileFormatPtr MakeParquetFormat() { return std::make_shared<ParquetFormat>(); }

}  // namespace tandem::acero_lite
