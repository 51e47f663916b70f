#include "tandem/acero_lite/expr/type_names.h"

#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"

namespace tandem::acero_lite {
namespace {

struct NamedType {
  TypePtr type;
  std::vector<std::string_view> names;  // The first is the one that is printed.
};

const std::vector<NamedType>& NamedTypes() {
  static const auto* const kTypes = new std::vector<NamedType>{
      {arrow::boolean(), {"BOOLEAN", "BOOL"}},
      {arrow::int8(), {"TINYINT", "INT8"}},
      {arrow::int16(), {"SMALLINT", "INT16"}},
      {arrow::int32(), {"INTEGER", "INT", "INT32"}},
      {arrow::int64(), {"BIGINT", "INT64", "LONG"}},
      {arrow::uint8(), {"UTINYINT", "UINT8"}},
      {arrow::uint16(), {"USMALLINT", "UINT16"}},
      {arrow::uint32(), {"UINTEGER", "UINT32"}},
      {arrow::uint64(), {"UBIGINT", "UINT64"}},
      {arrow::float32(), {"FLOAT", "REAL", "FLOAT32"}},
      {arrow::float64(), {"DOUBLE", "DOUBLE PRECISION", "FLOAT64"}},
      {arrow::utf8(), {"VARCHAR", "STRING", "TEXT", "CHAR", "UTF8"}},
      {arrow::binary(), {"BLOB", "BINARY", "BYTES"}},
      {arrow::date32(), {"DATE", "DATE32"}},
      {arrow::time64(arrow::TimeUnit::MICRO), {"TIME"}},
      {arrow::timestamp(arrow::TimeUnit::MICRO), {"TIMESTAMP", "DATETIME"}},
      {arrow::timestamp(arrow::TimeUnit::MICRO, "UTC"),
       {"TIMESTAMPTZ", "TIMESTAMP WITH TIME ZONE"}},
      {arrow::month_day_nano_interval(), {"INTERVAL"}},
  };
  return *kTypes;
}

}  // namespace

StatusOr<TypePtr> ParseType(std::string_view text) {
  std::vector<std::string_view> parts =
      absl::StrSplit(text, absl::ByAnyChar("(,)"), absl::SkipWhitespace());
  for (std::string_view& part : parts) part = absl::StripAsciiWhitespace(part);
  const std::string name = parts.empty() ? "" : absl::AsciiStrToUpper(parts[0]);
  const auto number = [&](std::size_t index, int missing) {
    int value = missing;
    return index >= parts.size() || absl::SimpleAtoi(parts[index], &value) ? value : -1;
  };
  if (name == "DECIMAL" || name == "NUMERIC") {
    const int digits = number(1, 18);
    const int scale = number(2, parts.size() == 1 ? 3 : 0);
    if (digits < 1 || digits > kMaxDecimalDigits || scale < 0 || scale > digits) {
      return UsageError("a DECIMAL has from 1 to 38 digits, and no more than that after the point");
    }
    return arrow::decimal128(digits, scale);
  }
  if (name == "TIMESTAMP" && parts.size() > 1) {
    const int digits = number(1, 0);
    if (digits < 0 || digits > 9 || digits % 3 != 0)
      return UsageError("a TIMESTAMP has 0, 3, 6 or 9 digits");
    return arrow::timestamp(static_cast<arrow::TimeUnit::type>(digits / 3),
                            std::string(parts.size() > 2 ? parts[2] : ""));
  }
  for (const NamedType& named : NamedTypes()) {
    if (std::ranges::find(named.names, name) != named.names.end()) return named.type;
  }
  return UsageError(
      "unknown type '", text,
      "'; the usual ones are BIGINT, DOUBLE, DECIMAL(p, s), VARCHAR, BOOLEAN, DATE and TIMESTAMP");
}

std::string TypeName(const arrow::DataType& type) {
  for (const NamedType& named : NamedTypes()) {
    if (named.type->Equals(type)) return std::string(named.names[0]);
  }
  if (IsDecimal(type)) return absl::StrCat("DECIMAL(", DigitsOf(type), ", ", ScaleOf(type), ")");
  if (type.id() == arrow::Type::TIMESTAMP) {
    const auto& timestamp = static_cast<const arrow::TimestampType&>(type);
    return absl::StrCat("TIMESTAMP(", 3 * static_cast<int>(timestamp.unit()),
                        timestamp.timezone().empty() ? "" : ", ", timestamp.timezone(), ")");
  }
  return type.ToString();
}

}  // namespace tandem::acero_lite
