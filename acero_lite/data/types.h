// What the engine needs to know about Arrow's types.
#pragma once

#include <cstdint>
#include <memory>

#include "arrow/type.h"
#include "arrow/type_traits.h"

namespace tandem::acero_lite {

using TypePtr = std::shared_ptr<arrow::DataType>;
using FieldPtr = std::shared_ptr<arrow::Field>;
using SchemaPtr = std::shared_ptr<arrow::Schema>;

__extension__ using Int128 = __int128;

inline constexpr int kMaxDecimalDigits = 38;

// Arrow has several layouts for the same values, and nodes work on one of each: dictionaries are
// their values, extensions their storage, large and view strings plain ones, and small decimals and
// floats the usual size. A column that passes through gets its own type back at the sink.
TypePtr WorkingType(const TypePtr& type);
SchemaPtr WorkingSchema(const arrow::Schema& schema);

// The bytes per value of a type stored as one array of 1, 2, 4, 8 or 16; otherwise zero.
int FlatWidth(const arrow::DataType& type);

// Strings and binaries with 32-bit offsets.
inline bool IsBytes(const arrow::DataType& type) {
  return type.id() == arrow::Type::STRING || type.id() == arrow::Type::BINARY;
}

inline bool IsDecimal(const arrow::DataType& type) { return type.id() == arrow::Type::DECIMAL128; }

// Of a decimal, or of the smallest decimal that holds an integer type.
int DigitsOf(const arrow::DataType& type);
int ScaleOf(const arrow::DataType& type);

Int128 PowerOfTen(int exponent);

// Calls `visit(T{})` with an integer type of the given FlatWidth.
template <class Visit>
decltype(auto) VisitWidth(int width, Visit visit) {
  switch (width) {
    case 1:
      return visit(std::uint8_t{});
    case 2:
      return visit(std::uint16_t{});
    case 4:
      return visit(std::uint32_t{});
    case 8:
      return visit(std::uint64_t{});
    default:
      return visit(Int128{});
  }
}

}  // namespace tandem::acero_lite
