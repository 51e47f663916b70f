// One JSON object per line, parsed by Arrow. A unit is a block of whole lines.

#include <algorithm>
#include <numeric>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "arrow/array/array_nested.h"
#include "arrow/chunked_array.h"
#include "arrow/json/chunked_builder.h"
#include "arrow/json/converter.h"
#include "arrow/json/options.h"
#include "arrow/json/parser.h"
#include "arrow/record_batch.h"
#include "arrow/util/task_group.h"

#include "tandem/acero_lite/data/exchange.h"
#include "tandem/acero_lite/formats/file_format.h"
#include "tandem/acero_lite/formats/schema_union.h"
#include "tandem/acero_lite/formats/text/spellings.h"
#include "tandem/acero_lite/formats/text/text_reader.h"

namespace tandem::acero_lite {
namespace {

using arrow::json::UnexpectedFieldBehavior;

constexpr std::int64_t kSampleBytes = kMiB;
constexpr int kMaxNesting = 64;

struct JsonSettings : arrow::json::ParseOptions {
  explicit JsonSettings(const TextOptions& options) {
    for (const auto& [name, type] : options.types) declared.push_back(name);
  }
  std::vector<std::string> declared;
};

std::int64_t EndOfLastLine(std::string_view text) {
  return static_cast<std::int64_t>(text.rfind('\n') + 1);
}

// Arrow's parser expects objects, and it and the builders recurse once per level.
Status CheckLines(const TextBlock& block) {
  for (const std::string_view line : absl::StrSplit(block.view(), '\n')) {
    if (const auto value = absl::StripLeadingAsciiWhitespace(line);
        !value.empty() && value[0] != '{')
      return block.Error(line.data() - block.text.data(), "the line is not a JSON object");
    int depth = 0;
    bool in_string = false;
    for (std::size_t i = 0; line.size() > kMaxNesting && i < line.size(); ++i) {
      const char character = line[i];
      if (in_string && character == '\\') ++i;
      in_string ^= character == '"';
      if (in_string) continue;
      depth += static_cast<int>(character == '[' || character == '{') -
               static_cast<int>(character == ']' || character == '}');
      if (depth > kMaxNesting)
        return block.Error(line.data() - block.text.data(), "the value nests more than 64 deep");
    }
    if (depth > 0)
      return block.Error(line.data() - block.text.data(),
                         "the value does not end on its line, as JSON lines must");
  }
  return absl::OkStatus();
}

// Arrow rounds an integer that is too large, or stands beside fractions, to a double. `raw` has the
// numbers as they were written, and `type` is what they became. A `declared` member is the user's
// choice.
Status CheckNoDigitsLost(const arrow::ArrayData& raw, const arrow::DataType& type,
                         const std::vector<std::string>& declared) {
  if (type.id() == arrow::Type::DOUBLE && raw.dictionary != nullptr) {
    const Strings texts(*raw.dictionary);
    const auto* const indices = raw.GetValues<std::int32_t>(1);
    for (std::int64_t row = 0; row < raw.length; ++row) {
      if (raw.IsValid(row) && LosesDigitsAsDouble(texts[indices[row]]))
        return DataError(texts[indices[row]],
                         " would lose digits as a DOUBLE, though not as a DECIMAL(38, 0)");
    }
  }
  for (int i = 0; i < std::ssize(raw.child_data); ++i) {
    const FieldPtr field =
        type.id() == arrow::Type::STRUCT
            ? static_cast<const arrow::StructType&>(type).GetFieldByName(raw.type->field(i)->name())
        : i < type.num_fields() ? type.field(i)
                                : nullptr;
    if (field != nullptr && std::ranges::count(declared, field->name()) == 0)
      TANDEM_RETURN_IF_ERROR(CheckNoDigitsLost(*raw.child_data[i], *field->type(), {}));
  }
  return absl::OkStatus();
}

StatusOr<RecordBatchPtr> Parse(std::string_view text, const JsonSettings& options, Pool* pool) {
  std::unique_ptr<arrow::json::BlockParser> parser;
  TANDEM_RETURN_IF_ERROR(arrow::json::BlockParser::Make(pool, options, &parser));
  TANDEM_RETURN_IF_ERROR(parser->Parse(std::make_shared<arrow::Buffer>(text)));
  std::shared_ptr<arrow::Array> parsed;
  TANDEM_RETURN_IF_ERROR(parser->Finish(&parsed));
  const bool infers = options.unexpected_field_behavior == UnexpectedFieldBehavior::InferType;
  std::shared_ptr<arrow::json::ChunkedArrayBuilder> builder;
  TANDEM_RETURN_IF_ERROR(arrow::json::MakeChunkedArrayBuilder(
      arrow::internal::TaskGroup::MakeSerial(), pool,
      infers ? arrow::json::GetPromotionGraph() : nullptr,
      arrow::struct_(options.explicit_schema->fields()), &builder));
  builder->Insert(0, arrow::field("", parsed->type()), parsed);
  std::shared_ptr<arrow::ChunkedArray> objects;
  TANDEM_RETURN_IF_ERROR(builder->Finish(&objects));
  const arrow::ArrayData& data = *objects->chunk(0)->data();
  TANDEM_RETURN_IF_ERROR(CheckNoDigitsLost(*parsed->data(), *data.type, options.declared));
  return arrow::RecordBatch::Make(arrow::schema(data.type->fields()), data.length, data.child_data);
}

// Arrow does not say which line it failed on, so that is found by halving.
StatusOr<RecordBatchPtr> ParseBlock(const TextBlock& block, const JsonSettings& options,
                                    Pool* pool) {
  TANDEM_RETURN_IF_ERROR(block.CheckUtf8());
  TANDEM_RETURN_IF_ERROR(CheckLines(block));
  const std::string_view text = block.view();
  StatusOr<RecordBatchPtr> batch = Parse(text, options, pool);
  if (batch.ok()) return batch;
  std::size_t good = 0;  // The lines before this offset parse, and those before `bad` do not.
  for (std::size_t bad = text.size(); text.find('\n', good) + 1 < bad;) {
    std::size_t middle = text.rfind('\n', (good + bad) / 2 - 1) + 1;
    if (middle <= good) middle = text.find('\n', good) + 1;
    (Parse(text.substr(0, middle), options, pool).ok() ? good : bad) = middle;
  }
  const std::string_view message = batch.status().message();
  // Arrow's own syntax errors end in a full stop, and no option mends those.
  const std::string_view cause = message.substr(0, message.rfind(" in row "));
  if (cause.ends_with('.')) return block.Error(static_cast<std::int64_t>(good), cause);
  return block.Error(
      static_cast<std::int64_t>(good),
      absl::StrCat(cause,
                   "; if the line is right, set the type with json(..., types => {name: "
                   "'DOUBLE'}), or infer from more, with sample => '256MiB'"));
}

// Arrow would read dates as timestamps and drop offsets, so times are parsed as text, then cast.
arrow::FieldVector TimesAsText(arrow::FieldVector fields) {
  for (FieldPtr& field : fields) {
    const TypePtr type = field->type();
    if (type->id() == arrow::Type::TIMESTAMP || type->id() == arrow::Type::DATE32)
      field = field->WithType(arrow::utf8());
    if (type->id() == arrow::Type::STRUCT)
      field = field->WithType(arrow::struct_(TimesAsText(type->fields())));
    if (type->id() == arrow::Type::LIST)
      field = field->WithType(arrow::list(TimesAsText(type->fields())[0]));
  }
  return fields;
}

TypePtr TypeOfTimes(const ArrayPtr& texts, Pool* pool) {
  for (const TypePtr& type : {arrow::date32(), arrow::timestamp(arrow::TimeUnit::MICRO),
                              arrow::timestamp(arrow::TimeUnit::MICRO, "UTC")}) {
    if (CastArray(texts, type, pool).ok()) return type;
  }
  return arrow::utf8();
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
    arrow::FieldVector fields;
    bool whole = std::ssize(columns) == schema_->num_fields();
    for (const int column : columns)
      whole |= arrow::is_nested(fields.emplace_back(schema_->field(column))->type()->id());
    // A member that the sample did not have is an error where it would otherwise go missing.
    selected_ = arrow::schema(fields);
    options_.explicit_schema = arrow::schema(TimesAsText(whole ? schema_->fields() : fields));
    options_.unexpected_field_behavior =
        whole ? UnexpectedFieldBehavior::Error : UnexpectedFieldBehavior::Ignore;
    if (!whole) std::iota(columns.begin(), columns.end(), 0);
    columns_ = std::move(columns);
    return absl::OkStatus();
  }

  Future<std::optional<ScanUnit>> Next() override {
    TANDEM_CO_ASSIGN_OR_RETURN(std::optional<TextBlock> block,
                               co_await reader_.Next(TextBlockBytes(context_), EndOfLastLine));
    if (!block) co_return std::optional<ScanUnit>();
    ScanUnit unit{.held_bytes = 3 * block->text.size(), .file_bytes = block->text.size()};
    unit.load = [this, block = *std::move(block)]() -> Future<UnitReaderPtr> {
      TANDEM_ASSIGN_OR_RETURN(RecordBatchPtr batch, ParseBlock(block, options_, context_.pool()));
      arrow::ArrayDataVector columns;
      for (int i = 0; i < selected_->num_fields(); ++i) {
        const FieldPtr& field = selected_->field(i);
        const StatusOr<ArrayPtr> cast =
            CastArray(batch->column_data(columns_[i]), field->type(), context_.pool());
        if (!cast.ok())
          return DataError("column '", field->name(), "': ", cast.status().message(),
                           "; to read it as text, use json(..., types => {", field->name(),
                           ": 'VARCHAR'})");
        columns.push_back(*cast);
      }
      batch = arrow::RecordBatch::Make(selected_, batch->num_rows(), std::move(columns));
      return MakeBatchUnitReader([batch]() mutable { return std::move(batch); }, context_);
    };
    co_return std::optional(std::move(unit));
  }

 private:
  QueryContext& context_;
  TextReader reader_;
  SchemaPtr schema_;
  SchemaPtr selected_;
  JsonSettings options_;
  std::vector<int> columns_;
};

class JsonFormat final : public FileFormat {
 public:
  explicit JsonFormat(TextOptions options) : options_(std::move(options)) {}

  Future<FileSummary> Inspect(InputFilePtr file) const override {
    TextReader reader(*file, InputFile::Pass::kPeek, options_.encoding);
    TANDEM_CO_ASSIGN_OR_RETURN(
        const std::optional<TextBlock> sample,
        co_await reader.Next(options_.sample_bytes.value_or(kSampleBytes), EndOfLastLine));
    arrow::FieldVector declared;
    for (const auto& [name, type] : options_.types) declared.push_back(arrow::field(name, type));
    FileSummary summary{.schema = arrow::schema(declared)};
    summary.details = summary.schema;
    if (!sample) co_return summary;
    if (absl::StripLeadingAsciiWhitespace(sample->view()).starts_with('[')) {
      co_return DataError("this is a JSON array, not JSON lines; convert it with: jq -c '.[]'");
    }
    JsonSettings options(options_);
    options.explicit_schema = arrow::schema(TimesAsText(declared));
    Pool* const pool = file->context().pool();
    TANDEM_CO_ASSIGN_OR_RETURN(RecordBatchPtr batch, ParseBlock(*sample, options, pool));
    const SchemaPtr inferred = batch->schema();
    arrow::FieldVector fields = TimesAsText(inferred->fields());
    options.explicit_schema = arrow::schema(fields);
    if (!options.explicit_schema->Equals(*inferred)) {
      TANDEM_CO_ASSIGN_OR_RETURN(batch, ParseBlock(*sample, options, pool));
    }
    for (int i = 0; i < inferred->num_fields(); ++i) {
      if (inferred->field(i)->type()->id() == arrow::Type::TIMESTAMP)
        fields[i] = fields[i]->WithType(TypeOfTimes(batch->column_data(i), pool));
    }
    std::ranges::copy(declared, fields.begin());  // Arrow puts these first.
    summary.details = summary.schema = arrow::schema(std::move(fields));
    co_return summary;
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
