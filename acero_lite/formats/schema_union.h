// The one schema of files whose own schemas differ.
#pragma once

#include <string>
#include <vector>

#include "tandem/acero_lite/data/status.h"
#include "tandem/acero_lite/data/types.h"

namespace tandem::acero_lite {

// For each field of `file`, the index of the same field in `dataset`, or -1. Names match exactly
// or, failing that, in another case. Fields with the same name match in order.
std::vector<int> MatchFields(const arrow::Schema& file, const arrow::Schema& dataset);

// A type that holds the values of both, or null. The order of the two does not matter.
TypePtr WidenedType(const TypePtr& a, const TypePtr& b);

class SchemaUnion {
 public:
  // With `text_settles`, columns that conflict become text rather than an error.
  explicit SchemaUnion(bool text_settles) : text_settles_(text_settles) {}

  Status Add(const SchemaPtr& schema, const std::string& file);
  const SchemaPtr& schema() const { return schema_; }

 private:
  bool text_settles_;
  SchemaPtr schema_;
  SchemaPtr latest_;
  std::vector<std::string> typed_by_;  // Per field, the file that last changed its type.
};

}  // namespace tandem::acero_lite
