#include "tandem/acero_lite/expr/facts.h"

#include <cmath>
#include <cstring>

#include "arrow/type_traits.h"

namespace tandem::acero_lite {

std::optional<Ordinal> OrdinalOf(const arrow::ArrayData& array, std::int64_t row) {
  const arrow::DataType& type = *array.type;
  if (array.IsNull(row)) return std::nullopt;
  if (IsBytes(type)) return std::string(Strings(array)[row]);
  if (type.id() == arrow::Type::DOUBLE || type.id() == arrow::Type::FLOAT) {
    const double value = type.id() == arrow::Type::DOUBLE ? array.GetValues<double>(1)[row]
                                                          : array.GetValues<float>(1)[row];
    return std::isnan(value) ? std::nullopt : std::optional<Ordinal>(value);
  }
  const int width = FlatWidth(type);
  if (width == 0 || arrow::is_interval(type.id())) return std::nullopt;
  const auto* bytes = array.GetValues<std::int8_t>(1, (array.offset + row) * width);
  Int128 value = bytes[width - 1] < 0 && !arrow::is_unsigned_integer(type.id()) ? -1 : 0;
  std::memcpy(&value, bytes, width);
  return value;
}

ColumnFacts ColumnFacts::OfConstant(const arrow::ArrayData& value) {
  const std::optional<Ordinal> only = OrdinalOf(value, 0);
  return {only, only, value.IsNull(0), !value.IsNull(0)};
}

}  // namespace tandem::acero_lite
