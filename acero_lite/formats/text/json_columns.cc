#include "tandem/acero_lite/formats/text/json_columns.h"

#include <algorithm>
#include <bit>
#include <memory>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "arrow/record_batch.h"

#include "tandem/acero_lite/expr/operators.h"
#include "tandem/acero_lite/expr/type_names.h"
#include "tandem/acero_lite/formats/text/json_lines.h"
#include "tandem/acero_lite/formats/text/spellings.h"

namespace tandem::acero_lite {
namespace {

constexpr std::string_view kSampleMore = "infer from more, with sample => '256MiB'";

// Collects the values in one place: a member, or the elements of its arrays.
class JsonColumn {
 public:
  // The lines themselves, as a struct. It passes over the members that are not selected.
  JsonColumn(TypePtr type, Pool* pool) : type_(std::move(type)), pool_(pool) {
    for (const FieldPtr& field : type_->fields()) {
      indices_.emplace(field->name(), names_.size());
      names_.emplace_back(field->name());
    }
    children_.resize(names_.size());
  }

  // Where the user `declared` the type, text takes any value as it is written, and a double any
  // number.
  void Select(int member, bool declared) { AddChild(member, names_[member]).declared_ = declared; }

  void AppendMembers(JsonObject object, bool refuses_others) {
    std::size_t index = 0;  // Members tend to come in the same order.
    for (simdjson::ondemand::field member : object) {
      if (const std::string_view escaped = member.escaped_key();
          index >= names_.size() || names_[index] != escaped || absl::StrContains(escaped, '\\')) {
        const std::string_view name = member.unescaped_key();
        const auto found = indices_.find(name);
        if (found == indices_.end()) {
          if (!refuses_others) continue;
          throw JsonError("the member '", name, "' was not in the sample; ", kSampleMore);
        }
        index = found->second;
      }
      if (JsonColumn* const child = children_[index].get()) {
        if (child->rows() > rows()) throw JsonError("the member '", names_[index], "' comes twice");
        child->PadTo(rows());
        child->Append(member.value());
      }
      ++index;
    }
    valid_.push_back(true);
  }

  StatusOr<ArrayPtr> FinishChild(int index) {
    children_[index]->PadTo(type_->id() == arrow::Type::STRUCT ? rows() : 0);
    return children_[index]->Finish();
  }

  std::int64_t rows() const { return valid_.size(); }

 private:
  JsonColumn& AddChild(int index, std::string_view column) {
    children_[index] = std::make_unique<JsonColumn>(type_->field(index)->type(), pool_);
    JsonColumn& child = *children_[index];
    child.column_ = column;
    for (int i = 0; i < child.type_->num_fields(); ++i) child.AddChild(i, column);
    return child;
  }

  void PadTo(std::int64_t count) {
    if (rows() >= count) return;
    if (is_word()) {
      words_.resize(count, 0);
    } else if (type_->id() != arrow::Type::STRUCT) {
      offsets_.resize(count + 1, offsets_[rows()]);
    }
    valid_.resize(count, false);
    has_nulls_ = true;
  }

  bool is_word() const {
    return type_->id() == arrow::Type::INT64 || type_->id() == arrow::Type::DOUBLE ||
           type_->id() == arrow::Type::BOOL;
  }

  void Append(JsonValue value) {
    const JsonToken token(value);
    if (token.kind == JsonKind::kNull) return PadTo(rows() + 1);
    const auto require = [&](bool holds) {
      if (!holds) Refuse(token);
    };
    switch (type_->id()) {
      case arrow::Type::NA:
        Refuse(token);
      case arrow::Type::BOOL:
        require(token.kind == JsonKind::kBoolean);
        words_.push_back(token.text == "true" ? 1 : 0);
        break;
      case arrow::Type::INT64:
        words_.push_back(Fitting(ParseJsonInteger(token.text), token));
        break;
      case arrow::Type::DOUBLE:
        require(token.kind == JsonKind::kNumber);
        if (!declared_ && LosesDigitsAsDouble(token.text))
          Refuse(token.text, " would lose digits as a DOUBLE, though not as a DECIMAL(38, 0)");
        words_.push_back(std::bit_cast<std::int64_t>(Fitting(ParseJsonNumber(token.text), token)));
        break;
      case arrow::Type::STRUCT:
        require(token.kind == JsonKind::kObject);
        return AppendMembers(value.get_object(), /*refuses_others=*/true);
      case arrow::Type::LIST:
        require(token.kind == JsonKind::kArray);
        for (auto element : value.get_array()) children_[0]->Append(element.value());
        offsets_.push_back(static_cast<std::int32_t>(children_[0]->rows()));
        break;
      default:
        require(token.kind == JsonKind::kString || declared_);
        chars_.Append(TextOf(value, token));
        offsets_.push_back(static_cast<std::int32_t>(chars_.size()));
    }
    valid_.push_back(true);
  }

  template <class T>
  T Fitting(std::optional<T> value, const JsonToken& token) const {
    if (!value) Refuse(token);
    return *value;
  }

  static std::string_view TextOf(JsonValue& value, const JsonToken& token) {
    if (token.kind == JsonKind::kString) return value.get_string();
    if (token.kind >= JsonKind::kArray)
      return absl::StripTrailingAsciiWhitespace(std::string_view(value.raw_json()));
    if (token.kind == JsonKind::kNumber) ParseJsonNumber(token.text);
    return token.text;
  }

  [[noreturn]] void Refuse(const JsonToken& token) const {
    if (token.kind == JsonKind::kNumber) ParseJsonNumber(token.text);
    Refuse(token.kind == JsonKind::kNumber ? token.text : Describe(token.kind),
           absl::StrCat(" does not fit ", TypeName(*type_)));
  }

  [[noreturn]] void Refuse(std::string_view value, std::string_view problem) const {
    throw JsonError("column '", column_, "': ", value, problem,
                    "; if the line is right, set the type with json(..., types => {", column_,
                    ": 'TYPE'}), or ", kSampleMore);
  }

  StatusOr<ArrayPtr> Finish() {
    const std::int64_t count = rows();
    BufferPtr validity =
        has_nulls_ ? MakeBitmap(count, pool_, [&](std::int64_t row) { return valid_[row]; })
                   : nullptr;
    arrow::ArrayDataVector children;
    for (int i = 0; i < std::ssize(children_); ++i) {
      TANDEM_ASSIGN_OR_RETURN(children.emplace_back(), FinishChild(i));
    }
    switch (type_->id()) {
      case arrow::Type::NA:
        return arrow::ArrayData::Make(type_, count, {nullptr}, count);
      case arrow::Type::BOOL:
        return arrow::ArrayData::Make(
            type_, count,
            {validity, MakeBitmap(count, pool_, [&](std::int64_t row) { return words_[row]; })});
      case arrow::Type::INT64:
      case arrow::Type::DOUBLE:
        return MakeFlat(type_, std::move(words_), validity);
      case arrow::Type::STRUCT:
        return arrow::ArrayData::Make(type_, count, {validity}, std::move(children));
      case arrow::Type::LIST:
        return arrow::ArrayData::Make(type_, count, {validity, std::move(offsets_).Finish()},
                                      std::move(children));
      default:
        return CastTexts(arrow::ArrayData::Make(
            arrow::utf8(), count,
            {validity, std::move(offsets_).Finish(), std::move(chars_).Finish()}));
    }
  }

  StatusOr<ArrayPtr> CastAsDeclared(const ArrayPtr& texts) const {
    TANDEM_ASSIGN_OR_RETURN(const BoundPtr cast, MakeCast(MakeColumnRef(0, arrow::utf8()), type_));
    return cast->EvaluatePlain({Batch{{texts}, rows()}, Layout(cast->columns()), pool_});
  }

  // Only a declared type gives its zone to a time without one.
  StatusOr<ArrayPtr> CastTexts(const ArrayPtr& texts) const {
    StatusOr<ArrayPtr> values = declared_ ? CastAsDeclared(texts) : CastArray(texts, type_, pool_);
    if (values.ok()) return values;
    return DataError("column '", column_, "': ", values.status().message(), AsTextAdvice(column_));
  }

  const TypePtr type_;
  Pool* const pool_;
  std::string_view column_;  // The top-level member that this is, or lies within.
  bool declared_ = false;
  std::vector<std::string_view> names_;
  absl::flat_hash_map<std::string_view, std::size_t> indices_;
  std::vector<std::unique_ptr<JsonColumn>> children_;

  PodVector<bool> valid_{pool_};
  bool has_nulls_ = false;
  PodVector<std::int64_t> words_{pool_};
  PodVector<std::int32_t> offsets_{pool_, 1, 0};
  PodVector<char> chars_{pool_};
};

int CountJsonPlaces(const arrow::DataType& type) {
  int places = 1;
  for (const FieldPtr& field : type.fields()) places += CountJsonPlaces(*field->type());
  return places;
}

}  // namespace

JsonConverter::JsonConverter(const arrow::Schema& schema, std::vector<int> selected,
                             const TextOptions& options, Pool* pool)
    : line_type_(arrow::struct_(schema.fields())), selected_(std::move(selected)), pool_(pool) {
  arrow::FieldVector fields;
  int places = 1;
  for (const int member : selected_) {
    const FieldPtr& field = fields.emplace_back(schema.field(member));
    places += CountJsonPlaces(*field->type());
    declared_.push_back(std::ranges::any_of(
        options.types, [&](const auto& declared) { return declared.first == field->name(); }));
  }
  selected_schema_ = arrow::schema(std::move(fields));
  constexpr int kMostValues = 1 << 19;
  lines_per_batch_ = std::max(kMostValues / places, 1);
}

StatusOr<RecordBatchPtr> JsonConverter::Next(const TextBlock& block, std::int64_t& offset) const {
  const std::string_view rest = block.view().substr(offset);
  std::size_t length = 0;
  for (int line = 0; line < lines_per_batch_ && length < rest.size(); ++line)
    length = std::min(rest.find('\n', length), rest.size() - 1) + 1;
  offset += static_cast<std::int64_t>(length);
  const std::string_view lines = rest.substr(0, length);

  const auto start = [&] {
    auto rows = std::make_unique<JsonColumn>(line_type_, pool_);
    for (std::size_t i = 0; i < selected_.size(); ++i) rows->Select(selected_[i], declared_[i]);
    return rows;
  };
  const auto finish = [&](JsonColumn& rows) -> StatusOr<RecordBatchPtr> {
    arrow::ArrayDataVector columns;
    for (const int member : selected_) {
      TANDEM_ASSIGN_OR_RETURN(columns.emplace_back(), rows.FinishChild(member));
    }
    return arrow::RecordBatch::Make(selected_schema_, rows.rows(), std::move(columns));
  };
  const bool all = std::ssize(selected_) == line_type_->num_fields();
  const auto rows = start();
  TANDEM_RETURN_IF_ERROR(
      ForEachJsonLine(block, lines, [&](JsonObject object) { rows->AppendMembers(object, all); }));
  StatusOr<RecordBatchPtr> batch = finish(*rows);
  if (batch.ok()) return batch;
  // A cast failed. Converting each line by itself finds which.
  TANDEM_RETURN_IF_ERROR(ForEachJsonLine(block, lines, [&](JsonObject object) {
    const auto row = start();
    row->AppendMembers(object, all);
    if (const Status status = finish(*row).status(); !status.ok())
      throw JsonError(status.message());
  }));
  return batch;
}

}  // namespace tandem::acero_lite
