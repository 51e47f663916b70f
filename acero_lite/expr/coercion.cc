#include <algorithm>

#include "absl/strings/numbers.h"
#include "arrow/array/array_base.h"
#include "arrow/array/util.h"
#include "arrow/scalar.h"

#include "tandem/acero_lite/expr/operators.h"
#include "tandem/acero_lite/expr/type_names.h"

namespace tandem::acero_lite {
namespace {

using arrow::TimeUnit;
using arrow::Type;

TimeUnit::type UnitOf(const arrow::DataType& type) {
  if (type.id() == Type::TIMESTAMP) return static_cast<const arrow::TimestampType&>(type).unit();
  if (type.id() == Type::DURATION) return static_cast<const arrow::DurationType&>(type).unit();
  if (arrow::is_time(type.id())) return static_cast<const arrow::TimeType&>(type).unit();
  return type.id() == Type::DATE64 ? TimeUnit::MILLI : TimeUnit::SECOND;
}

TypePtr CommonNumber(const TypePtr& a, const TypePtr& b) {
  if (IsFloating(*a) || IsFloating(*b)) return arrow::float64();
  if (arrow::is_integer(a->id()) && arrow::is_integer(b->id())) {
    if (arrow::is_signed_integer(a->id()) == arrow::is_signed_integer(b->id())) {
      return a->byte_width() > b->byte_width() ? a : b;
    }
    if (a->id() != Type::UINT64 && b->id() != Type::UINT64) return arrow::int64();
  }
  const int scale = std::max(ScaleOf(*a), ScaleOf(*b));
  const int whole_digits = std::max(DigitsOf(*a) - ScaleOf(*a), DigitsOf(*b) - ScaleOf(*b));
  if (scale > kMaxDecimalDigits) return nullptr;
  return arrow::decimal128(std::min(whole_digits + scale, kMaxDecimalDigits), scale);
}

bool IsText(const BoundPtr& value) {
  return value->constant() != nullptr && value->type()->id() == Type::STRING;
}
bool IsFlexible(const BoundPtr& value) {
  return value->constant() != nullptr && value->constant()->flexible();
}

// An interval without months is a fixed length of time, so it can stand beside a duration.
BoundPtr AsDuration(const Constant& interval) {
  const auto& parts =
      *interval.value()->GetValues<arrow::MonthDayNanoIntervalType::MonthDayNanos>(1);
  if (interval.is_null() || parts.months != 0) return nullptr;
  const std::int64_t micros =
      std::int64_t{parts.days} * 86'400 * 1'000'000 + parts.nanoseconds / 1000;
  return MakeConstant(std::make_shared<arrow::DurationScalar>(micros, TimeUnit::MICRO))
      .value_or(nullptr);
}

// The constant as `type`, if that changes nothing about its value. Otherwise null.
BoundPtr ConvertExactly(const BoundPtr& constant, const TypePtr& type) {
  if (IsFlexible(constant) && !IsDecimal(*type)) return nullptr;
  if (!IsText(constant) && CommonType(constant->type(), type) == nullptr) return nullptr;
  BoundPtr converted = MakeCast(constant, type).value_or(nullptr);
  if (converted == nullptr || converted->constant() == nullptr) return nullptr;
  if (constant->constant()->is_null() || (IsText(constant) && !IsDecimal(*type))) return converted;
  if (IsText(constant)) return nullptr;
  const BoundPtr back = MakeCast(converted, constant->type()).value_or(nullptr);
  const bool same = back != nullptr && back->constant() != nullptr &&
                    back->constant()->scalar()->Equals(*constant->constant()->scalar());
  return same ? converted : nullptr;
}

// Reads quoted text as a value comparable with `type`, though perhaps more precise than it.
StatusOr<BoundPtr> ReadAs(const BoundPtr& text, const TypePtr& type) {
  if (BoundPtr exact = ConvertExactly(text, type)) return exact;
  TANDEM_ASSIGN_OR_RETURN(const std::string spelling, ConstantText(text));
  TypePtr wider;
  if (IsPointInTime(*type)) wider = arrow::timestamp(TimeUnit::MICRO, ZoneOf(*type));
  if (IsNumber(*type)) {
    const std::size_t point = spelling.find('.');
    const int scale =
        point == std::string::npos ? 0 : static_cast<int>(spelling.size() - point - 1);
    wider = arrow::decimal128(kMaxDecimalDigits, std::min(scale, 18));
  }
  BoundPtr read = wider == nullptr ? nullptr : MakeCast(text, wider).value_or(nullptr);
  if (read != nullptr && read->constant() != nullptr) return read;
  return UsageError("'", spelling, "' is not a valid ", TypeName(*type));
}

StatusOr<TypePtr> CommonTypeOf(const Args& values, bool (*include)(const BoundPtr&)) {
  TypePtr common = arrow::null();
  for (const BoundPtr& value : values) {
    if (!include(value)) continue;
    TypePtr wider = CommonType(common, value->type());
    if (wider == nullptr) {
      return UsageError(TypeName(*common), " and ", TypeName(*value->type()),
                        " do not mix; add a CAST");
    }
    common = std::move(wider);
  }
  return common;
}

}  // namespace

std::string ZoneOf(const arrow::DataType& type) {
  return type.id() == Type::TIMESTAMP ? static_cast<const arrow::TimestampType&>(type).timezone()
                                      : "";
}

TypePtr CommonType(const TypePtr& a, const TypePtr& b) {
  if (a->Equals(*b) || b->id() == Type::NA) return a;
  if (a->id() == Type::NA) return b;
  if (IsNumber(*a) && IsNumber(*b)) return CommonNumber(a, b);
  const TimeUnit::type unit = std::max(UnitOf(*a), UnitOf(*b));
  if (IsPointInTime(*a) && IsPointInTime(*b)) {
    return arrow::timestamp(unit, ZoneOf(*a).empty() ? ZoneOf(*b) : ZoneOf(*a));
  }
  if (arrow::is_time(a->id()) && arrow::is_time(b->id())) return UnitOf(*a) == unit ? a : b;
  if (a->id() == Type::DURATION && b->id() == Type::DURATION) return arrow::duration(unit);
  const auto is_bytes = [](const TypePtr& type) {
    return IsBytes(*type) || type->id() == Type::FIXED_SIZE_BINARY;
  };
  return is_bytes(a) && is_bytes(b) ? arrow::binary() : nullptr;
}

Status Unify(Args& values) {
  // Quoted text and decimal literals take their type from what stands beside them.
  TANDEM_ASSIGN_OR_RETURN(const TypePtr firm, CommonTypeOf(values, [](const BoundPtr& value) {
                            return !IsText(value) && !IsFlexible(value) &&
                                   value->type()->id() != Type::INTERVAL_MONTH_DAY_NANO;
                          }));
  for (BoundPtr& value : values) {
    if (IsText(value) && firm->id() != Type::NA && CommonType(firm, value->type()) == nullptr) {
      TANDEM_ASSIGN_OR_RETURN(value, ReadAs(value, firm));
    } else if (IsFlexible(value) && !IsDecimal(*firm)) {
      TANDEM_ASSIGN_OR_RETURN(value, Settle(value));
    } else if (firm->id() == Type::DURATION && value->constant() != nullptr &&
               value->type()->id() == Type::INTERVAL_MONTH_DAY_NANO) {
      if (BoundPtr duration = AsDuration(*value->constant())) value = std::move(duration);
    }
  }
  TANDEM_ASSIGN_OR_RETURN(TypePtr target,
                          CommonTypeOf(values, [](const BoundPtr&) { return true; }));
  TANDEM_ASSIGN_OR_RETURN(const TypePtr of_columns, CommonTypeOf(values, [](const BoundPtr& value) {
                            return value->constant() == nullptr;
                          }));
  const auto fits = [&](const BoundPtr& value) {
    return value->constant() == nullptr || ConvertExactly(value, of_columns) != nullptr;
  };
  if (of_columns->id() != Type::NA && std::ranges::all_of(values, fits)) target = of_columns;
  return CastAll(values, target);
}

StatusOr<BoundPtr> Settle(BoundPtr value) {
  if (!IsFlexible(value)) return value;
  double nearest = 0;  // By way of the digits, which rounds correctly.
  if (!absl::SimpleAtod(value->constant()->scalar()->ToString(), &nearest))
    return MakeNull(arrow::float64());
  return MakeConstant(std::make_shared<arrow::DoubleScalar>(nearest));
}

StatusOr<BoundPtr> AsPredicate(BoundPtr value) {
  if (value->type()->id() != Type::BOOL && value->type()->id() != Type::NA) {
    return UsageError("a condition must be BOOLEAN, not ", TypeName(*value->type()));
  }
  return MakeCast(std::move(value), arrow::boolean());
}

StatusOr<std::int64_t> ConstantInteger(const BoundPtr& value) {
  const BoundPtr integer =
      value->constant() == nullptr ? nullptr : ConvertExactly(value, arrow::int64());
  if (integer == nullptr || integer->constant()->is_null())
    return UsageError("expected a constant integer");
  return *integer->constant()->value()->GetValues<std::int64_t>(1);
}

StatusOr<std::string> ConstantText(const BoundPtr& value) {
  if (!IsText(value) || value->constant()->is_null())
    return UsageError("expected a constant in quotes");
  return std::string(Strings(*value->constant()->value())[0]);
}

}  // namespace tandem::acero_lite
