// The loops that convert one array to another type. cast.cc chains them.
#pragma once

#include "tandem/acero_lite/data/column.h"

namespace tandem::acero_lite {

// What becomes of a value that the new type cannot hold.
enum class Misfit { kError, kNull };

struct CastTarget {
  TypePtr type;
  Misfit misfit;
  Pool* pool;
};

using Conversion = StatusOr<ArrayPtr> (*)(const ArrayPtr& values, const CastTarget& target);

// Among integers and decimals, at any scales. Halves round outward.
StatusOr<ArrayPtr> ExactToExact(const ArrayPtr& values, const CastTarget& target);
StatusOr<ArrayPtr> DecimalToDouble(const ArrayPtr& values, const CastTarget& target);
StatusOr<ArrayPtr> DoubleToFloat(const ArrayPtr& values, const CastTarget& target);
// Halves round outward for a decimal, and to the even side for an integer.
StatusOr<ArrayPtr> DoubleToExact(const ArrayPtr& values, const CastTarget& target);

// To a boolean, integer, double, decimal, date or timestamp. Spaces around the text are ignored.
bool IsParsable(const arrow::DataType& type);
StatusOr<ArrayPtr> ParseText(const ArrayPtr& values, const CastTarget& target);

// Lets a time lose precision, as when a timestamp becomes a date. A misfit is always an error.
StatusOr<ArrayPtr> CastWithArrow(const ArrayPtr& values, const CastTarget& target);

}  // namespace tandem::acero_lite
