// Integers are computed in 64 bits and decimals in 128, both exactly; floats as doubles.

#include <algorithm>
#include <array>
#include <cmath>

#include "absl/strings/numbers.h"

#include "tandem/acero_lite/expr/expr.h"
#include "tandem/acero_lite/expr/operands.h"
#include "tandem/acero_lite/expr/operators.h"
#include "tandem/acero_lite/expr/type_names.h"

namespace tandem::acero_lite {
namespace {

using arrow::Type;

constexpr std::array kSymbols = {"+", "-", "*", "/", "//", "%"};

// `Apply(a, b, out)` stores a result, and returns whether there was none to store.
template <class T, class Apply>
class BinaryArithmetic final : public BoundExpr {
 public:
  BinaryArithmetic(TypePtr type, Args args, Arithmetic op, bool may_fail, Apply apply)
      : BoundExpr(std::move(type), std::move(args), {.may_fail = may_fail}),
        op_(op),
        apply_(apply) {}

 private:
  StatusOr<Column> Compute(const Rows& rows) const override {
    TANDEM_ASSIGN_OR_RETURN(const Operands operands, Operands::Evaluate(*this, rows));
    return operands.Visit<T>(
        [&](auto a, auto b) { return Run(a, b, operands.ResultValidity(rows), rows); });
  }

  template <class A, class B>
  StatusOr<Column> Run(A a, B b, BufferPtr validity, const Rows& rows) const {
    PodVector<T> values(rows.pool, rows.size());
    T* const out = values.data();
    const Apply apply = apply_;
    bool failed = false;
    for (std::int64_t i = 0, count = rows.size(); i < count; ++i)
      failed |= apply(a[i], b[i], out[i]);
    const ArrayPtr result = MakeFlat(type(), std::move(values), std::move(validity));
    const Validity valid(*result);
    for (std::int64_t i = 0; failed && i < rows.size();
         ++i) {  // What lies under a null is no error.
      T ignored;
      if (!valid[i] || !apply(a[i], b[i], ignored)) continue;
      if (op_ >= Arithmetic::kDivide && b[i] == 0) return absl::OutOfRangeError("division by zero");
      return absl::OutOfRangeError(absl::StrCat("overflow: the result of ",
                                                kSymbols[static_cast<int>(op_)],
                                                " does not fit in ", TypeName(*type())));
    }
    return Column(result);
  }

  Arithmetic op_;
  Apply apply_;
};

// Builds the node for operands that have been converted to T.
template <class T>
struct Builder {
  template <class Apply>
  BoundPtr Checked(Apply apply) const {
    return Fold(std::make_shared<BinaryArithmetic<T, Apply>>(type, args, op, true, apply));
  }

  template <class Fn>
  BoundPtr Unchecked(Fn fn) const {
    const auto apply = [fn](T a, T b, T& out) {
      out = fn(a, b);
      return false;
    };
    return Fold(
        std::make_shared<BinaryArithmetic<T, decltype(apply)>>(type, args, op, false, apply));
  }

  // For integers and decimals, whose results must lie within ±`max`, or the type's own range.
  BoundPtr Exact(std::optional<T> max) const {
    const auto within = [this, max](auto overflows) {
      if (!max) return Checked(overflows);
      return Checked([=, max = *max](T a, T b, T& out) {
        return overflows(a, b, out) || out > max || out < -max;
      });
    };
    switch (op) {
      case Arithmetic::kAdd:
        return within([](T a, T b, T& out) { return __builtin_add_overflow(a, b, &out); });
      case Arithmetic::kSubtract:
        return within([](T a, T b, T& out) { return __builtin_sub_overflow(a, b, &out); });
      case Arithmetic::kMultiply:
        return within([](T a, T b, T& out) { return __builtin_mul_overflow(a, b, &out); });
      case Arithmetic::kQuotient:
        return Checked([](T a, T b, T& out) {
          if (b == -1) return __builtin_sub_overflow(0, a, &out);
          out = b == 0 ? 0 : a / b;
          return b == 0;
        });
      default:
        return Checked([](T a, T b, T& out) {
          out = b == 0 || b == -1 ? 0 : a % b;
          return b == 0;
        });
    }
  }

  TypePtr type;
  Args args;
  Arithmetic op;
};

StatusOr<BoundPtr> OfDoubles(Arithmetic op, Args args, bool exact_operands) {
  TANDEM_RETURN_IF_ERROR(CastAll(args, arrow::float64()));
  const Builder<double> builder{arrow::float64(), std::move(args), op};
  switch (op) {
    case Arithmetic::kAdd:
      return builder.Unchecked(std::plus<>());
    case Arithmetic::kSubtract:
      return builder.Unchecked(std::minus<>());
    case Arithmetic::kMultiply:
      return builder.Unchecked(std::multiplies<>());
    case Arithmetic::kQuotient:
      return builder.Unchecked([](double a, double b) { return std::trunc(a / b); });
    case Arithmetic::kRemainder:
      return builder.Unchecked([](double a, double b) { return std::fmod(a, b); });
    default:
      if (!exact_operands) return builder.Unchecked(std::divides<>());
      return builder.Checked([](double a, double b, double& out) {
        out = a / b;
        return b == 0;
      });
  }
}

// The smallest decimal that holds an operand, so that a literal 1 does not count as 19 digits.
TypePtr DecimalFor(const BoundExpr& value) {
  int digits = std::min(DigitsOf(*value.type()), kMaxDecimalDigits);
  if (value.constant() != nullptr && value.type()->id() == Type::INT64) {
    digits = std::min(
        digits, static_cast<int>(
                    std::to_string(*value.constant()->value()->GetValues<std::int64_t>(1)).size()));
  }
  return arrow::decimal128(digits, ScaleOf(*value.type()));
}

StatusOr<BoundPtr> OfDecimals(Arithmetic op, Args args) {
  std::array types = {DecimalFor(*args[0]), DecimalFor(*args[1])};
  int digits = DigitsOf(*types[0]) + DigitsOf(*types[1]);
  int scale = ScaleOf(*types[0]) + ScaleOf(*types[1]);
  if (op != Arithmetic::kMultiply) {
    types[0] = types[1] = CommonType(types[0], types[1]);
    digits = types[0] == nullptr ? 0 : DigitsOf(*types[0]) + 1;
    scale = types[0] == nullptr || op == Arithmetic::kQuotient ? 0 : ScaleOf(*types[0]);
  }
  if (types[0] == nullptr || scale > kMaxDecimalDigits) {
    return UsageError("the result would have more than 38 digits after the point; add a CAST");
  }
  for (int i = 0; i < 2; ++i) {
    // More digits at the same scale are the same bytes.
    if (IsDecimal(*args[i]->type()) && ScaleOf(*args[i]->type()) == ScaleOf(*types[i])) continue;
    TANDEM_ASSIGN_OR_RETURN(args[i], MakeCast(args[i], types[i]));
  }
  const Builder<Int128> builder{arrow::decimal128(std::min(digits, kMaxDecimalDigits), scale),
                                std::move(args), op};
  if (digits > kMaxDecimalDigits || op > Arithmetic::kMultiply)
    return builder.Exact(PowerOfTen(kMaxDecimalDigits) - 1);
  // No real value can overflow. Whatever lies under a null may, so the arithmetic wraps.
  __extension__ using Wrapping = unsigned __int128;
  if (op == Arithmetic::kAdd)
    return builder.Unchecked([](Wrapping a, Wrapping b) { return static_cast<Int128>(a + b); });
  if (op == Arithmetic::kSubtract)
    return builder.Unchecked([](Wrapping a, Wrapping b) { return static_cast<Int128>(a - b); });
  return builder.Unchecked([](Wrapping a, Wrapping b) { return static_cast<Int128>(a * b); });
}

// Lets a parameter, which is text, stand for a number, and a bare NULL for an integer.
StatusOr<BoundPtr> AsOperand(BoundPtr value) {
  if (value->type()->id() == Type::NA) return MakeNull(arrow::int64());
  const StatusOr<std::string> text = ConstantText(value);
  if (double ignored = 0; !text.ok() || !absl::SimpleAtod(*text, &ignored)) return value;
  const Expr number = Expr::Number(*text);
  return MakeConstant(number->value, number->flexible);
}

StatusOr<BoundPtr> OfNumbers(Arithmetic op, Args args) {
  const auto any = [&](auto test) { return std::ranges::any_of(args, test); };
  const auto is_flexible = [](const BoundPtr& arg) {
    return arg->constant() != nullptr && arg->constant()->flexible();
  };
  const auto is_decimal = [](const BoundPtr& arg) { return arrow::is_decimal(arg->type()->id()); };
  const bool firm_decimal =
      any([&](const BoundPtr& arg) { return is_decimal(arg) && !is_flexible(arg); });
  const bool floating = any([](const BoundPtr& arg) { return IsFloating(*arg->type()); });
  if (any(is_flexible) && !firm_decimal && !floating) {
    // Literals combine exactly, so that 0.06 - 0.01 is still 0.05 when it meets a column.
    if (std::ranges::all_of(args, &BoundExpr::constant) && op < Arithmetic::kDivide) {
      const StatusOr<BoundPtr> exact = OfDecimals(op, args);
      if (exact.ok() && (*exact)->constant() != nullptr) {
        return std::make_shared<Constant>((*exact)->constant()->value(), /*flexible=*/true);
      }
    }
    return OfDoubles(op, std::move(args), /*exact_operands=*/false);
  }
  if (floating || op == Arithmetic::kDivide) return OfDoubles(op, std::move(args), !floating);
  if (any(is_decimal) ||
      any([](const BoundPtr& arg) { return arg->type()->id() == Type::UINT64; })) {
    return OfDecimals(op, std::move(args));
  }
  TANDEM_RETURN_IF_ERROR(CastAll(args, arrow::int64()));
  return Builder<std::int64_t>{arrow::int64(), std::move(args), op}.Exact(std::nullopt);
}

}  // namespace

StatusOr<BoundPtr> MakeArithmetic(Arithmetic op, BoundPtr left, BoundPtr right) {
  TANDEM_ASSIGN_OR_RETURN(left, AsOperand(std::move(left)));
  TANDEM_ASSIGN_OR_RETURN(right, AsOperand(std::move(right)));
  if (!IsNumber(*left->type()) || !IsNumber(*right->type())) {
    return MakeTemporalArithmetic(op, std::move(left), std::move(right));
  }
  return OfNumbers(op, {std::move(left), std::move(right)});
}

}  // namespace tandem::acero_lite
