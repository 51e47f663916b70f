#include "tandem/acero_lite/expr/binder.h"

#include <algorithm>
#include <array>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"

#include "tandem/acero_lite/expr/operators.h"

namespace tandem::acero_lite {
namespace {

// BETWEEN and its like use an operand twice, so nesting them doubles the work at each level.
constexpr std::int64_t kMaxTreeSize = 1'000'000;

constexpr std::array<std::string_view, 21> kAggregates = {
    "sum",          "count",    "avg",         "mean",       "min",
    "max",          "first",    "last",        "any",        "all",
    "bool_or",      "bool_and", "any_value",   "variance",   "var_samp",
    "var_pop",      "stddev",   "stddev_samp", "stddev_pop", "approx_quantile",
    "approx_median"};

bool StartsWithQualifier(const std::vector<std::string>& path, const Scope& scope) {
  return path.size() > 1 && std::ranges::any_of(scope, [&](const NamedColumn& column) {
           return absl::EqualsIgnoreCase(column.qualifier, path[0]);
         });
}

StatusOr<BoundPtr> BindColumn(const std::vector<std::string>& path, const Scope& scope) {
  const bool qualified = StartsWithQualifier(path, scope);
  TANDEM_ASSIGN_OR_RETURN(const int index,
                          FindColumn(scope, qualified ? path[0] : "", path[qualified ? 1 : 0]));
  BoundPtr bound = scope[index].Ref();
  for (const std::string& field : std::span(path).subspan(qualified ? 2 : 1)) {
    TANDEM_ASSIGN_OR_RETURN(bound, MakeFieldAccess(bound, field));
  }
  return bound;
}

StatusOr<BoundPtr> BindCall(const Expr& call, Args args) {
  if (call->type == nullptr) return MakeFunctionCall(call->function, std::move(args));
  const TypePtr type = WorkingType(call->type);
  if (call->function == "try_cast") return MakeTryCast(args[0], type);
  TANDEM_ASSIGN_OR_RETURN(BoundPtr cast, MakeCast(args[0], type));
  // Such as DATE '2026-13-01', which is wrong whatever the data.
  if (call->args[0]->kind == Expr::Kind::kLiteral && IsPointInTime(*type))
    TANDEM_RETURN_IF_ERROR(EvaluateConstant(*cast));
  return cast;
}

Status CheckCallable(const Expr& call) {
  const std::string& name = call->function;
  if (IsAggregateFunction(name))
    return UsageError("the aggregate '", name,
                      "' belongs in an AGGREGATE stage, outside any other aggregate");
  if (call->type == nullptr && !IsScalarFunction(name)) {
    std::vector<std::string> names = ScalarFunctionNames();
    names.insert(names.begin(), kAggregates.begin(), kAggregates.end());
    return FindName("function", name, names).status();
  }
  return call->distinct ? UsageError("DISTINCT applies only to aggregates") : absl::OkStatus();
}

StatusOr<BoundPtr> BindTree(const Expr& expr, const Scope& scope, const BindHook& hook) {
  if (hook != nullptr) {
    TANDEM_ASSIGN_OR_RETURN(BoundPtr hooked, hook(expr));
    if (hooked != nullptr) return hooked;
  }
  StatusOr<BoundPtr> bound;
  if (expr->kind == Expr::Kind::kLiteral) {
    bound = MakeConstant(expr->value, expr->flexible);
  } else if (expr->kind == Expr::Kind::kColumn) {
    bound = BindColumn(expr->path, scope);
  } else {
    TANDEM_RETURN_IF_ERROR(Locate(CheckCallable(expr), expr));
    Args args;
    for (const Expr& arg : expr->args) {
      TANDEM_ASSIGN_OR_RETURN(args.emplace_back(), BindTree(arg, scope, hook));
    }
    bound = BindCall(expr, std::move(args));
    if (bound.ok() && (*bound)->tree_size() > kMaxTreeSize)
      bound = UsageError("the expression is too large");
    if (!bound.ok()) bound = Annotate(bound.status(), absl::StrCat("in '", expr->function, "'"));
  }
  if (!bound.ok()) return Locate(bound.status(), expr);
  return bound;
}

}  // namespace

Status Locate(const Status& status, const Expr& expr) {
  return status.ok() ? status : expr->position.Error(status.message());
}

StatusOr<BoundPtr> Bind(const Expr& expr, const Scope& scope, const BindHook& hook) {
  if (expr->depth > kMaxExprDepth)
    return expr->position.Error(
        absl::StrCat("the expression nests more than ", kMaxExprDepth, " deep"));
  TANDEM_ASSIGN_OR_RETURN(BoundPtr bound, BindTree(expr, scope, hook));
  return Settle(std::move(bound));
}

StatusOr<BoundPtr> BindPredicate(const Expr& expr, const Scope& scope) {
  TANDEM_ASSIGN_OR_RETURN(BoundPtr bound, Bind(expr, scope));
  StatusOr<BoundPtr> predicate = AsPredicate(std::move(bound));
  if (!predicate.ok()) return Locate(predicate.status(), expr);
  return predicate;
}

std::optional<int> NamedIndex(const Expr& expr, const Scope& scope) {
  const std::vector<std::string>& path = expr->path;
  const bool qualified = StartsWithQualifier(path, scope);
  if (path.size() != (qualified ? 2 : 1)) return std::nullopt;
  const StatusOr<int> index = FindColumn(scope, qualified ? path[0] : "", path.back());
  return index.ok() ? std::optional(*index) : std::nullopt;
}

bool IsAggregateFunction(std::string_view name) {
  return std::ranges::find(kAggregates, name) != kAggregates.end();
}

}  // namespace tandem::acero_lite
