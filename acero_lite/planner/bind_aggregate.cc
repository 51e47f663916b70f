// AGGREGATE and DISTINCT.
//
// An aggregate of distinct values takes two groupings: the first has the values among its keys, and
// the second aggregates what that leaves. With several such arguments, or ordinary aggregates too,
// each row is copied once for each, with a tag that says which. So they spill like any other.

#include <algorithm>

#include "tandem/acero_lite/expr/binder.h"
#include "tandem/acero_lite/planner/grouping.h"
#include "tandem/acero_lite/planner/stage_binders.h"

namespace tandem::acero_lite {
namespace {

// Where duplicates cannot change the result, DISTINCT is ignored.
bool CountsDistinct(const Expr& call) {
  const std::string& name = call->function;
  return call->distinct &&
         (name == "count" || name == "sum" || name == "avg" || name == "mean" ||
          name.starts_with("var") || name.starts_with("stddev") || name.starts_with("approx"));
}

void FindAggregates(const Expr& expr, std::vector<Expr>& calls) {
  if (IsAggregateFunction(expr->function)) return calls.push_back(expr);
  for (const Expr& arg : expr->args) FindAggregates(arg, calls);
}

class AggregateBinder {
 public:
  AggregateBinder(PlanBuilder& builder, Relation input)
      : builder_(builder), input_(std::move(input)), first_(builder), second_(builder) {}

  StatusOr<Relation> Run(const stages::Aggregate& stage) {
    Scope scope;
    for (const NamedExpr& key : stage.keys) {
      TANDEM_ASSIGN_OR_RETURN(const BoundItem bound, BindKey(builder_, key, input_.scope));
      keys_.emplace_back(bound.computed.id, key.expr.ToString());
      first_.AddKey(bound.computed.id, {bound.computed.expr});
      second_.AddKey(bound.computed.id, {bound.named.Ref()});
      scope.push_back(bound.named);
    }
    TANDEM_RETURN_IF_ERROR(PlanDistinctValues(stage.values));
    std::vector<Computed> results;
    for (const NamedExpr& value : stage.values) {
      TANDEM_ASSIGN_OR_RETURN(
          BoundPtr bound,
          Bind(value.expr, input_.scope, [this](const Expr& expr) { return BindPart(expr); }));
      const std::string name = value.name.empty() ? value.expr.ToString() : value.name;
      const Computed& result = results.emplace_back(builder_.Compute(name, std::move(bound)));
      scope.push_back({result.id, arrow::field(name, result.expr->type())});
    }
    Step step = std::move(first_).Finish(std::move(input_.step));
    if (!distinct_.empty()) step = std::move(second_).Finish(std::move(step));
    return Relation{builder_.Extended(std::move(step), std::move(results)), std::move(scope)};
  }

 private:
  Status PlanDistinctValues(const std::vector<NamedExpr>& values) {
    std::vector<Expr> calls;
    for (const NamedExpr& value : values) {
      if (value.expr->depth <= kMaxExprDepth) FindAggregates(value.expr, calls);
    }
    std::vector<Argument> arguments;
    for (const Expr& call : calls) {
      if (!CountsDistinct(call) || call->args.empty()) continue;
      const std::string text = call->args[0].ToString();
      if (std::ranges::count(arguments, text, &Argument::text) > 0) continue;
      TANDEM_ASSIGN_OR_RETURN(BoundPtr bound, Bind(call->args[0], input_.scope));
      TANDEM_RETURN_IF_ERROR(CheckIsKey(call->args[0], *bound->type()));
      arguments.push_back({std::move(bound), text});
    }
    // The last copy of each row is for the ordinary aggregates, if there are any.
    const std::size_t copies =
        arguments.size() + (std::ranges::all_of(calls, CountsDistinct) ? 0 : 1);
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      TANDEM_ASSIGN_OR_RETURN(const BoundPtr null, MakeNull(arguments[i].expr->type()));
      Args variants(copies, null);
      variants[i] = arguments[i].expr;
      const ColumnId id = builder_.NewColumn(arguments[i].text, null->type());
      first_.AddKey(id, std::move(variants));
      distinct_.push_back({builder_.Ref(id), arguments[i].text});
    }
    if (arguments.empty() || copies == arguments.size()) return absl::OkStatus();
    Args tags(copies, MakeInteger(0));
    tags.back() = MakeInteger(1);
    const ColumnId tag = builder_.NewColumn("copy", arrow::int64());
    first_.AddKey(tag, std::move(tags));
    TANDEM_ASSIGN_OR_RETURN(is_ordinary_copy_,
                            MakeComparison(Comparison::kEqual, builder_.Ref(tag), MakeInteger(1)));
    return absl::OkStatus();
  }

  // Binds the aggregates and keys within a result, and leaves the rest to the binder.
  StatusOr<BoundPtr> BindPart(const Expr& expr) {
    if (IsAggregateFunction(expr->function)) {
      std::vector<Argument> args;
      for (const Expr& arg : expr->args) {
        TANDEM_ASSIGN_OR_RETURN(BoundPtr bound, Bind(arg, input_.scope));
        args.push_back({std::move(bound), arg.ToString()});
      }
      StatusOr<BoundPtr> result = Lower(expr, std::move(args));
      if (!result.ok())
        return Locate(Annotate(result.status(), absl::StrCat("in '", expr->function, "'")), expr);
      return result;
    }
    if (expr->kind == Expr::Kind::kLiteral) return nullptr;
    const std::optional<int> column = NamedIndex(expr, input_.scope);
    for (const auto& [id, text] : keys_) {
      if (column ? input_.scope[*column].id == id : expr.ToString() == text)
        return builder_.Ref(id);
    }
    if (expr->kind != Expr::Kind::kColumn) return nullptr;
    TANDEM_RETURN_IF_ERROR(Bind(expr, input_.scope));
    return expr->position.Error(
        absl::StrCat("'", expr.ToString(), "' must be inside an aggregate, or in GROUP BY"));
  }

  StatusOr<BoundPtr> Lower(const Expr& call, std::vector<Argument> args) {
    if (CountsDistinct(call)) {
      if (args.empty()) return UsageError("DISTINCT needs a value");
      args[0] = *std::ranges::find(distinct_, args[0].text, &Argument::text);
      return second_.AddAggregate(call->function, args);
    }
    TANDEM_ASSIGN_OR_RETURN(BoundPtr result, first_.AddAggregate(call->function, args));
    if (distinct_.empty()) return result;
    TANDEM_ASSIGN_OR_RETURN(result, MakeCase({is_ordinary_copy_, result}));
    TANDEM_ASSIGN_OR_RETURN(result,
                            second_.AddAggregate("any_value", {{result, "#" + call.ToString()}}));
    return call->function == "count" ? MakeCoalesce({result, MakeInteger(0)}) : result;
  }

  PlanBuilder& builder_;
  Relation input_;
  GroupingPlan first_;
  GroupingPlan second_;
  std::vector<std::pair<ColumnId, std::string>> keys_;
  std::vector<Argument> distinct_;  // Over the first grouping's output.
  BoundPtr is_ordinary_copy_;
};

}  // namespace

StatusOr<Relation> BindStage(PlanBuilder& builder, Relation input, const stages::Aggregate& stage) {
  if (stage.keys.empty() && stage.values.empty()) return UsageError("it needs a value or a key");
  return AggregateBinder(builder, std::move(input)).Run(stage);
}

StatusOr<Relation> BindStage(PlanBuilder& builder, Relation input, const stages::Distinct& stage) {
  Scope scope = input.scope;
  std::erase_if(scope, std::not_fn(&NamedColumn::shown));
  GroupingPlan grouping(builder);
  if (stage.keys.empty()) {
    for (const NamedColumn& column : scope) {
      TANDEM_RETURN_IF_ERROR(
          Annotate(CheckIsKey(Col(column.name()), *column.Ref()->type()), column.name()));
      grouping.AddKey(column.id, {column.Ref()});
    }
    return Relation{std::move(grouping).Finish(std::move(input.step)), std::move(scope)};
  }
  for (const Expr& key : stage.keys) {
    TANDEM_ASSIGN_OR_RETURN(const BoundItem bound, BindKey(builder, key, input.scope));
    grouping.AddKey(builder.NewColumn(bound.named.name(), bound.computed.expr->type()),
                    {bound.computed.expr});
  }
  std::vector<Argument> args;
  std::vector<KeyOrder> order;
  for (const OrderKey& key : stage.order) {
    TANDEM_ASSIGN_OR_RETURN(const BoundItem bound, BindKey(builder, key.expr, input.scope));
    args.push_back({bound.computed.expr, absl::StrCat("#", bound.computed.id)});
    order.push_back({key.descending, key.nulls_first});
  }
  for (const NamedColumn& column : scope)
    args.push_back({column.Ref(), absl::StrCat("#", column.id)});
  const Args row = grouping.AddBestRow(std::move(args), std::move(order), /*break_ties=*/true);
  for (std::size_t i = 0; i < scope.size(); ++i)
    scope[i].id = row[stage.order.size() + i]->columns()[0];
  return Relation{std::move(grouping).Finish(std::move(input.step)), std::move(scope)};
}

}  // namespace tandem::acero_lite
