// A unit is a block of whole records. Finding where it ends is the only serial step.

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"

#include "tandem/acero_lite/expr/operators.h"
#include "tandem/acero_lite/expr/scope.h"
#include "tandem/acero_lite/formats/file_format.h"
#include "tandem/acero_lite/formats/schema_union.h"
#include "tandem/acero_lite/formats/text/csv_layout.h"

namespace tandem::acero_lite {
namespace {

// The sample grows eightfold at a time while it leaves a column empty or in doubt.
constexpr std::int64_t kFirstSampleBytes = 512 * kKiB;
constexpr std::int64_t kLargestSampleBytes = 32 * kMiB;

SchemaPtr SchemaOf(const CsvLayout& layout) {
  arrow::FieldVector fields;
  for (const CsvColumn& column : layout.columns) {
    if (!column.name.empty()) fields.push_back(arrow::field(column.name, column.type));
  }
  return arrow::schema(std::move(fields));
}

class CsvScanner final : public FileScanner {
 public:
  CsvScanner(InputFile& file, const CsvOptions& options, CsvLayout layout,
             const arrow::Schema& dataset)
      : context_(file.context()),
        reader_(file, InputFile::Pass::kLast, options.encoding),
        layout_(std::move(layout)),
        typer_(options, layout_.delimiter) {
    reader_.Skip(layout_.data_offset, layout_.lines_before_data);
    for (int field = 0; field < std::ssize(layout_.columns); ++field) {
      if (!layout_.columns[field].name.empty()) named_fields_.push_back(field);
    }
    // Text is read straight into the dataset's type, so that 01 survives where another file has
    // text.
    const std::vector<int> matches = MatchFields(*SchemaOf(layout_), dataset);
    for (std::size_t i = 0; i < matches.size(); ++i) {
      if (matches[i] >= 0)
        layout_.columns[named_fields_[i]].type = dataset.field(matches[i])->type();
    }
  }

  SchemaPtr schema() const override { return SchemaOf(layout_); }

  Status Select(std::vector<int> columns) override {
    for (const int index : columns) {
      const CsvColumn& column = layout_.columns[fields_.emplace_back(named_fields_[index])];
      if (!IsBytes(*column.type))
        TANDEM_RETURN_IF_ERROR(
            Annotate(column.ambiguity, absl::StrCat("column '", column.name, "'")));
    }
    return absl::OkStatus();
  }

  Future<std::optional<ScanUnit>> Next() override {
    std::optional<CsvMarks> marks;
    const auto find_end = [&](std::string_view text) {
      return marks.emplace(text, layout_.delimiter, context_.pool()).EndOfLastRecord();
    };
    TANDEM_CO_ASSIGN_OR_RETURN(std::optional<TextBlock> block,
                               co_await reader_.Next(TextBlockBytes(context_), find_end));
    if (!block) co_return std::optional<ScanUnit>();
    ScanUnit unit{.held_bytes = 2 * block->text.size(), .file_bytes = block->text.size()};
    unit.load = [this, block = *std::move(block),
                 marks = *std::move(marks)]() mutable -> Future<UnitReaderPtr> {
      TANDEM_RETURN_IF_ERROR(block.CheckUtf8());
      return UnitReaderPtr(std::make_unique<BlockReader>(*this, std::move(block), marks));
    };
    co_return std::optional(std::move(unit));
  }

 private:
  class BlockReader final : public UnitReader {
   public:
    BlockReader(const CsvScanner& scanner, TextBlock block, const CsvMarks& marks)
        : scanner_(scanner),
          block_(std::move(block)),
          records_(block_.view(), marks, scanner.layout_.delimiter, scanner.context_.pool()) {}

    StatusOr<std::int64_t> NextBatch() override {
      rows_.first += rows_.count;
      rows_.count =
          std::min<std::int64_t>(scanner_.context_.batch_rows(), records_.size() - rows_.first);
      TANDEM_RETURN_IF_ERROR(CheckWidths(scanner_.layout_, rows_));
      return rows_.count;
    }

    StatusOr<Column> Fetch(int index, Selection selection) override {
      const int field = scanner_.fields_[index];
      return scanner_.typer_.Convert(scanner_.layout_.columns[field], field, rows_, selection,
                                     scanner_.context_.pool());
    }

   private:
    const CsvScanner& scanner_;
    TextBlock block_;
    CsvRecords records_;
    CsvRows rows_{block_, records_, 0, 0};
  };

  QueryContext& context_;
  TextReader reader_;
  CsvLayout layout_;
  CsvTyper typer_;
  std::vector<int> named_fields_;
  std::vector<int> fields_;  // The selected ones.
};

class CsvFormat final : public FileFormat {
 public:
  explicit CsvFormat(CsvOptions options) : options_(std::move(options)) {}

  bool guesses_types() const override { return true; }

  Future<FileSummary> Inspect(InputFilePtr file) const override {
    Pool* pool = file->context().pool();
    const std::int64_t largest = std::min(kLargestSampleBytes, file->context().lane_bytes() / 2);
    TextReader reader(*file, InputFile::Pass::kPeek, options_.encoding);
    const auto find_end = [](std::string_view text) {
      return static_cast<std::int64_t>(text.find_last_of("\r\n") + 1);
    };
    TextBlock sample{PodVector<char>(pool), 1};
    CsvLayout layout;
    for (std::int64_t bytes = options_.sample_bytes.value_or(kFirstSampleBytes);;
         bytes = 7 * sample.text.size()) {
      TANDEM_CO_ASSIGN_OR_RETURN(const std::optional<TextBlock> more,
                                 co_await reader.Next(bytes, find_end));
      if (!more) break;
      sample.text.Append(more->view());
      TANDEM_CO_ASSIGN_OR_RETURN(layout, SniffCsv(sample, options_, pool));
      Declare(layout);
      if (!layout.has_doubts() || options_.sample_bytes ||
          8 * sample.text.size() > std::max(largest, 8 * kFirstSampleBytes))
        break;
    }
    const auto details_bytes = static_cast<std::int64_t>(layout.columns.size() * sizeof(CsvColumn));
    co_return FileSummary{.schema = SchemaOf(layout),
                          .details = std::make_shared<CsvLayout>(layout),
                          .details_bytes = details_bytes};
  }

  Future<FileScannerPtr> Open(InputFilePtr file, std::shared_ptr<const void> details,
                              SchemaPtr dataset) const override {
    return FileScannerPtr(std::make_unique<CsvScanner>(
        *file, options_, *static_cast<const CsvLayout*>(details.get()), *dataset));
  }

 private:
  // Applies the `types` option. A name that no file has is caught once all have been seen.
  void Declare(CsvLayout& layout) const {
    std::vector<std::string> names;
    for (const CsvColumn& column : layout.columns) names.push_back(column.name);
    for (const auto& [name, type] : options_.types) {
      const StatusOr<int> field = FindName("column", name, names);
      if (!field.ok()) continue;
      CsvColumn& column = layout.columns[*field];
      if (IsBytes(*type)) column.ambiguity = absl::OkStatus();
      if (!IsNumber(*column.type))
        column.number = {.decimal = IsNumber(*type) ? options_.decimal.value_or('.') : '.'};
      if (!IsPointInTime(*column.type)) column.uses_date_format = !options_.date_format.empty();
      column.type = type;
      column.declared = true;
    }
  }

  CsvOptions options_;
};

Status ParseOption(const std::string& name, const std::vector<std::string>& values,
                   CsvOptions& options) {
  TANDEM_ASSIGN_OR_RETURN(const bool shared, options.TryParse(name, values));
  if (shared) return absl::OkStatus();
  const std::string value = values.size() == 1 ? values[0] : "";
  if (name == "nulls") {
    options.nulls = values;
  } else if (name == "delimiter") {
    const std::string character = value == "\\t" || value == "tab" ? "\t" : value;
    if (character.size() != 1 || character.find_first_of("\"\r\n") == 0)
      return UsageError("the delimiter must be one character, such as ';' or '\\t'");
    options.delimiter = character[0];
  } else if (name == "header") {
    if (!absl::SimpleAtob(value, &options.header.emplace()))
      return UsageError("header must be true or false");
  } else if (name == "skip") {
    if (!absl::SimpleAtoi(value, &options.skip.emplace()) || *options.skip < 0)
      return UsageError("skip must be a number of lines");
  } else if (name == "decimal") {
    if (value != "." && value != ",") return UsageError("decimal must be '.' or ','");
    options.decimal = value[0];
  } else if (name == "date_format") {
    options.date_format = value;
  } else {
    return UsageError("csv has no option '", name,
                      "'; it takes delimiter, header, skip, types, nulls, decimal, date_format, "
                      "encoding, sample and schema");
  }
  return absl::OkStatus();
}

}  // namespace

StatusOr<FileFormatPtr> MakeCsvFormat(const FormatOptions& options) {
  CsvOptions parsed;
  for (const auto& [name, values] : options)
    TANDEM_RETURN_IF_ERROR(ParseOption(name, values, parsed));
  return std::make_shared<CsvFormat>(std::move(parsed));
}

}  // namespace tandem::acero_lite
