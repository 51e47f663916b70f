// A unit is a row group.
#include <algorithm>
#include <mutex>

#include "tandem/acero_lite/formats/file_format.h"
#include "tandem/acero_lite/formats/parquet/footer.h"
#include "tandem/acero_lite/formats/parquet/row_group_reader.h"
#include "tandem/acero_lite/formats/parquet/statistics.h"

namespace tandem::acero_lite {
namespace {

using FooterPtr = std::shared_ptr<const ParquetFooter>;

class ParquetScanner final : public FileScanner {
 public:
  ParquetScanner(InputFilePtr file, FooterPtr footer)
      : file_(std::move(file)), footer_(std::move(footer)) {}

  SchemaPtr schema() const override { return layout().schema; }

  Status Select(std::vector<int> columns) override {
    fields_ = std::move(columns);
    return absl::OkStatus();
  }

  Future<std::optional<ScanUnit>> Next() override {
    if (next_ == footer_->groups().size()) return std::optional<ScanUnit>();
    const RowGroup& group = footer_->groups()[next_++];
    ScanUnit unit{.file_bytes = file_->size() / std::ssize(footer_->groups()), .rows = group.rows};
    for (const int field : fields_) {
      for (const int leaf : layout().leaves[field])
        unit.held_bytes +=
            std::clamp<std::int64_t>(group.chunks[leaf].range.length, 0, file_->size());
    }
    unit.load = [this, &group] { return LoadRowGroup(*file_, *footer_, group, fields_); };
    if (!file_->context().options().stress.library_parquet)
      unit.facts = [this, &group](int index) { return FactsOfField(group, fields_[index]); };
    return std::optional(std::move(unit));
  }

 private:
  const ParquetLayout& layout() const { return *footer_->layout(); }

  ColumnFacts FactsOfField(const RowGroup& group, int field) const {
    const auto facts = [&]() -> StatusOr<ColumnFacts> {
      const int leaf = layout().leaves[field].at(0);
      return FactsOfChunk(layout(), leaf, group.chunks[leaf],
                          WorkingType(layout().schema->field(field)->type()),
                          file_->context().pool());
    };
    return CatchParquetErrors(facts).value_or(ColumnFacts());
  }

  InputFilePtr file_;
  FooterPtr footer_;
  std::vector<int> fields_;
  std::size_t next_ = 0;
};

class ParquetFormat final : public FileFormat {
 public:
  explicit ParquetFormat(arrow::TimeUnit::type int96_unit) : int96_unit_(int96_unit) {}

  Future<FileSummary> Inspect(InputFilePtr file) const override {
    return ParquetFooter::Read(std::move(file), SwapLayout(nullptr), int96_unit_)
        .Then([this](const FooterPtr& footer) {
          SwapLayout(footer->layout());
          return FileSummary{footer->layout()->schema, footer->rows(), std::ssize(footer->groups()),
                             footer, footer->bytes()};
        });
  }

  Future<FileScannerPtr> Open(InputFilePtr file, std::shared_ptr<const void> details,
                              SchemaPtr /*dataset*/) const override {
    return FileScannerPtr(std::make_unique<ParquetScanner>(
        std::move(file), std::static_pointer_cast<const ParquetFooter>(details)));
  }

 private:
  // Returns the layout that was seen last, and remembers `seen` if given.
  std::shared_ptr<const ParquetLayout> SwapLayout(std::shared_ptr<const ParquetLayout> seen) const {
    const std::scoped_lock lock(mutex_);
    return seen == nullptr ? latest_layout_ : std::exchange(latest_layout_, std::move(seen));
  }

  const arrow::TimeUnit::type int96_unit_;
  mutable std::mutex mutex_;  // Guards latest_layout_.
  mutable std::shared_ptr<const ParquetLayout> latest_layout_;
};

}  // namespace

StatusOr<FileFormatPtr> MakeParquetFormat(const FormatOptions& options) {
  arrow::TimeUnit::type int96_unit = arrow::TimeUnit::NANO;  // As Arrow's reader has it.
  for (const auto& [name, values] : options) {
    if (name != "int96")
      return UsageError("parquet has no option '", name, "'; it takes schema and int96");
    if (values.size() != 1 || (values[0] != "ns" && values[0] != "us"))
      return UsageError("int96 must be 'ns' or 'us'");
    if (values[0] == "us") int96_unit = arrow::TimeUnit::MICRO;
  }
  return std::make_shared<ParquetFormat>(int96_unit);
}

}  // namespace tandem::acero_lite
