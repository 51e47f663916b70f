// What is known about a column's values without reading them, and what follows for a predicate.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>

#include "tandem/acero_lite/data/column.h"

namespace tandem::acero_lite {

// A value that compares as it does in its column. Dates, times and decimals are their integers.
using Ordinal = std::variant<Int128, double, std::string>;

// Nothing for a null, a NaN, or a type without an Ordinal.
std::optional<Ordinal> OrdinalOf(const arrow::ArrayData& array, std::int64_t row);

// The defaults claim nothing.
struct ColumnFacts {
  // Of a column that is the one row of `value` throughout.
  static ColumnFacts OfConstant(const arrow::ArrayData& value);

  // Every value other than NaN lies within these, which need not be attained.
  std::optional<Ordinal> min;
  std::optional<Ordinal> max;
  bool may_be_null = true;
  bool may_be_value = true;
};

// What a predicate can give for some row. Null is neither.
struct Outcomes {
  bool may_be_true = true;
  bool may_be_false = true;
};

}  // namespace tandem::acero_lite
