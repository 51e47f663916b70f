// One JSON object per line. A unit is a block of whole lines.

#include "absl/strings/ascii.h"

#include "tandem/acero_lite/formats/file_format.h"
#include "tandem/acero_lite/formats/schema_union.h"
#include "tandem/acero_lite/formats/text/json_columns.h"

namespace tandem::acero_lite {
namespace {

constexpr std::int64_t kSampleBytes = kMiB;

std::int64_t EndOfLastLine(std::string_view text) {
  return static_cast<std::int64_t>(text.rfind('\n') + 1);
}

class JsonScanner final : public FileScanner {
 public:
  JsonScanner(InputFile& file, const TextOptions& options, SchemaPtr schema)
      : context_(file.context()),
        reader_(file, InputFile::Pass::kLast, options.encoding),
        schema_(std::move(schema)),
        options_(options) {}

  SchemaPtr schema() const override { return schema_; }

  Status Select(std::vector<int> columns) override {
    converter_.emplace(*schema_, std::move(columns), options_, context_.pool());
    return absl::OkStatus();
  }

  Future<std::optional<ScanUnit>> Next() override {
    TANDEM_CO_ASSIGN_OR_RETURN(std::optional<TextBlock> block,
                               co_await reader_.Next(TextBlockBytes(context_), EndOfLastLine));
    if (!block) co_return std::optional<ScanUnit>();
    ScanUnit unit{.held_bytes = 3 * block->text.size(), .file_bytes = block->text.size()};
    unit.load = [this, block = *std::move(block)]() mutable -> Future<UnitReaderPtr> {
      auto next = [this, block = std::move(block), offset = std::int64_t{0}]() mutable {
        return offset == block.text.size() ? nullptr : converter_->Next(block, offset);
      };
      return MakeBatchUnitReader(std::move(next), context_);
    };
    co_return std::optional(std::move(unit));
  }

 private:
  QueryContext& context_;
  TextReader reader_;
  SchemaPtr schema_;
  TextOptions options_;
  std::optional<JsonConverter> converter_;
};

class JsonFormat final : public FileFormat {
 public:
  explicit JsonFormat(TextOptions options) : options_(std::move(options)) {}

  Future<FileSummary> Inspect(InputFilePtr file) const override {
    TextReader reader(*file, InputFile::Pass::kPeek, options_.encoding);
    TANDEM_CO_ASSIGN_OR_RETURN(
        std::optional<TextBlock> sample,
        co_await reader.Next(options_.sample_bytes.value_or(kSampleBytes), EndOfLastLine));
    if (!sample) sample.emplace(PodVector<char>(file->context().pool()), 1);
    if (absl::StripLeadingAsciiWhitespace(sample->view()).starts_with('[')) {
      co_return DataError("this is a JSON array, not JSON lines; convert it with: jq -c '.[]'");
    }
    TANDEM_CO_ASSIGN_OR_RETURN(const SchemaPtr schema, InferJsonSchema(*sample, options_));
    co_return FileSummary{.schema = schema, .details = schema};
  }

  Future<FileScannerPtr> Open(InputFilePtr file, std::shared_ptr<const void> details,
                              SchemaPtr dataset) const override {
    // The dataset's members, in the letter case that this file has them.
    const auto& own = *static_cast<const arrow::Schema*>(details.get());
    arrow::FieldVector fields = dataset->fields();
    const std::vector<int> matches = MatchFields(own, *dataset);
    for (int i = 0; i < own.num_fields(); ++i) {
      if (matches[i] >= 0) fields[matches[i]] = fields[matches[i]]->WithName(own.field(i)->name());
    }
    return FileScannerPtr(
        std::make_unique<JsonScanner>(*file, options_, arrow::schema(std::move(fields))));
  }

 private:
  TextOptions options_;
};

}  // namespace

StatusOr<FileFormatPtr> MakeJsonFormat(const FormatOptions& options) {
  TextOptions parsed;
  for (const auto& [name, values] : options) {
    TANDEM_ASSIGN_OR_RETURN(const bool known, parsed.TryParse(name, values));
    if (!known)
      return UsageError("json has no option '", name,
                        "'; it takes types, encoding, sample and schema");
  }
  return std::make_shared<JsonFormat>(std::move(parsed));
}

}  // namespace tandem::acero_lite
