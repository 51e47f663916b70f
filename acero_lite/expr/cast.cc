// Chooses the conversions that lead from one type to another.

#include "arrow/compute/cast.h"

#include "arrow/compute/api_scalar.h"
#include "arrow/scalar.h"

#include "tandem/acero_lite/data/gather.h"
#include "tandem/acero_lite/expr/conversions.h"
#include "tandem/acero_lite/expr/operators.h"
#include "tandem/acero_lite/expr/type_names.h"

namespace tandem::acero_lite {
namespace {

namespace cp = arrow::compute;
using arrow::Type;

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

class Caster {
 public:
  explicit Caster(Misfit misfit) : misfit_(misfit) {}

  StatusOr<BoundPtr> Cast(BoundPtr value, const TypePtr& type) const {
    const TypePtr from = value->type();
    const Constant* constant = value->constant();
    if (constant != nullptr && constant->flexible()) {
      if (type->id() == Type::DOUBLE) return Settle(value);
      value = std::make_shared<Constant>(constant->value());
    }
    if (from->Equals(*type)) return value;
    if (from->id() == Type::NA) return MakeNull(type);
    if (IsNumber(*from) && IsNumber(*type)) return Number(std::move(value), type);
    if (!cp::CanCast(*from, *type) && !(from->id() == Type::STRING && arrow::is_time(type->id())))
      return UsageError("cannot cast ", TypeName(*from), " to ", TypeName(*type));
    if (from->id() == Type::STRING && !IsBytes(*type)) return Text(std::move(value), type);
    if (IsPointInTime(*from) && type->id() == Type::TIMESTAMP &&
        ZoneOf(*from).empty() != ZoneOf(*type).empty()) {
      if (from->id() != Type::TIMESTAMP) {
        // A day starts at its first moment, even where clocks skip midnight or show it twice.
        TANDEM_ASSIGN_OR_RETURN(value, Cast(value, arrow::timestamp(arrow::TimeUnit::MICRO)));
        TANDEM_ASSIGN_OR_RETURN(value,
                                MakeZonedTime(value, ZoneOf(*type), ClockChange::kFirstMoment));
        return Cast(std::move(value), type);
      }
      TANDEM_ASSIGN_OR_RETURN(value, ZoneOf(*type).empty() ? MakeLocalTime(value)
                                                           : MakeZonedTime(value, ZoneOf(*type)));
    }
    return Apply(CastWithArrow, std::move(value), type);
  }

 private:
  BoundPtr Apply(Conversion convert, BoundPtr value, const TypePtr& type) const {
    const BoundExpr::Traits traits{.may_fail = !AlwaysFits(*value->type(), *type)};
    return MakeArrayCall(
        type, {std::move(value)}, traits,
        [=, misfit = misfit_](const std::vector<ArrayPtr>& args, const Rows& rows) {
          return convert(args[0], {type, misfit, rows.pool});
        });
  }

  // Converts to `step` first.
  StatusOr<BoundPtr> CastBy(const TypePtr& step, BoundPtr value, const TypePtr& type) const {
    TANDEM_ASSIGN_OR_RETURN(value, Cast(std::move(value), step));
    return Cast(std::move(value), type);
  }

  StatusOr<BoundPtr> Number(BoundPtr value, const TypePtr& type) const {
    const TypePtr from = value->type();
    const auto is_exact = [](const TypePtr& each) {
      return arrow::is_integer(each->id()) || IsDecimal(*each);
    };
    if (from->id() == Type::FLOAT && type->id() != Type::DOUBLE)
      return CastBy(arrow::float64(), value, type);
    if (from->id() == Type::DOUBLE && type->id() == Type::FLOAT)
      return Apply(DoubleToFloat, value, type);
    if (from->id() == Type::DOUBLE && is_exact(type)) return Apply(DoubleToExact, value, type);
    if (IsDecimal(*from) && type->id() == Type::DOUBLE) return Apply(DecimalToDouble, value, type);
    if (IsDecimal(*from) && type->id() == Type::FLOAT) return CastBy(arrow::float64(), value, type);
    return Apply(is_exact(from) && is_exact(type) ? ExactToExact : CastWithArrow, value, type);
  }

  // A timestamp's text parses only if it has an offset exactly when the type has a zone. Here a
  // zone applies to text without one.
  StatusOr<BoundPtr> TextToZoned(const BoundPtr& text, const TypePtr& type) const {
    const auto unit = static_cast<const arrow::TimestampType&>(*type).unit();
    TANDEM_ASSIGN_OR_RETURN(const BoundPtr local, CastBy(arrow::timestamp(unit), text, type));
    const BoundPtr absolute = Caster(Misfit::kNull).Apply(ParseText, text, type);
    if (const auto* known = absolute->constant())  // So that the result is a constant too.
      return known->is_null() ? local : absolute;
    return MakeCoalesce({absolute, local});
  }

  StatusOr<BoundPtr> Text(BoundPtr text, const TypePtr& type) const {
    if (!ZoneOf(*type).empty()) return TextToZoned(text, type);
    if (IsParsable(*type)) return Apply(ParseText, text, type);
    if (type->id() == Type::FLOAT) return CastBy(arrow::float64(), text, type);
    TANDEM_ASSIGN_OR_RETURN(text, MakeKernelCall("ascii_trim_whitespace", {text}, nullptr, {}));
    if (!arrow::is_time(type->id())) return Apply(CastWithArrow, text, type);
    // Arrow reads a time of day only as part of a timestamp.
    TANDEM_ASSIGN_OR_RETURN(const BoundPtr day,
                            MakeConstant(std::make_shared<arrow::StringScalar>("1970-01-01 ")));
    TANDEM_ASSIGN_OR_RETURN(text, MakeFunctionCall("||", {day, text}));
    return CastBy(arrow::timestamp(arrow::TimeUnit::NANO), text, type);
  }

  Misfit misfit_;
};

// Arrow's kernels fail as a whole, so this splits the rows until each part either converts or is a
// single row that does not.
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
  return Caster(Misfit::kError).Cast(std::move(value), type);
}

Status CastAll(Args& values, const TypePtr& type) {
  for (BoundPtr& value : values) {
    TANDEM_ASSIGN_OR_RETURN(value, MakeCast(value, type));
  }
  return absl::OkStatus();
}

StatusOr<BoundPtr> MakeTryCast(BoundPtr value, const TypePtr& type) {
  TANDEM_ASSIGN_OR_RETURN(const BoundPtr cast,
                          Caster(Misfit::kNull).Cast(MakeColumnRef(0, value->type()), type));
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
