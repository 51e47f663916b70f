#include "tandem/acero_lite/formats/schema_union.h"

#include <numeric>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/ascii.h"

#include "tandem/acero_lite/expr/operators.h"
#include "tandem/acero_lite/expr/type_names.h"

namespace tandem::acero_lite {

std::vector<int> MatchFields(const arrow::Schema& file, const arrow::Schema& dataset) {
  std::vector<int> matches(file.num_fields(), -1);
  if (std::ranges::equal(file.fields(), dataset.fields(), {}, &arrow::Field::name,
                         &arrow::Field::name)) {
    std::iota(matches.begin(), matches.end(), 0);
    return matches;
  }
  std::vector<bool> taken(dataset.num_fields());
  for (const bool exact : {true, false}) {
    const auto key = [&](const FieldPtr& field) {
      return exact ? field->name() : absl::AsciiStrToLower(field->name());
    };
    absl::flat_hash_map<std::string, std::vector<int>> free_by_name;
    for (int i = dataset.num_fields() - 1; i >= 0; --i) {
      if (!taken[i]) free_by_name[key(dataset.field(i))].push_back(i);
    }
    for (int i = 0; i < file.num_fields(); ++i) {
      std::vector<int>& candidates = free_by_name[key(file.field(i))];
      if (matches[i] >= 0 || candidates.empty()) continue;
      matches[i] = candidates.back();
      taken[matches[i]] = true;
      candidates.pop_back();
    }
  }
  return matches;
}

TypePtr WidenedType(const TypePtr& a, const TypePtr& b) {
  if (a->Equals(*b) || b->id() == arrow::Type::NA) return a;
  if (a->id() == arrow::Type::NA) return b;
  const TypePtr x = WorkingType(a);
  const TypePtr y = WorkingType(b);
  if (arrow::is_nested(x->id()) && arrow::is_nested(y->id())) {
    const auto merged = arrow::field("", x)->MergeWith(arrow::field("", y),
                                                       arrow::Field::MergeOptions::Permissive());
    return merged.ok() ? (*merged)->type() : nullptr;
  }
  // A moment and a reading of some clock are different things, as are exact and inexact numbers.
  if (ZoneOf(*x).empty() != ZoneOf(*y).empty()) return nullptr;
  if ((IsDecimal(*x) && IsFloating(*y)) || (IsFloating(*x) && IsDecimal(*y))) return nullptr;
  TypePtr common = CommonType(x, y);
  if (common == nullptr || ZoneOf(*x) == ZoneOf(*y)) return common;
  return arrow::timestamp(static_cast<const arrow::TimestampType&>(*common).unit(), "UTC");
}

Status SchemaUnion::Add(const SchemaPtr& schema, const std::string& file) {
  if (std::exchange(latest_, schema) == schema) return absl::OkStatus();
  if (schema_ == nullptr) {
    schema_ = schema;
    typed_by_.assign(schema->num_fields(), file);
    return absl::OkStatus();
  }
  if (schema->Equals(*schema_)) return absl::OkStatus();
  arrow::FieldVector fields;
  for (const FieldPtr& field : schema_->fields()) fields.push_back(field->WithNullable(true));
  const std::vector<int> matches = MatchFields(*schema, *schema_);
  for (int i = 0; i < schema->num_fields(); ++i) {
    const FieldPtr& field = schema->field(i);
    if (matches[i] < 0) {
      fields.push_back(field->WithNullable(true));
      typed_by_.push_back(file);
      continue;
    }
    FieldPtr& known = fields[matches[i]];
    TypePtr type = WidenedType(known->type(), field->type());
    if (type == nullptr && text_settles_) type = arrow::utf8();
    if (type == nullptr) {
      return DataError("column '", field->name(), "' is ", TypeName(*known->type()), " in '",
                       typed_by_[matches[i]], "' but ", TypeName(*field->type()), " in '", file,
                       "'");
    }
    if (!type->Equals(*known->type())) typed_by_[matches[i]] = file;
    known = known->WithType(type);
  }
  schema_ = arrow::schema(std::move(fields));
  return absl::OkStatus();
}

}  // namespace tandem::acero_lite
