// SQL's functions of numbers.

#include <algorithm>
#include <random>

#include "arrow/compute/api_scalar.h"

#include "tandem/acero_lite/expr/function_table.h"
#include "tandem/acero_lite/expr/type_names.h"

namespace tandem::acero_lite {
namespace {

namespace cp = arrow::compute;

Function OnDoubles(const char* name, std::size_t arity) {
  return {arity, arity, [=](Args args) -> Bound {
            for (const BoundPtr& arg : args) {
              if (!IsNumber(*arg->type()) && arg->constant() == nullptr)
                return UsageError("it takes numbers, not ", TypeName(*arg->type()));
            }
            TANDEM_RETURN_IF_ERROR(CastAll(args, arrow::float64()));
            return MakeKernelCall(name, std::move(args));
          }};
}

// Gives a decimal one more digit, which rounding up may need.
TypePtr WithCarry(const TypePtr& type) {
  return IsDecimal(*type)
             ? arrow::decimal128(std::min(DigitsOf(*type) + 1, kMaxDecimalDigits), ScaleOf(*type))
             : type;
}

// Integers are already whole, and need no trip through a double.
Function ToWhole(const char* name) {
  return {1, 1, [=](Args args) -> Bound {
            const TypePtr type = args[0]->type();
            if (arrow::is_integer(type->id())) return args[0];
            if (args[0]->constant() == nullptr)
              TANDEM_RETURN_IF_ERROR(CastAll(args, WithCarry(type)));
            return MakeKernelCall(name, std::move(args));
          }};
}

Bound Round(Args args) {
  TANDEM_ASSIGN_OR_RETURN(const std::int64_t digits,
                          args.size() == 2 ? ConstantInteger(args[1]) : 0);
  TANDEM_ASSIGN_OR_RETURN(BoundPtr value, Settle(args[0]));
  const TypePtr type = value->type();
  if (digits >= 0 && !IsFloating(*type) && IsNumber(*type) &&
      DigitsOf(*type) <= kMaxDecimalDigits) {
    if (digits >= ScaleOf(*type)) return value;
    return MakeCast(value, arrow::decimal128(DigitsOf(*type), static_cast<int>(digits)));
  }
  TANDEM_ASSIGN_OR_RETURN(value, MakeCast(value, WithCarry(type)));
  return MakeKernelCall(
      "round", {value},
      std::make_shared<cp::RoundOptions>(digits, cp::RoundMode::HALF_TOWARDS_INFINITY));
}

Bound Negate(Args args) {
  if (IsFloating(*args[0]->type()) || !IsNumber(*args[0]->type()))
    return MakeKernelCall("negate_checked", std::move(args));
  return MakeArithmetic(Arithmetic::kSubtract, MakeInteger(0), args[0]);
}

Bound Random(const Args& /*args*/) {
  const auto draw = [](const std::vector<ArrayPtr>&, const Rows& rows) -> StatusOr<ArrayPtr> {
    thread_local std::mt19937_64 generator(std::random_device{}());
    PodVector<double> values(rows.pool, rows.size());
    for (double& value : values) value = std::uniform_real_distribution<>()(generator);
    return MakeFlat(arrow::float64(), std::move(values));
  };
  return MakeArrayCall(arrow::float64(), {}, {.varies = true}, draw);
}

}  // namespace

FunctionTable NumberFunctions() {
  return {
      {"negate", {1, 1, Negate}},
      {"round", {1, 2, Round}},
      {"floor", ToWhole("floor")},
      {"ceil", ToWhole("ceil")},
      {"trunc", ToWhole("trunc")},
      {"sqrt", OnDoubles("sqrt_checked", 1)},
      {"exp", OnDoubles("exp", 1)},
      {"ln", OnDoubles("ln_checked", 1)},
      {"log10", OnDoubles("log10_checked", 1)},
      {"log2", OnDoubles("log2_checked", 1)},
      {"power", OnDoubles("power", 2)},
      {"isnan", Kernel("is_nan")},
      {"isinf", Kernel("is_inf")},
      {"isfinite", Kernel("is_finite")},
      {"random", {0, 0, Random}},
  };
}

}  // namespace tandem::acero_lite
