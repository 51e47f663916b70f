// Resolves an expression's names and types. Errors point at their place in the text.
#pragma once

#include <functional>

#include "tandem/acero_lite/expr/bound_expr.h"
#include "tandem/acero_lite/expr/expr.h"
#include "tandem/acero_lite/expr/scope.h"

namespace tandem::acero_lite {

// Sees each subexpression first, and binds it or returns null to pass.
using BindHook = std::function<StatusOr<BoundPtr>(const Expr&)>;

StatusOr<BoundPtr> Bind(const Expr& expr, const Scope& scope, const BindHook& hook = nullptr);
StatusOr<BoundPtr> BindPredicate(const Expr& expr, const Scope& scope);

// The index in `scope` of the column that `expr` names, if it is no more than a name.
std::optional<int> NamedIndex(const Expr& expr, const Scope& scope);

bool IsAggregateFunction(std::string_view name);

// Adds the expression's position to an error. OK stays OK.
Status Locate(const Status& status, const Expr& expr);

}  // namespace tandem::acero_lite
