// The stages that choose, compute and order rows and columns.

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "arrow/scalar.h"

#include "tandem/acero_lite/expr/binder.h"
#include "tandem/acero_lite/expr/operators.h"
#include "tandem/acero_lite/expr/type_names.h"
#include "tandem/acero_lite/nodes/breakers.h"
#include "tandem/acero_lite/planner/stage_binders.h"

namespace tandem::acero_lite {
namespace {

// A top-k holds twice its rows per worker, unreserved, so a larger one is an ordinary sort.
constexpr std::int64_t kMaxTopK = 262'144;
constexpr std::int64_t kTopKRowBytes = 256;

StatusOr<int> RequireColumn(const Expr& expr, const Scope& scope) {
  if (const std::optional<int> index = NamedIndex(expr, scope)) return *index;
  TANDEM_RETURN_IF_ERROR(Bind(expr, scope));
  return expr->position.Error("expected a column's name");
}

// Appends the items' columns to `scope`.
StatusOr<Relation> AddItems(PlanBuilder& builder, Relation input,
                            const std::vector<NamedExpr>& items, Scope scope) {
  std::vector<Computed> computed;
  for (const NamedExpr& item : items) {
    if (item.expr->function != "*" || item.expr->args.size() > 1) {
      TANDEM_ASSIGN_OR_RETURN(BoundItem bound, BindItem(builder, item, input.scope));
      computed.push_back(std::move(bound.computed));
      scope.push_back(std::move(bound.named));
      continue;
    }
    const std::string alias = item.expr->args.empty() ? "" : item.expr->args[0].ToString();
    const std::size_t before = scope.size();
    for (NamedColumn column : input.scope) {
      const bool wanted = alias.empty()
                              ? column.shown()
                              : absl::EqualsIgnoreCase(column.qualifier, alias) &&
                                    column.visibility != NamedColumn::Visibility::kOnRequest;
      column.visibility = NamedColumn::Visibility::kShown;
      if (wanted) scope.push_back(std::move(column));
    }
    if (!alias.empty() && scope.size() == before)
      return item.expr->position.Error(absl::StrCat("unknown alias '", alias, "'"));
  }
  return Relation{builder.Extended(std::move(input.step), std::move(computed)), std::move(scope)};
}

struct Sort {
  Step input;
  std::vector<ColumnId> keys;
  std::vector<KeyOrder> orders;
  std::string detail;

  StatusOr<Built> Build(PlanBuilder& builder, Demand demand) const {
    if (!demand.ordered) return input.build(std::move(demand));
    const std::int64_t most =
        std::min(kMaxTopK, builder.plan().context().thread_bytes() / kTopKRowBytes);
    const std::optional<std::int64_t> limit = std::exchange(demand.limit, std::nullopt);
    demand.offset = nullptr;
    const bool top_k = limit && *limit <= most;
    std::vector<ColumnId> ids = keys;
    SortKeys sort{.orders = orders};
    Step source = input;
    RuntimeFilterPtr cutoff;
    if (top_k) {  // It keeps rows from many batches together, so each must carry its place.
      const Computed place = builder.Compute("position", MakeRowPosition());
      source = builder.Extended(input, {place});
      ids.push_back(place.id);
      sort.orders.emplace_back();
      // Rows that a join would drop must not be what sets the cutoff, so its filters stop here.
      demand.runtime_filters = {cutoff = std::make_shared<RuntimeFilter>(builder.Ref(keys[0]))};
      demand.top = {keys[0], orders[0], *limit};
    }
    demand.columns.insert(ids.begin(), ids.end());
    const std::vector<ColumnId> columns(demand.columns.begin(), demand.columns.end());
    TANDEM_ASSIGN_OR_RETURN(Built built, source.build(std::move(demand)));
    built = builder.AddSelect(std::move(built), columns);
    for (const ColumnId id : ids) sort.columns.push_back(built.layout.IndexOf(id));
    NodeTraits traits = builder.Traits(top_k ? "top_k" : "order_by",
                                       top_k ? absl::StrCat(*limit, " by ", detail) : detail,
                                       {{built.node, /*streams=*/false}}, columns);
    built.node = top_k ? AddTopKNode(builder.plan(), std::move(traits), std::move(sort), *limit,
                                     std::move(cutoff))
                       : AddSortNode(builder.plan(), std::move(traits), std::move(sort));
    return built;
  }
};

Scope Shown(Scope scope) {
  std::erase_if(scope, std::not_fn(&NamedColumn::shown));
  return scope;
}

}  // namespace

StatusOr<BoundItem> BindItem(PlanBuilder& builder, const NamedExpr& item, const Scope& scope) {
  TANDEM_ASSIGN_OR_RETURN(BoundPtr bound, Bind(item.expr, scope));
  if (const std::optional<int> index = NamedIndex(item.expr, scope)) {
    const NamedColumn& column = scope[*index];
    return BoundItem{
        {column.id, std::move(bound)},
        {column.id, item.name.empty() ? column.field : column.field->WithName(item.name),
         column.qualifier}};
  }
  const std::string name = !item.name.empty()        ? item.name
                           : item.expr->path.empty() ? item.expr.ToString()
                                                     : item.expr->path.back();
  // A cast's own type may be one that nodes do not work in.
  const TypePtr type = item.expr->type != nullptr ? item.expr->type : bound->type();
  Computed computed = builder.Compute(name, std::move(bound));
  return BoundItem{computed, {computed.id, arrow::field(name, type)}};
}

Status CheckIsKey(const Expr& expr, const arrow::DataType& type) {
  if (IsKeyType(type)) return absl::OkStatus();
  return expr->position.Error(absl::StrCat("values of type ", TypeName(type),
                                           " cannot be compared, so they cannot be a key"));
}

StatusOr<BoundItem> BindKey(PlanBuilder& builder, const NamedExpr& key, const Scope& scope) {
  StatusOr<BoundItem> bound = BindItem(builder, key, scope);
  if (key.expr->kind == Expr::Kind::kLiteral && key.expr->value->type->id() == arrow::Type::INT64 &&
      key.name.empty()) {
    const Scope shown = Shown(scope);
    const std::int64_t number = static_cast<const arrow::Int64Scalar&>(*key.expr->value).value;
    if (number < 1 || number > std::ssize(shown))
      return key.expr->position.Error(absl::StrCat("there is no column number ", number));
    bound = BoundItem{{shown[number - 1].id, shown[number - 1].Ref()}, shown[number - 1]};
  }
  if (bound.ok()) TANDEM_RETURN_IF_ERROR(CheckIsKey(key.expr, *bound->computed.expr->type()));
  return bound;
}

StatusOr<Relation> BindStage(PlanBuilder& builder, Relation input, const stages::Where& stage) {
  std::vector<Filter> filters;
  for (const Expr& term : Conjuncts(stage.predicate)) {
    TANDEM_ASSIGN_OR_RETURN(BoundPtr test, BindPredicate(term, input.scope));
    filters.push_back({std::move(test), term.ToString()});
  }
  return Relation{builder.Filtered(std::move(input.step), std::move(filters)),
                  std::move(input.scope)};
}

StatusOr<Relation> BindStage(PlanBuilder& builder, Relation input, const stages::Select& stage) {
  return AddItems(builder, std::move(input), stage.items, {});
}

StatusOr<Relation> BindStage(PlanBuilder& builder, Relation input, const stages::Extend& stage) {
  for (const NamedExpr& item : stage.items) {
    const auto same_name = [&](const NamedColumn& column) {
      return column.shown() && column.name() == item.name;
    };
    if (std::ranges::any_of(input.scope, same_name))
      return item.expr->position.Error(
          absl::StrCat("there is already a column '", item.name, "'; SET replaces one"));
  }
  Scope scope = input.scope;
  return AddItems(builder, std::move(input), stage.items, std::move(scope));
}

StatusOr<Relation> BindStage(PlanBuilder& builder, Relation input, const stages::Set& stage) {
  Scope scope = input.scope;
  std::vector<Computed> computed;
  for (const NamedExpr& item : stage.items) {
    TANDEM_ASSIGN_OR_RETURN(const int index,
                            RequireColumn(Col(item.name).At(item.expr->position), input.scope));
    TANDEM_ASSIGN_OR_RETURN(BoundItem bound,
                            BindItem(builder, {item.expr, scope[index].name()}, input.scope));
    computed.push_back(std::move(bound.computed));
    scope[index] = {bound.named.id, bound.named.field, scope[index].qualifier};
  }
  return Relation{builder.Extended(std::move(input.step), std::move(computed)), std::move(scope)};
}

StatusOr<Relation> BindStage(PlanBuilder& /*builder*/, Relation input,
                             const stages::Rename& stage) {
  const Scope before = input.scope;
  for (const NamedExpr& item : stage.items) {
    TANDEM_ASSIGN_OR_RETURN(const int index, RequireColumn(item.expr, before));
    input.scope[index] = {before[index].id, before[index].field->WithName(item.name),
                          before[index].qualifier};
  }
  return input;
}

StatusOr<Relation> BindStage(PlanBuilder& /*builder*/, Relation input, const stages::Drop& stage) {
  for (const NamedExpr& item : stage.items) {
    TANDEM_ASSIGN_OR_RETURN(const int index, RequireColumn(item.expr, input.scope));
    input.scope.erase(input.scope.begin() + index);
  }
  if (Shown(input.scope).empty()) return UsageError("it would leave no column");
  return input;
}

StatusOr<Relation> BindStage(PlanBuilder& /*builder*/, Relation input, const stages::Alias& stage) {
  std::erase_if(input.scope, [](const NamedColumn& column) {
    return column.visibility == NamedColumn::Visibility::kQualified;
  });
  for (NamedColumn& column : input.scope) column.qualifier = stage.name;
  return input;
}

StatusOr<Relation> BindStage(PlanBuilder& builder, Relation input, const stages::OrderBy& stage) {
  if (stage.keys.empty()) return UsageError("it needs a key");
  Sort sort;
  std::vector<Computed> computed;
  for (const OrderKey& key : stage.keys) {
    TANDEM_ASSIGN_OR_RETURN(const BoundItem bound, BindKey(builder, key.expr, input.scope));
    sort.keys.push_back(computed.emplace_back(bound.computed).id);
    sort.orders.push_back({key.descending, key.nulls_first});
    absl::StrAppend(&sort.detail, sort.detail.empty() ? "" : ", ", bound.named.name(),
                    key.descending ? " DESC" : "");
  }
  sort.input = builder.Extended(std::move(input.step), std::move(computed));
  input.step = {[&builder, sort](Demand demand) { return sort.Build(builder, std::move(demand)); },
                sort.input.columns, sort.input.estimate};
  return input;
}

StatusOr<Relation> BindStage(PlanBuilder& builder, Relation input, const stages::Limit& stage) {
  if (stage.count < 0 || stage.offset < 0)
    return UsageError("its count and offset must not be negative");
  const auto build = [&builder, below = input.step,
                      stage](const Demand& demand) -> StatusOr<Built> {
    std::int64_t needed = 0;
    if (__builtin_add_overflow(stage.count, stage.offset, &needed))
      needed = std::numeric_limits<std::int64_t>::max();
    const auto offset = std::make_shared<std::int64_t>(stage.offset);
    TANDEM_ASSIGN_OR_RETURN(
        Built built,
        below.build(
            {.columns = demand.columns, .limit = needed, .offset = offset, .ordered = true}));
    const std::string detail = stage.offset == 0
                                   ? absl::StrCat(stage.count)
                                   : absl::StrCat(stage.count, " offset ", stage.offset);
    built.node = AddLimitNode(builder.plan(),
                              builder.Traits("limit", detail, {{built.node}}, built.layout.ids()),
                              offset, stage.count);
    return built;
  };
  const Estimate before = input.step.estimate;
  const double rows = std::min(before.rows, static_cast<double>(stage.count));
  input.step = builder.Opaque(input.step.columns,
                              {rows, before.kept * (rows + 1) / (before.rows + 1)}, build);
  return input;
}

StatusOr<Relation> BindUnion(PlanBuilder& builder, Relation first, Relation second) {
  const std::array scopes = {Shown(first.scope), Shown(second.scope)};
  if (scopes[0].size() != scopes[1].size())
    return UsageError("its inputs have ", scopes[0].size(), " and ", scopes[1].size(), " columns");
  Scope scope;
  std::array<std::vector<Computed>, 2> columns;
  for (std::size_t i = 0; i < scopes[0].size(); ++i) {
    Args values = {scopes[0][i].Ref(), scopes[1][i].Ref()};
    TANDEM_RETURN_IF_ERROR(
        Annotate(Unify(values), absl::StrCat("column '", scopes[0][i].name(), "'")));
    const bool same = scopes[0][i].field->type()->Equals(*scopes[1][i].field->type());
    scope.push_back(builder.NewNamedColumn(
        arrow::field(scopes[0][i].name(), same ? scopes[0][i].field->type() : values[0]->type())));
    for (int side = 0; side < 2; ++side) columns[side].push_back({scope.back().id, values[side]});
  }
  const Estimate estimate{first.step.estimate.rows + second.step.estimate.rows};
  // Both inputs give the union's own column ids, so the same demand serves each.
  const std::array steps = {builder.Extended(std::move(first.step), columns[0]),
                            builder.Extended(std::move(second.step), columns[1])};
  const auto build = [&builder, steps](Demand demand) -> StatusOr<Built> {
    demand.ordered = false;
    demand.offset = nullptr;
    const std::vector<ColumnId> ids(demand.columns.begin(), demand.columns.end());
    std::vector<NodeInput> inputs;
    for (const Step& step : steps) {
      TANDEM_ASSIGN_OR_RETURN(Built built, step.build(demand));
      inputs.push_back({builder.AddSelect(std::move(built), ids).node});
    }
    return Built{AddUnionNode(builder.plan(), builder.Traits("union", "", std::move(inputs), ids)),
                 Layout(ids)};
  };
  return Relation{{build, IdsOf(scope), estimate}, scope};
}

}  // namespace tandem::acero_lite
