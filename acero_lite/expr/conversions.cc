#include "tandem/acero_lite/expr/conversions.h"

#include <cmath>
#include <cstring>
#include <limits>
#include <optional>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "arrow/array/array_base.h"
#include "arrow/array/util.h"
#include "arrow/compute/cast.h"
#include "arrow/scalar.h"
#include "arrow/util/decimal.h"
#include "arrow/util/value_parsing.h"

#include "tandem/acero_lite/expr/operators.h"
#include "tandem/acero_lite/expr/type_names.h"

namespace tandem::acero_lite {
namespace {

using arrow::Type;

Status DoesNotFit(const ArrayPtr& values, std::int64_t row, const arrow::DataType& type) {
  TANDEM_ASSIGN_OR_RETURN(const ScalarPtr value, arrow::MakeArray(values)->GetScalar(row));
  return absl::OutOfRangeError(
      absl::StrCat("overflow: ", value->ToString(), " does not fit in ", TypeName(type)));
}

Status DoesNotParse(const ArrayPtr& values, std::int64_t row, const arrow::DataType& type) {
  const std::string_view text = absl::StripAsciiWhitespace(Strings(*values)[row]);
  const bool is_number = IsNumber(type);
  if (is_number && absl::StartsWithIgnoreCase(text, "0x"))
    return DataError("'", text, "' is not a number in base ten");
  double number = 0;
  if (is_number &&
      arrow::internal::ParseValue<arrow::DoubleType>(text.data(), text.size(), &number) &&
      std::abs(number) >= 1 && number == std::trunc(number) &&
      !(arrow::is_integer(type.id()) && text.find_first_of(".eE") != std::string_view::npos)) {
    return DoesNotFit(values, row, type);
  }
  return DataError("cannot read '", text, "' as ", TypeName(type));
}

// Fills each row with `convert(row, out)`, which says whether the value fits.
template <class To, class Convert>
StatusOr<ArrayPtr> ConvertRows(const ArrayPtr& values, const CastTarget& target, Convert convert) {
  const std::int64_t rows = values->length;
  PodVector<To> converted(target.pool, rows);
  PodVector<bool> misfits(target.pool);  // Empty until there is one.
  const Validity valid(*values);
  for (std::int64_t row = 0; row < rows; ++row) {
    if (convert(row, converted[row])) [[likely]]
      continue;
    converted[row] = To();
    if (!valid[row]) continue;
    if (target.misfit == Misfit::kError)
      return (IsBytes(*values->type) ? DoesNotParse : DoesNotFit)(values, row, *target.type);
    misfits.resize(rows, false);
    misfits[row] = true;
  }
  BufferPtr validity = misfits.empty() ? ValidityBitmap(*values, target.pool)
                                       : MakeBitmap(rows, target.pool, [&](std::int64_t row) {
                                           return valid[row] && !misfits[row];
                                         });
  if constexpr (std::is_same_v<To, bool>) {
    BufferPtr bits =
        MakeBitmap(rows, target.pool, [&](std::int64_t row) { return converted[row]; });
    return arrow::ArrayData::Make(target.type, rows, {std::move(validity), std::move(bits)});
  } else {
    return MakeFlat(target.type, std::move(converted), std::move(validity));
  }
}

// The same with `convert(value, out)`, for a flat type.
template <class From, class To, class Convert>
StatusOr<ArrayPtr> ConvertEach(const ArrayPtr& values, const CastTarget& target, Convert convert) {
  const char* bytes = values->GetValues<char>(1, values->offset * static_cast<int>(sizeof(From)));
  return ConvertRows<To>(values, target, [=](std::int64_t row, To& out) {
    From value;
    std::memcpy(&value, bytes + row * sizeof(From), sizeof(From));
    return convert(value, out);
  });
}

template <class To, class Parse>
StatusOr<ArrayPtr> ParseEach(const ArrayPtr& values, const CastTarget& target, Parse parse) {
  return ConvertRows<To>(values, target, [&, texts = Strings(*values)](std::int64_t row, To& out) {
    return parse(absl::StripAsciiWhitespace(texts[row]), out);
  });
}

// Calls `visit(T{})` with the type that stores an integer or a decimal.
template <class Visit>
StatusOr<ArrayPtr> VisitExact(const arrow::DataType& type, Visit visit) {
  return VisitWidth(FlatWidth(type), [&]<class Stored>(Stored unsigned_value) {
    if constexpr (sizeof(Stored) <= sizeof(std::int64_t)) {
      if (arrow::is_signed_integer(type.id())) return visit(std::make_signed_t<Stored>{});
    }
    return visit(unsigned_value);
  });
}

// The least and the greatest stored value of an integer or decimal type.
template <class Stored>
std::pair<Int128, Int128> RangeOf(const arrow::DataType& type) {
  if constexpr (std::is_same_v<Stored, Int128>) {
    return {1 - PowerOfTen(DigitsOf(type)), PowerOfTen(DigitsOf(type)) - 1};
  } else {
    return {std::numeric_limits<Stored>::min(), std::numeric_limits<Stored>::max()};
  }
}

// Digits and perhaps a point, few enough for 64 bits and for the scale. Nothing for other text.
std::optional<Int128> ParseShortDecimal(std::string_view text, int scale) {
  constexpr int kMostDigits = 18;
  const bool negative = absl::ConsumePrefix(&text, "-");
  const std::size_t point = text.find('.');
  const auto decimals =
      static_cast<int>(point == std::string_view::npos ? 0 : text.size() - point - 1);
  if (text.empty() || text == "." || text.size() > kMostDigits || decimals > scale ||
      scale > kMostDigits)
    return std::nullopt;
  std::int64_t digits = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (i == point) continue;
    if (!absl::ascii_isdigit(text[i])) return std::nullopt;
    digits = 10 * digits + (text[i] - '0');
  }
  return (negative ? -digits : digits) * PowerOfTen(scale - decimals);
}

// Arrow's own cast wraps what is too large, and refuses spare digits rather than round them.
bool ParseDecimal(std::string_view text, const arrow::DataType& type, Int128& out) {
  if (const std::optional<Int128> value = ParseShortDecimal(text, ScaleOf(type))) {
    out = *value;
    return std::max(out, -out) < PowerOfTen(DigitsOf(type));
  }
  arrow::Decimal256 value;
  std::int32_t digits = 0;
  std::int32_t scale = 0;
  if (!arrow::Decimal256::FromString(text, &value, &digits, &scale).ok() ||
      digits > arrow::Decimal256::kMaxPrecision || digits - scale > kMaxDecimalDigits)
    return false;
  const int spare = scale - ScaleOf(type);
  value = spare > digits ? 0
          : spare > 0    ? value.ReduceScaleBy(spare)
                         : value.IncreaseScaleBy(-spare);
  std::memcpy(&out, value.little_endian_array().data(), sizeof(Int128));
  return value.FitsInPrecision(DigitsOf(type));
}

// Arrow reads 0xFF as -1 if the type is that narrow, and 1e400 as infinity.
template <class ArrowType>
StatusOr<ArrayPtr> ParseAs(const ArrayPtr& values, const CastTarget& target) {
  using Value = arrow::internal::StringConverter<ArrowType>::value_type;
  const auto& type = static_cast<const ArrowType&>(*target.type);
  return ParseEach<Value>(values, target, [&](std::string_view text, Value& out) {
    if (text.size() > 1 && text[0] == '+' && arrow::is_integer(type.id()) &&
        absl::ascii_isdigit(text[1]))
      text.remove_prefix(1);
    if (!arrow::internal::ParseValue(type, text.data(), text.size(), &out)) return false;
    if constexpr (std::is_floating_point_v<Value>) {
      return !std::isinf(out) || absl::StrContainsIgnoreCase(text, "inf");
    } else {
      return text.size() < 2 || absl::ascii_tolower(text[1]) != 'x';
    }
  });
}

}  // namespace

StatusOr<ArrayPtr> ExactToExact(const ArrayPtr& values, const CastTarget& target) {
  const int shift = ScaleOf(*target.type) - ScaleOf(*values->type);
  const Int128 factor = PowerOfTen(std::min(std::abs(shift), kMaxDecimalDigits));
  return VisitExact(*values->type, [&]<class From>(From) {
    return VisitExact(*target.type, [&]<class To>(To) {
      const std::pair<Int128, Int128> range = RangeOf<To>(*target.type);
      return ConvertEach<From, To>(values, target, [=](Int128 value, To& out) {
        if constexpr (std::is_same_v<From, Int128> || std::is_same_v<To, Int128>) {
          if (shift > 0 && __builtin_mul_overflow(value, factor, &value)) return false;
          if (shift < 0) value = value / factor + value % factor / (factor / 2);
        }
        out = static_cast<To>(value);
        return value >= range.first && value <= range.second;
      });
    });
  });
}

StatusOr<ArrayPtr> DecimalToDouble(const ArrayPtr& values, const CastTarget& target) {
  const int scale = ScaleOf(*values->type);
  const double divisor = std::pow(10.0, scale);
  const long double long_divisor = std::pow(10.0L, scale);
  // Within these bounds both operands are exact as doubles, which are much the quicker.
  const Int128 bound = scale >= 0 && scale <= 22 ? Int128{1} << 53 : 0;
  return ConvertEach<Int128, double>(values, target, [=](Int128 value, double& out) {
    out = value < bound && value > -bound
              ? static_cast<double>(static_cast<std::int64_t>(value)) / divisor
              : static_cast<double>(static_cast<long double>(value) / long_divisor);
    return true;
  });
}

StatusOr<ArrayPtr> DoubleToFloat(const ArrayPtr& values, const CastTarget& target) {
  return ConvertEach<double, float>(values, target, [](double value, float& out) {
    out = static_cast<float>(value);
    return std::isinf(out) == std::isinf(value);
  });
}

StatusOr<ArrayPtr> DoubleToExact(const ArrayPtr& values, const CastTarget& target) {
  // Beyond these, scaling a double in order to round it would itself lose digits.
  constexpr int kMostScaledDigits = 9;
  constexpr double kLargestScaled = 0x1p52;
  const int scale = ScaleOf(*target.type);
  const double factor = std::pow(10.0, scale);
  const double bound = scale >= 0 && scale <= kMostScaledDigits ? kLargestScaled : 0;
  return VisitExact(*target.type, [&]<class To>(To) {
    const std::pair<Int128, Int128> range = RangeOf<To>(*target.type);
    return ConvertEach<double, To>(values, target, [=](double value, To& out) {
      Int128 whole = 0;
      if (const double scaled = value * factor; std::abs(scaled) < bound) {
        whole = std::is_same_v<To, Int128> ? std::llround(scaled) : std::llrint(scaled);
      } else {
        const auto exact = arrow::Decimal128::FromReal(value, kMaxDecimalDigits, scale);
        if (!exact.ok()) return false;
        std::memcpy(&whole, exact->native_endian_bytes(), sizeof(whole));
      }
      out = static_cast<To>(whole);
      return whole >= range.first && whole <= range.second;
    });
  });
}

bool IsParsable(const arrow::DataType& type) {
  const Type::type id = type.id();
  return arrow::is_integer(id) || IsDecimal(type) || id == Type::BOOL || id == Type::DOUBLE ||
         id == Type::DATE32 || id == Type::TIMESTAMP;
}

StatusOr<ArrayPtr> ParseText(const ArrayPtr& values, const CastTarget& target) {
  const arrow::DataType& type = *target.type;
  if (type.id() == Type::BOOL) return ParseAs<arrow::BooleanType>(values, target);
  if (type.id() == Type::DOUBLE) return ParseAs<arrow::DoubleType>(values, target);
  if (type.id() == Type::DATE32) return ParseAs<arrow::Date32Type>(values, target);
  if (type.id() == Type::TIMESTAMP) {
    const auto& timestamp = static_cast<const arrow::TimestampType&>(type);
    return ParseEach<std::int64_t>(values, target, [&](std::string_view text, std::int64_t& out) {
      bool has_offset = false;
      return arrow::internal::ParseTimestampISO8601(text.data(), text.size(), timestamp.unit(),
                                                    &out, &has_offset) &&
             has_offset != timestamp.timezone().empty();
    });
  }
  return VisitExact(type, [&]<class To>(To) {
    if constexpr (std::is_same_v<To, Int128>) {
      return ParseEach<Int128>(values, target, [&](std::string_view text, Int128& out) {
        return ParseDecimal(text, type, out);
      });
    } else {
      return ParseAs<typename arrow::CTypeTraits<To>::ArrowType>(values, target);
    }
  });
}

StatusOr<ArrayPtr> CastWithArrow(const ArrayPtr& values, const CastTarget& target) {
  arrow::compute::CastOptions options = arrow::compute::CastOptions::Safe(target.type);
  options.allow_time_truncate = true;
  options.allow_float_truncate = IsFloating(*target.type);
  arrow::compute::ExecContext context(target.pool);
  TANDEM_ASSIGN_OR_RETURN(const arrow::Datum cast, arrow::compute::Cast(values, options, &context));
  return cast.array();
}

}  // namespace tandem::acero_lite
