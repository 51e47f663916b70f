#include <memory>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "arrow/util/value_parsing.h"

#include "tandem/acero_lite/formats/text/json_columns.h"
#include "tandem/acero_lite/formats/text/json_lines.h"

namespace tandem::acero_lite {
namespace {

constexpr int kMaxJsonNesting = 64;

// What the values in one place have had in common. A lone element stands for all of an array's.
class JsonShape {
 public:
  // `column` is the top-level member that this is, or lies within.
  JsonShape(std::string name, std::string column, int depth)
      : name_(std::move(name)), column_(std::move(column)), depth_(depth) {}

  void Declare(const std::string& name, TypePtr type) { Child(name).declared_ = std::move(type); }

  void ObserveMembers(JsonObject object) {
    for (simdjson::ondemand::field member : object) {
      JsonShape& child = Child(member.unescaped_key());
      if (child.declared_ == nullptr) child.Observe(member.value());
    }
  }

  arrow::FieldVector Fields() const {
    arrow::FieldVector fields;
    for (const auto& child : children_) fields.push_back(arrow::field(child->name_, child->Type()));
    return fields;
  }

 private:
  JsonShape& Child(std::string_view name) {
    if (const auto found = by_name_.find(name); found != by_name_.end()) return *found->second;
    if (std::ssize(children_) == kMaxColumns)
      throw JsonError("objects have more than the limit of ", kMaxColumns, " members",
                      depth_ == 0 ? "" : AsTextAdvice(column_));
    JsonShape& child = *children_.emplace_back(std::make_unique<JsonShape>(
        std::string(name), depth_ == 0 ? std::string(name) : column_, depth_ + 1));
    by_name_.emplace(child.name_, &child);
    return child;
  }

  void Observe(JsonValue value) {
    const JsonToken token(value);
    if (token.kind == JsonKind::kNull) return;
    if (token.kind == JsonKind::kNumber) ObserveNumber(token.text);
    if (kind_ != JsonKind::kNull && kind_ != token.kind) {
      throw JsonError("column '", column_, "' has ", Describe(token.kind), " where it had ",
                      Describe(kind_), AsTextAdvice(column_));
    }
    kind_ = token.kind;
    if (kind_ >= JsonKind::kArray && depth_ >= kMaxJsonNesting)
      throw JsonError("the value nests more than ", kMaxJsonNesting, " deep");
    if (kind_ == JsonKind::kString && depth_ == 1 && only_times_) ObserveTime(value.get_string());
    if (kind_ == JsonKind::kObject) ObserveMembers(value.get_object());
    if (kind_ != JsonKind::kArray) return;
    JsonShape& elements = Child("item");
    for (auto element : value.get_array()) elements.Observe(element.value());
  }

  void ObserveNumber(std::string_view text) {
    if (ParseJsonInteger(text)) return;
    ParseJsonNumber(text);
    only_integers_ = false;
  }

  void ObserveTime(std::string_view text) {
    std::int64_t seconds = 0;
    bool has_offset = false;
    only_times_ = arrow::internal::ParseTimestampISO8601(
        text.data(), text.size(), arrow::TimeUnit::SECOND, &seconds, &has_offset);
    only_dates_ &= text.size() == std::string_view("YYYY-MM-DD").size();
    (has_offset ? saw_offset_ : saw_local_time_) = true;
  }

  TypePtr Type() const {
    if (declared_ != nullptr) return declared_;
    switch (kind_) {
      case JsonKind::kNull:
        return arrow::null();
      case JsonKind::kBoolean:
        return arrow::boolean();
      case JsonKind::kNumber:
        return only_integers_ ? arrow::int64() : arrow::float64();
      case JsonKind::kArray:
        return arrow::list(Fields()[0]);
      case JsonKind::kObject:
        return arrow::struct_(Fields());
      default:
        if (!only_times_ || saw_offset_ == saw_local_time_) return arrow::utf8();
        return only_dates_ ? arrow::date32()
                           : arrow::timestamp(arrow::TimeUnit::MICRO, saw_offset_ ? "UTC" : "");
    }
  }

  const std::string name_;
  const std::string column_;
  const int depth_;
  TypePtr declared_;
  JsonKind kind_ = JsonKind::kNull;
  bool only_integers_ = true;
  bool only_times_ = true;
  bool only_dates_ = true;
  bool saw_offset_ = false;
  bool saw_local_time_ = false;
  std::vector<std::unique_ptr<JsonShape>> children_;
  absl::flat_hash_map<std::string_view, JsonShape*> by_name_;
};

}  // namespace

StatusOr<SchemaPtr> InferJsonSchema(const TextBlock& sample, const TextOptions& options) {
  JsonShape line("", "", 0);
  for (const auto& [name, type] : options.types) line.Declare(name, type);
  TANDEM_RETURN_IF_ERROR(ForEachJsonLine(sample, sample.view(),
                                         [&](JsonObject object) { line.ObserveMembers(object); }));
  return arrow::schema(line.Fields());
}

}  // namespace tandem::acero_lite
