#include "tandem/acero_lite/formats/parquet/row_group_reader.h"

#include <algorithm>
#include <iterator>

#include "arrow/record_batch.h"
#include "parquet/arrow/reader.h"
#include "parquet/file_reader.h"

#include "tandem/acero_lite/data/exchange.h"
#include "tandem/acero_lite/data/gather.h"
#include "tandem/acero_lite/formats/parquet/flat_decoder.h"
#include "tandem/acero_lite/formats/parquet/statistics.h"
#include "tandem/acero_lite/io/fetched_file.h"

namespace tandem::acero_lite {
namespace {

// A batch may reach this many times its target size, if every row has its dictionary's longest
// value.
constexpr std::int64_t kWorstCaseFactor = 8;

// Early versions of parquet-mr left a page header, of at most this size, out of a chunk's length.
constexpr std::int64_t kUncountedHeaderBytes = 100;

class RowGroupReader final : public UnitReader {
 public:
  RowGroupReader(InputFile& file, const ParquetFooter& footer, const RowGroup& group,
                 const std::vector<int>& fields)
      : file_(file), footer_(footer), group_(group), fields_(fields), columns_(fields.size()) {}

  Future<> Load() {
    if (group_.rows == 0) co_return absl::OkStatus();
    std::vector<ReadRange> ranges;
    for (const int field : fields_) {
      for (const int leaf : layout().leaves[field]) {
        if (group_.chunks[leaf].encodings == 0 && group_.chunks[leaf].range.offset == 0)
          co_return absl::UnimplementedError("the Parquet file is encrypted");
        TANDEM_CO_RETURN_IF_ERROR(file_.CheckRange(group_.chunks[leaf].range));
        ranges.push_back(RangeOf(leaf));
      }
    }
    TANDEM_CO_RETURN_IF_ERROR(co_await fetched_->Fetch(file_, std::move(ranges)));
    co_return CatchParquetErrors([&] { return StartDecoders(); });
  }

  StatusOr<std::int64_t> NextBatch() override {
    first_ += rows_;
    rows_ = std::min(batch_rows_, group_.rows - first_);
    if (library_ == nullptr || rows_ == 0) return rows_;
    TANDEM_ASSIGN_OR_RETURN(rows_, CatchParquetErrors([&] { return library_->NextBatch(); }));
    if (rows_ == 0 || rows_ > group_.rows - first_)
      return DataError("a column is corrupt: its rows are not as many as its row group's");
    return rows_;
  }

  StatusOr<Column> Fetch(int index, Selection selection) override {
    Decoder& column = columns_[index];
    if (column.flat.empty()) return library_->Fetch(column.library_index, selection);
    return CatchParquetErrors([&] {
      return column.struct_type == nullptr ? column.flat[0].Read(first_, rows_, selection)
                                           : ReadStruct(column, selection);
    });
  }

 private:
  struct Decoder {
    std::vector<FlatDecoder> flat;  // By leaf. None if the library reads the field.
    TypePtr struct_type;
    int library_index = 0;
  };

  const ParquetLayout& layout() const { return *footer_.layout(); }
  QueryContext& context() const { return file_.context(); }

  ReadRange RangeOf(int leaf) const {
    ReadRange range = group_.chunks[leaf].range;
    if (layout().metadata->writer_version().VersionLt(
            parquet::ApplicationVersion::PARQUET_816_FIXED_VERSION())) {
      range.length = std::min(range.length + kUncountedHeaderBytes, file_.size() - range.offset);
    }
    return range;
  }

  StatusOr<Column> ReadStruct(Decoder& column, Selection selection) const {
    arrow::ArrayDataVector children;
    for (FlatDecoder& leaf : column.flat) {
      TANDEM_ASSIGN_OR_RETURN(const Column child, leaf.Read(first_, rows_, selection));
      TANDEM_ASSIGN_OR_RETURN(children.emplace_back(), Flatten(child, context().pool()));
    }
    return Column(
        arrow::ArrayData::Make(column.struct_type, children[0]->length, {nullptr}, children));
  }

  // The types of a field's leaves if FlatDecoder can read them all, and otherwise none. It takes a
  // struct of flat fields too, if one of them has no nulls: then neither has the struct.
  std::vector<TypePtr> FlatTypes(int field) const {
    const std::vector<int>& leaves = layout().leaves[field];
    const TypePtr type = WorkingType(layout().schema->field(field)->type());
    const bool is_struct = type->id() == arrow::Type::STRUCT;
    if (context().options().stress.library_parquet ||
        std::ssize(leaves) != (is_struct ? type->num_fields() : 1))
      return {};
    std::vector<TypePtr> types;
    bool never_null = !is_struct;
    for (int i = 0; i < std::ssize(leaves); ++i) {
      const TypePtr& own = types.emplace_back(is_struct ? type->field(i)->type() : type);
      const ColumnChunk& chunk = group_.chunks[leaves[i]];
      if (WorkingType(own) != own ||
          !FlatDecoder::Supports(layout().column(leaves[i]), chunk, *own))
        return {};
      never_null = never_null ||
                   !FactsOfChunk(layout(), leaves[i], chunk, own, context().pool()).may_be_null;
    }
    return never_null ? types : std::vector<TypePtr>();
  }

  // Returns about how many bytes the field adds to a row.
  StatusOr<std::int64_t> StartField(int field, Decoder& column) const {
    const std::vector<TypePtr> types = FlatTypes(field);
    if (const TypePtr type = WorkingType(layout().schema->field(field)->type());
        type->id() == arrow::Type::STRUCT)
      column.struct_type = type;
    std::int64_t row_bytes = 0;
    for (const int leaf : layout().leaves[field]) {
      const ColumnChunk& chunk = group_.chunks[leaf];
      const ReadRange range = RangeOf(leaf);
      TANDEM_ASSIGN_OR_RETURN(BufferPtr stored, fetched_->ReadAt(range.offset, range.length));
      PageReader pages(layout(), leaf, chunk, std::move(stored), context().pool());
      row_bytes +=
          std::clamp<std::int64_t>(chunk.uncompressed_bytes / group_.rows, 0, kTargetBatchBytes);
      if (types.empty()) {
        if (chunk.encodings != 0) TANDEM_RETURN_IF_ERROR(CheckPageHeaders(pages, chunk.values));
        continue;
      }
      column.flat.emplace_back(layout().column(leaf), types[column.flat.size()], std::move(pages),
                               group_.rows, context().pool());
      TANDEM_ASSIGN_OR_RETURN(const std::int64_t longest, column.flat.back().LongestCodedBytes());
      row_bytes += longest / kWorstCaseFactor;
    }
    return row_bytes;
  }

  Status StartDecoders() {
    std::vector<int> library_leaves;
    int library_fields = 0;
    std::int64_t row_bytes = 0;
    for (std::size_t i = 0; i < fields_.size(); ++i) {
      TANDEM_ASSIGN_OR_RETURN(const std::int64_t more, StartField(fields_[i], columns_[i]));
      row_bytes += more;
      if (!columns_[i].flat.empty()) continue;
      columns_[i].library_index = library_fields++;
      std::ranges::copy(layout().leaves[fields_[i]], std::back_inserter(library_leaves));
    }
    batch_rows_ = RowsPerBatch(row_bytes, context().batch_rows());
    return library_fields == 0 ? absl::OkStatus() : StartLibrary(library_leaves);
  }

  // For what libparquet would accept, and PageReader does not.
  static Status CheckPageHeaders(PageReader& pages, std::int64_t values) {
    while (values > 0) {
      TANDEM_ASSIGN_OR_RETURN(const Page page, pages.Next());
      if (page.has_rows()) values -= page.values;
    }
    return absl::OkStatus();
  }

  Status StartLibrary(const std::vector<int>& leaves) {
    parquet::ReaderProperties paging(context().pool());
    paging.set_page_checksum_verification(true);
    parquet::ArrowReaderProperties batching = layout().reading;
    batching.set_pre_buffer(false);
    batching.set_batch_size(batch_rows_);
    TANDEM_ASSIGN_OR_RETURN(arrow_reader_, parquet::arrow::FileReader::Make(
                                               context().pool(),
                                               parquet::ParquetFileReader::Open(
                                                   fetched_, paging, footer_.MetadataOf(group_)),
                                               batching));
    TANDEM_ASSIGN_OR_RETURN(auto batches, arrow_reader_->GetRecordBatchReader({0}, leaves));
    library_ = MakeBatchUnitReader(
        [batches = std::move(batches)]() -> StatusOr<RecordBatchPtr> {
          TANDEM_ASSIGN_OR_RETURN(RecordBatchPtr batch, batches->Next());
          if (batch != nullptr) TANDEM_RETURN_IF_ERROR(batch->Validate());
          return batch;
        },
        context());
    return absl::OkStatus();
  }

  InputFile& file_;
  const ParquetFooter& footer_;
  const RowGroup& group_;
  const std::vector<int>& fields_;
  const std::shared_ptr<FetchedFile> fetched_ = std::make_shared<FetchedFile>(file_.size());
  std::unique_ptr<parquet::arrow::FileReader> arrow_reader_;
  UnitReaderPtr library_;
  std::vector<Decoder> columns_;
  std::int64_t batch_rows_ = 0;
  std::int64_t first_ = 0;  // The current batch.
  std::int64_t rows_ = 0;
};

}  // namespace

Future<UnitReaderPtr> LoadRowGroup(InputFile& file, const ParquetFooter& footer,
                                   const RowGroup& group, const std::vector<int>& fields) {
  auto reader = std::make_unique<RowGroupReader>(file, footer, group, fields);
  Future<> loaded = reader->Load();
  return std::move(loaded).Then(
      [reader = std::move(reader)]() mutable { return UnitReaderPtr(std::move(reader)); });
}

}  // namespace tandem::acero_lite
