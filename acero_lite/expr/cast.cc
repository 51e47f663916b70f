#include "arrow/compute/cast.h"

#include <array>
#include <cmath>
#include <cstring>
#include <limits>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "arrow/array/array_base.h"
#include "arrow/array/util.h"
#include "arrow/compute/api_scalar.h"
#include "arrow/scalar.h"
#include "arrow/util/decimal.h"

#include "tandem/acero_lite/data/exchange.h"
#include "tandem/acero_lite/data/gather.h"
#include "tandem/acero_lite/expr/operators.h"
#include "tandem/acero_lite/expr/type_names.h"

namespace tandem::acero_lite {
namespace {

namespace cp = arrow::compute;
using arrow::Type;

// Beyond these, scaling a double in order to round it would itself lose digits.
constexpr int kMostRoundedDigits = 9;

Status DoesNotFit(const ArrayPtr& values, std::int64_t row, const arrow::DataType& type) {
  TANDEM_ASSIGN_OR_RETURN(const ScalarPtr value, arrow::MakeArray(values)->GetScalar(row));
  return absl::OutOfRangeError(
      absl::StrCat("overflow: ", value->ToString(), " does not fit in ", TypeName(type)));
}

// Converts each value with `convert(from, to&)`, which says whether it fits.
template <class From, class To, class Convert>
StatusOr<ArrayPtr> ConvertEach(const ArrayPtr& values, const TypePtr& type, Pool* pool,
                               Convert convert) {
  PodVector<To> converted(pool, values->length);
  const char* bytes = values->GetValues<char>(1, values->offset * static_cast<int>(sizeof(From)));
  const Validity valid(*values);
  for (std::int64_t i = 0; i < converted.size(); ++i) {
    From value;
    std::memcpy(&value, bytes + i * sizeof(From), sizeof(From));
    if (!convert(value, converted[i]) && valid[i]) return DoesNotFit(values, i, *type);
  }
  return MakeFlat(type, std::move(converted), ValidityBitmap(*values, pool));
}

// Between 64-bit integers and decimals, at any scales.
template <class From, class To>
StatusOr<ArrayPtr> Rescale(const ArrayPtr& values, const TypePtr& type, Pool* pool) {
  const int shift = ScaleOf(*type) - ScaleOf(*values->type);
  const Int128 factor = PowerOfTen(std::min(std::abs(shift), kMaxDecimalDigits));
  const Int128 max =
      IsDecimal(*type) ? PowerOfTen(DigitsOf(*type)) - 1 : std::numeric_limits<std::int64_t>::max();
  const Int128 min = IsDecimal(*type) ? -max : -max - 1;
  return ConvertEach<From, To>(values, type, pool, [=](Int128 value, To& out) {
    bool overflowed = false;
    if (shift > 0) overflowed = __builtin_mul_overflow(value, factor, &value);
    if (shift < 0) value = value / factor + value % factor / (factor / 2);  // Halves round outward.
    out = static_cast<To>(value);
    return !overflowed && value >= min && value <= max;
  });
}

StatusOr<ArrayPtr> DecimalToDouble(const ArrayPtr& values, const TypePtr& type, Pool* pool) {
  const int scale = ScaleOf(*values->type);
  const double divisor = std::pow(10.0, scale);
  const long double long_divisor = std::pow(10.0L, scale);
  // Within these bounds both operands are exact as doubles, which are much the quicker.
  const Int128 bound = scale >= 0 && scale <= 22 ? Int128{1} << 53 : 0;
  return ConvertEach<Int128, double>(values, type, pool, [=](Int128 value, double& out) {
    out = value < bound && value > -bound
              ? static_cast<double>(static_cast<std::int64_t>(value)) / divisor
              : static_cast<double>(static_cast<long double>(value) / long_divisor);
    return true;
  });
}

StatusOr<ArrayPtr> DoubleToFloat(const ArrayPtr& values, const TypePtr& type, Pool* pool) {
  return ConvertEach<double, float>(values, type, pool, [](double value, float& out) {
    out = static_cast<float>(value);
    return std::isinf(out) == std::isinf(value);
  });
}

StatusOr<ArrayPtr> DoubleToInteger(const ArrayPtr& values, const TypePtr& type, Pool* pool) {
  return ConvertEach<double, Int128>(values, type, pool, [](double value, Int128& out) {
    const bool fits = std::abs(value) < 1e20;
    out = fits ? static_cast<Int128>(std::nearbyint(value)) : 0;
    return fits;
  });
}

// Lets a time lose precision, as when a timestamp becomes a date.
StatusOr<ArrayPtr> CastWithArrow(const ArrayPtr& values, const TypePtr& type, Pool* pool) {
  cp::CastOptions options = cp::CastOptions::Safe(type);
  options.allow_time_truncate = true;
  options.allow_float_truncate = IsFloating(*type);
  cp::ExecContext context(pool);
  TANDEM_ASSIGN_OR_RETURN(const arrow::Datum cast, cp::Cast(values, options, &context));
  return cast.array();
}

// Arrow wraps what is too large, and refuses spare digits rather than round them.
StatusOr<ArrayPtr> ParseDecimal(const ArrayPtr& values, const TypePtr& type, Pool* pool) {
  PodVector<Int128> parsed(pool, values->length, 0);
  const Strings texts(*values);
  for (std::int64_t row = 0; row < parsed.size(); ++row) {
    if (values->IsNull(row)) continue;
    arrow::Decimal256 value;
    std::int32_t digits = 0;
    std::int32_t scale = 0;
    TANDEM_RETURN_IF_ERROR(arrow::Decimal256::FromString(texts[row], &value, &digits, &scale));
    if (digits > arrow::Decimal256::kMaxPrecision || digits - scale > kMaxDecimalDigits)
      return DoesNotFit(values, row, *type);
    const int spare = scale - ScaleOf(*type);
    if (spare > digits) continue;
    value = spare > 0 ? value.ReduceScaleBy(spare) : value.IncreaseScaleBy(-spare);
    if (!value.FitsInPrecision(DigitsOf(*type))) return DoesNotFit(values, row, *type);
    std::memcpy(&parsed[row], value.little_endian_array().data(), sizeof(Int128));
  }
  return MakeFlat(type, std::move(parsed), ValidityBitmap(*values, pool));
}

// Arrow reads 0xFF as -1 if the type is that narrow, and 1e400 as infinity.
StatusOr<ArrayPtr> ParseNumber(const ArrayPtr& values, const TypePtr& type, Pool* pool) {
  TANDEM_ASSIGN_OR_RETURN(ArrayPtr parsed, CastWithArrow(values, type, pool));
  const Strings texts(*values);
  for (std::int64_t row = 0; row < values->length; ++row) {
    if (values->IsNull(row)) continue;
    if (absl::StartsWithIgnoreCase(texts[row], "0x"))
      return DataError("'", texts[row], "' is not a number in base ten");
    if (type->id() == Type::DOUBLE && std::isinf(parsed->GetValues<double>(1)[row]) &&
        !absl::StrContainsIgnoreCase(texts[row], "inf"))
      return DoesNotFit(values, row, *type);
  }
  return parsed;
}

using Converter = StatusOr<ArrayPtr> (*)(const ArrayPtr&, const TypePtr&, Pool*);

bool AlwaysFits(const arrow::DataType& from, const arrow::DataType& to) {
  if (from.id() == Type::NA || (from.id() == Type::STRING && to.id() == Type::BINARY)) return true;
  if (!IsNumber(from) || !IsNumber(to)) return false;
  if (to.id() == Type::DOUBLE) return true;
  if (IsFloating(from) || IsFloating(to)) return false;
  if (IsDecimal(to))
    return DigitsOf(from) - ScaleOf(from) <= DigitsOf(to) - ScaleOf(to) &&
           ScaleOf(from) <= ScaleOf(to);
  return arrow::is_integer(from.id()) && from.byte_width() < to.byte_width() &&
         (arrow::is_unsigned_integer(from.id()) || arrow::is_signed_integer(to.id()));
}

BoundPtr Apply(Converter convert, BoundPtr value, const TypePtr& type) {
  const BoundExpr::Traits traits{.may_fail = !AlwaysFits(*value->type(), *type)};
  return MakeArrayCall(type, {std::move(value)}, traits,
                       [=](const std::vector<ArrayPtr>& args, const Rows& rows) {
                         return convert(args[0], type, rows.pool);
                       });
}

// Converts to `step` first.
StatusOr<BoundPtr> CastBy(const TypePtr& step, BoundPtr value, const TypePtr& type) {
  TANDEM_ASSIGN_OR_RETURN(value, MakeCast(std::move(value), step));
  return MakeCast(std::move(value), type);
}

StatusOr<BoundPtr> CastNumber(BoundPtr value, const TypePtr& type) {
  const TypePtr from = value->type();
  const TypePtr whole = arrow::decimal128(20, 0);
  if (from->id() == Type::FLOAT && type->id() != Type::DOUBLE)
    return CastBy(arrow::float64(), value, type);
  if (from->id() == Type::DOUBLE && type->id() == Type::FLOAT)
    return Apply(DoubleToFloat, value, type);
  if (from->id() == Type::DOUBLE && arrow::is_integer(type->id())) {
    return MakeCast(Apply(DoubleToInteger, value, whole), type);
  }
  if (from->id() == Type::DOUBLE && IsDecimal(*type) && ScaleOf(*type) <= kMostRoundedDigits) {
    // Arrow's cast would take a half to the even side, unlike `round`.
    TANDEM_ASSIGN_OR_RETURN(value, MakeFunctionCall("round", {value, MakeInteger(ScaleOf(*type))}));
  }
  if (IsDecimal(*from)) {
    if (type->id() == Type::DOUBLE) return Apply(DecimalToDouble, value, type);
    if (type->id() == Type::FLOAT) return CastBy(arrow::float64(), value, type);
    if (IsDecimal(*type)) return Apply(Rescale<Int128, Int128>, value, type);
    if (type->id() == Type::INT64) return Apply(Rescale<Int128, std::int64_t>, value, type);
    if (arrow::is_integer(type->id()) && ScaleOf(*from) != 0) return CastBy(whole, value, type);
  }
  if (arrow::is_integer(from->id()) && IsDecimal(*type)) {
    if (from->id() == Type::UINT64) return Apply(Rescale<std::uint64_t, Int128>, value, type);
    if (from->id() == Type::INT64) return Apply(Rescale<std::int64_t, Int128>, value, type);
    return CastBy(arrow::int64(), value, type);
  }
  return Apply(CastWithArrow, value, type);
}

// Arrow reads a timestamp's text only if it has an offset exactly when the type has a zone. Here a
// zone applies to text without one.
StatusOr<BoundPtr> CastTextToZoned(const BoundPtr& text, const TypePtr& type) {
  const auto unit = static_cast<const arrow::TimestampType&>(*type).unit();
  TANDEM_ASSIGN_OR_RETURN(const BoundPtr has_offset,
                          MakeKernelCall("match_substring_regex", {text},
                                         std::make_shared<cp::MatchSubstringOptions>(
                                             R"([T ]\d.*(Z|[+-]\d\d(:?\d\d)?)$)")));
  TANDEM_ASSIGN_OR_RETURN(const BoundPtr local, CastBy(arrow::timestamp(unit), text, type));
  const BoundPtr absolute = Apply(CastWithArrow, text, type);
  if (const auto* known = has_offset->constant())  // So that the result is a constant too.
    return known->scalar()->Equals(arrow::BooleanScalar(true)) ? absolute : local;
  return MakeCase({has_offset, absolute, local});
}

StatusOr<BoundPtr> CastText(BoundPtr text, const TypePtr& type) {
  TANDEM_ASSIGN_OR_RETURN(text, MakeKernelCall("ascii_trim_whitespace", {text}, nullptr, {}));
  if (arrow::is_time(type->id())) {  // Arrow reads a time of day only as part of a timestamp.
    TANDEM_ASSIGN_OR_RETURN(const BoundPtr day,
                            MakeConstant(std::make_shared<arrow::StringScalar>("1970-01-01 ")));
    TANDEM_ASSIGN_OR_RETURN(text, MakeFunctionCall("||", {day, text}));
    return CastBy(arrow::timestamp(arrow::TimeUnit::NANO), text, type);
  }
  if (!ZoneOf(*type).empty()) return CastTextToZoned(text, type);
  if (IsDecimal(*type)) return Apply(ParseDecimal, text, type);
  if (type->id() == Type::FLOAT) return CastBy(arrow::float64(), text, type);
  if (type->id() == Type::DOUBLE || arrow::is_integer(type->id()))
    return Apply(ParseNumber, text, type);
  return Apply(CastWithArrow, text, type);
}

// Splits the rows until each part either converts or is a single row that does not.
Status ConvertWhatFits(const BoundExpr& cast, const Batch& batch, Pool* pool,
                       std::vector<Batch>& parts) {
  StatusOr<Column> converted = cast.Evaluate({batch, Layout(cast.columns()), pool});
  if (!converted.ok() && batch.rows > 1) {
    const std::int64_t half = batch.rows / 2;
    TANDEM_RETURN_IF_ERROR(ConvertWhatFits(cast, batch.Slice(0, half), pool, parts));
    return ConvertWhatFits(cast, batch.Slice(half, batch.rows - half), pool, parts);
  }
  if (!converted.ok()) converted = Column::Nulls(cast.type(), batch.rows, pool);
  TANDEM_RETURN_IF_ERROR(converted);
  parts.push_back({{*std::move(converted)}, batch.rows});
  return absl::OkStatus();
}

}  // namespace

StatusOr<BoundPtr> MakeCast(BoundPtr value, const TypePtr& type) {
  const TypePtr from = value->type();
  const Constant* constant = value->constant();
  if (constant != nullptr && constant->flexible()) {
    if (type->id() == Type::DOUBLE) return Settle(value);
    value = std::make_shared<Constant>(constant->value());
  }
  if (from->Equals(*type)) return value;
  if (from->id() == Type::NA) return MakeNull(type);
  if (IsNumber(*from) && IsNumber(*type)) return CastNumber(std::move(value), type);
  if (!cp::CanCast(*from, *type) && !(from->id() == Type::STRING && arrow::is_time(type->id())))
    return UsageError("cannot cast ", TypeName(*from), " to ", TypeName(*type));
  if (from->id() == Type::STRING && !IsBytes(*type)) return CastText(std::move(value), type);
  if (IsPointInTime(*from) && type->id() == Type::TIMESTAMP &&
      ZoneOf(*from).empty() != ZoneOf(*type).empty()) {
    if (from->id() != Type::TIMESTAMP) {
      // A day starts at its first moment, even where clocks skip midnight or show it twice.
      TANDEM_ASSIGN_OR_RETURN(value, MakeCast(value, arrow::timestamp(arrow::TimeUnit::MICRO)));
      TANDEM_ASSIGN_OR_RETURN(value,
                              MakeZonedTime(value, ZoneOf(*type), ClockChange::kFirstMoment));
      return MakeCast(std::move(value), type);
    }
    TANDEM_ASSIGN_OR_RETURN(
        value, ZoneOf(*type).empty() ? MakeLocalTime(value) : MakeZonedTime(value, ZoneOf(*type)));
  }
  return Apply(CastWithArrow, std::move(value), type);
}

Status CastAll(Args& values, const TypePtr& type) {
  for (BoundPtr& value : values) {
    TANDEM_ASSIGN_OR_RETURN(value, MakeCast(value, type));
  }
  return absl::OkStatus();
}

StatusOr<BoundPtr> MakeTryCast(BoundPtr value, const TypePtr& type) {
  TANDEM_ASSIGN_OR_RETURN(const BoundPtr cast, MakeCast(MakeColumnRef(0, value->type()), type));
  if (!cast->traits().may_fail) return MakeCast(std::move(value), type);
  const auto convert = [cast](const std::vector<ArrayPtr>& args,
                              const Rows& rows) -> StatusOr<ArrayPtr> {
    std::vector<Batch> parts;
    TANDEM_RETURN_IF_ERROR(ConvertWhatFits(*cast, {{args[0]}, rows.size()}, rows.pool, parts));
    TANDEM_ASSIGN_OR_RETURN(const Batch joined, Concatenate(parts, rows.pool));
    return Flatten(joined.columns[0], rows.pool);
  };
  return MakeArrayCall(type, {std::move(value)}, {}, convert);
}

}  // namespace tandem::acero_lite
