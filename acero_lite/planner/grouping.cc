#include "tandem/acero_lite/planner/grouping.h"

#include <cmath>

#include "absl/strings/str_join.h"

#include "tandem/acero_lite/expr/type_names.h"
#include "tandem/acero_lite/nodes/basic_nodes.h"
#include "tandem/acero_lite/nodes/breakers.h"

namespace tandem::acero_lite {
namespace {

using Kind = AggregateSpec::Kind;

StatusOr<Argument> Converted(const Argument& value, const TypePtr& type) {
  const arrow::DataType& from = *value.expr->type();
  if (!IsNumber(from) && from.id() != arrow::Type::NA && from.id() != arrow::Type::BOOL)
    return UsageError("it takes numbers, not ", TypeName(from));
  if (from.Equals(*type)) return value;
  TANDEM_ASSIGN_OR_RETURN(BoundPtr cast, MakeCast(value.expr, type));
  return Argument{std::move(cast), absl::StrCat("CAST(", value.text, " AS ", TypeName(*type), ")")};
}

// A DOUBLE for each row of `states`, or null where `compute` gives nothing.
template <class Compute>
BoundPtr PerGroup(Args states, Compute compute) {
  return MakeArrayCall(
      arrow::float64(), std::move(states), {},
      [compute](const std::vector<ArrayPtr>& args, const Rows& rows) -> StatusOr<ArrayPtr> {
        PodVector<double> values(rows.pool, rows.size());
        BufferPtr validity = MakeBitmap(rows.size(), rows.pool, [&](std::int64_t row) {
          const std::optional<double> value = compute(args, row);
          values[row] = value.value_or(0);
          return value.has_value();
        });
        return MakeFlat(arrow::float64(), std::move(values), std::move(validity));
      });
}

}  // namespace

void GroupingPlan::AddKey(ColumnId id, Args variants) {
  spec_.key_types.push_back(variants[0]->type());
  input_ids_.push_back(id);
  output_ids_.push_back(id);
  inputs_.push_back(std::move(variants));
}

Args GroupingPlan::AddState(Kind kind, const std::vector<Argument>& args,
                            std::vector<KeyOrder> order) {
  constexpr std::array kNames = {"count", "sum", "best", "moments", "quantiles"};
  AggregateSpec aggregate{.kind = kind, .order = std::move(order)};
  for (const Argument& arg : args) {
    const auto [entry, added] = input_of_.emplace(arg.text, inputs_.size());
    if (added) {
      input_ids_.push_back(builder_.Compute(arg.text, arg.expr).id);
      inputs_.push_back({arg.expr});
    }
    aggregate.inputs.push_back(entry->second);
    aggregate.input_types.push_back(arg.expr->type());
  }
  const std::string name =
      absl::StrCat(kNames[static_cast<int>(kind)], "(", args.empty() ? "*" : args.back().text, ")");
  std::string key = absl::StrCat(name, absl::StrJoin(aggregate.inputs, ","));
  for (const KeyOrder& each : aggregate.order)
    absl::StrAppend(&key, each.descending ? "d" : "a", each.nulls_first ? "f" : "l");
  Args& states = states_of_[key];
  if (states.empty()) {
    for (const TypePtr& type : aggregate.StateTypes())
      states.push_back(builder_.Ref(output_ids_.emplace_back(builder_.NewColumn(name, type))));
    spec_.aggregates.push_back(std::move(aggregate));
  }
  return states;
}

Args GroupingPlan::AddBestRow(std::vector<Argument> args, std::vector<KeyOrder> order,
                              bool break_ties, bool latest) {
  const auto place = static_cast<std::ptrdiff_t>(order.size());
  if (break_ties) {
    needs_order_ = true;
    args.insert(args.begin() + place, {MakeRowPosition(), "#position"});
    order.push_back({.descending = latest});
  }
  Args states = AddState(Kind::kBestRow, args, std::move(order));
  if (break_ties) states.erase(states.begin() + place);
  return states;
}

StatusOr<BoundPtr> GroupingPlan::AddCount(const Argument& value) {
  if (IsKeyType(*value.expr->type()) && value.expr->type()->id() != arrow::Type::NA)
    return AddState(Kind::kCount, {value})[0];
  // Some types keep their nulls elsewhere than in a bitmap.
  TANDEM_ASSIGN_OR_RETURN(BoundPtr present,
                          MakeKernelCall("true_unless_null", {value.expr}, nullptr, {}));
  return AddState(Kind::kCount, {{std::move(present), value.text + " IS NOT NULL"}})[0];
}

StatusOr<BoundPtr> GroupingPlan::AddRawSum(const Argument& value) {
  const TypePtr& type = value.expr->type();
  TypePtr added = IsFloating(*type) ? arrow::float64() : IsDecimal(*type) ? type : arrow::int64();
  if (type->id() == arrow::Type::UINT64 || type->id() == arrow::Type::DECIMAL256)
    added = CommonType(type, arrow::int8());
  if (added == nullptr) return UsageError("it takes at most 38 digits after the point");
  TANDEM_ASSIGN_OR_RETURN(const Argument converted, Converted(value, added));
  return AddState(Kind::kSum, {converted})[0];
}

StatusOr<BoundPtr> GroupingPlan::AddSpread(const std::string& function, const Argument& value) {
  TANDEM_ASSIGN_OR_RETURN(const Argument converted, Converted(value, arrow::float64()));
  const double lost = function.ends_with("_pop") ? 0 : 1;
  return PerGroup(AddState(Kind::kMoments, {converted}),
                  [lost, root = function.starts_with("stddev")](const std::vector<ArrayPtr>& state,
                                                                std::int64_t row) {
                    const double freedom = state[0]->GetValues<double>(1)[row] - lost;
                    const double variance = state[2]->GetValues<double>(1)[row] / freedom;
                    return freedom > 0 ? std::optional(root ? std::sqrt(variance) : variance)
                                       : std::nullopt;
                  });
}

StatusOr<BoundPtr> GroupingPlan::AddQuantile(const Argument& value, const BoundPtr& fraction) {
  double share = 0.5;
  if (fraction != nullptr) {
    TANDEM_ASSIGN_OR_RETURN(const BoundPtr given, MakeCast(fraction, arrow::float64()));
    share = given->constant() == nullptr || given->constant()->is_null()
                ? -1
                : *given->constant()->value()->GetValues<double>(1);
  }
  if (std::isnan(share) || share < 0 || share > 1)
    return UsageError("the quantile must be a constant from 0 to 1");
  TANDEM_ASSIGN_OR_RETURN(const Argument converted, Converted(value, arrow::float64()));
  return PerGroup(AddState(Kind::kQuantiles, {converted}),
                  [share](const std::vector<ArrayPtr>& state, std::int64_t row) {
                    return state[0]->IsNull(row)
                               ? std::nullopt
                               : std::optional(QuantileOfSketch(Strings(*state[0])[row], share));
                  });
}

StatusOr<BoundPtr> GroupingPlan::AddAggregate(const std::string& function,
                                              const std::vector<Argument>& args) {
  if (function == "count" && args.empty()) return AddState(Kind::kCount, {})[0];
  const std::size_t arity = function == "approx_quantile" ? 2 : 1;
  if (args.size() != arity) return UsageError("it takes ", arity, " argument(s)");
  const Argument& value = args[0];
  const TypePtr& type = value.expr->type();
  if (function == "count") return AddCount(value);
  if (function == "sum" || function == "avg" || function == "mean") {
    TANDEM_ASSIGN_OR_RETURN(BoundPtr sum, AddRawSum(value));
    if (function != "sum") {
      TANDEM_ASSIGN_OR_RETURN(BoundPtr count, AddCount(value));
      return MakeArithmetic(Arithmetic::kDivide, std::move(sum), std::move(count));
    }
    if (IsFloating(*type) || arrow::is_decimal(type->id())) return sum;
    return MakeCast(std::move(sum), type->id() == arrow::Type::UINT64 ? type : arrow::int64());
  }
  if (function == "first" || function == "last")
    return AddBestRow({value}, {}, /*break_ties=*/true, function == "last")[0];
  if (function == "any_value") {
    TANDEM_ASSIGN_OR_RETURN(BoundPtr is_null, MakeIsNull(value.expr));
    return AddBestRow({{std::move(is_null), value.text + " IS NULL"}, value}, {KeyOrder()},
                      /*break_ties=*/false)[1];
  }
  if (function.starts_with("var") || function.starts_with("stddev"))
    return AddSpread(function, value);
  if (function.starts_with("approx"))
    return AddQuantile(value, args.size() == 2 ? args[1].expr : nullptr);
  if (function != "min" && function != "max") TANDEM_RETURN_IF_ERROR(AsPredicate(value.expr));
  if (!IsKeyType(*type))
    return UsageError("values of type ", TypeName(*type), " cannot be compared");
  return AddBestRow(
      {value}, {{.descending = function == "max" || function == "any" || function == "bool_or"}},
      /*break_ties=*/false)[0];
}

Step GroupingPlan::Finish(Step input) && {
  constexpr double kGroupsPerRow = 0.2;  // A guess.
  const Estimate estimate{spec_.key_types.empty() ? 1 : input.estimate.rows * kGroupsPerRow,
                          input.estimate.kept};
  const ColumnSet columns(output_ids_.begin(), output_ids_.end());
  auto build = [plan = std::make_shared<GroupingPlan>(std::move(*this)),
                input = std::move(input)](const Demand& demand) -> StatusOr<Built> {
    PlanBuilder& builder = plan->builder_;
    const std::span<const ColumnId> keys =
        std::span(plan->output_ids_).first(plan->spec_.key_types.size());
    Demand below{.ordered = plan->needs_order_};
    std::vector<std::vector<BoundPtr>> variants(1);
    for (const Args& column : plan->inputs_)
      variants.resize(std::max(variants.size(), column.size()));
    for (std::size_t i = 0; i < variants.size(); ++i) {
      for (const Args& column : plan->inputs_)
        below.Need(*variants[i].emplace_back(column[i % column.size()]));
    }
    // What rules out whole groups can as well rule out their rows.
    ColumnSet plain_keys;
    std::ranges::copy_if(keys, std::inserter(plain_keys, plain_keys.end()),
                         [&](ColumnId id) { return input.columns.contains(id); });
    std::vector<Filter> above;
    for (const Filter& filter : demand.filters)
      (filter.can_move() && !plain_keys.empty() && filter.UsesOnly(plain_keys) ? below.filters
                                                                               : above)
          .push_back(filter);
    std::ranges::copy_if(demand.runtime_filters, std::back_inserter(below.runtime_filters),
                         [&](const RuntimeFilterPtr& filter) {
                           return plain_keys.contains(filter->column()->columns()[0]);
                         });

    TANDEM_ASSIGN_OR_RETURN(Built built, input.build(std::move(below)));
    if (built.layout.ids() != plan->input_ids_) {
      built.node = AddProjectNode(builder.plan(),
                                  builder.Traits("project", builder.NamesOf(plan->input_ids_),
                                                 {{built.node}}, plan->input_ids_),
                                  built.layout, std::move(variants));
    }
    const std::string detail =
        absl::StrCat(builder.NamesOf(std::span(plan->output_ids_).subspan(keys.size())),
                     keys.empty() ? "" : " by ", builder.NamesOf(keys));
    ExecNode* node = AddAggregateNode(
        builder.plan(),
        builder.Traits("aggregate", detail, {{built.node, /*streams=*/false}}, plan->output_ids_),
        plan->spec_);
    return builder.AddFilter({node, Layout(plan->output_ids_)}, above, demand.columns);
  };
  return {std::move(build), columns, estimate};
}

}  // namespace tandem::acero_lite
