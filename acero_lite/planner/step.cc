#include "tandem/acero_lite/planner/step.h"

#include "absl/strings/str_join.h"

namespace tandem::acero_lite {

ColumnSet IdsOf(const Scope& scope) {
  ColumnSet ids;
  for (const NamedColumn& column : scope) ids.insert(column.id);
  return ids;
}

std::string TextOf(const std::vector<Filter>& filters) {
  return absl::StrJoin(filters, ", ",
                       [](std::string* out, const Filter& filter) { *out += filter.text; });
}

ColumnId PlanBuilder::NewColumn(const std::string& name, const TypePtr& type) {
  fields_.push_back(arrow::field(name, WorkingType(type)));
  return static_cast<ColumnId>(fields_.size() - 1);
}

Computed PlanBuilder::Compute(const std::string& name, BoundPtr expr) {
  const std::optional<ColumnId> existing = expr->column();
  return {existing ? *existing : NewColumn(name, expr->type()), std::move(expr)};
}

std::string PlanBuilder::NamesOf(std::span<const ColumnId> ids) const {
  constexpr std::size_t kMostListed = 12;
  const auto name_of = [this](std::string* out, ColumnId id) { *out += fields_[id]->name(); };
  if (ids.size() <= kMostListed) return absl::StrJoin(ids, ", ", name_of);
  return absl::StrCat(absl::StrJoin(ids.first(kMostListed), ", ", name_of), " and ",
                      ids.size() - kMostListed, " more");
}

NodeTraits PlanBuilder::Traits(std::string label, std::string detail, std::vector<NodeInput> inputs,
                               std::span<const ColumnId> ids) const {
  arrow::FieldVector fields;
  for (const ColumnId id : ids) fields.push_back(fields_[id]);
  return {.label = std::move(label),
          .detail = std::move(detail),
          .inputs = std::move(inputs),
          .schema = arrow::schema(std::move(fields)),
          .accepts_codes = true};
}

Built PlanBuilder::AddFilter(Built input, const std::vector<Filter>& filters,
                             const ColumnSet& columns) {
  if (filters.empty()) return input;
  std::vector<BoundPtr> tests;
  for (const Filter& filter : filters) tests.push_back(filter.test);
  const std::vector<ColumnId> ids(columns.begin(), columns.end());
  return {AddFilterNode(plan_, Traits("filter", TextOf(filters), {{input.node}}, ids), input.layout,
                        std::move(tests), ids),
          Layout(ids)};
}

Built PlanBuilder::AddProject(Built input, const std::vector<Computed>& outputs) {
  std::vector<ColumnId> ids;
  std::vector<BoundPtr> exprs;
  for (const Computed& output : outputs) {
    ids.push_back(output.id);
    exprs.push_back(output.expr);
  }
  if (ids == input.layout.ids()) return input;
  return {AddProjectNode(plan_, Traits("project", NamesOf(ids), {{input.node}}, ids),
                         std::move(input.layout), {std::move(exprs)}),
          Layout(ids)};
}

Built PlanBuilder::AddSelect(Built input, std::span<const ColumnId> ids) {
  std::vector<Computed> outputs;
  for (const ColumnId id : ids) outputs.push_back({id, Ref(id)});
  return AddProject(std::move(input), outputs);
}

StatusOr<ExecNode*> PlanBuilder::BuildAll(const Relation& relation, bool ordered) {
  Demand demand{.ordered = ordered};
  std::vector<Computed> outputs;
  for (const NamedColumn& column : relation.scope) {
    if (!column.shown()) continue;
    demand.columns.insert(column.id);
    const bool renamed = fields_[column.id]->name() != column.name();
    outputs.push_back(
        {renamed ? NewColumn(column.name(), column.field->type()) : column.id, column.Ref()});
  }
  TANDEM_ASSIGN_OR_RETURN(Built built, relation.step.build(std::move(demand)));
  return AddProject(std::move(built), outputs).node;
}

Step PlanBuilder::Opaque(ColumnSet columns, Estimate estimate,
                         std::function<StatusOr<Built>(const Demand&)> build) {
  const auto build_and_filter =
      [this, build = std::move(build)](const Demand& demand) -> StatusOr<Built> {
    Demand own{.columns = demand.columns,
               .limit = demand.filters.empty() ? demand.limit : std::nullopt,
               .ordered = demand.ordered};
    for (const Filter& filter : demand.filters) own.Need(*filter.test);
    TANDEM_ASSIGN_OR_RETURN(Built built, build(own));
    return AddFilter(std::move(built), demand.filters, demand.columns);
  };
  return {build_and_filter, std::move(columns), estimate};
}

Step PlanBuilder::Filtered(Step input, std::vector<Filter> filters) {
  constexpr double kKeptByATerm = 0.4;  // A guess.
  for (std::size_t i = 0; i < filters.size(); ++i)
    input.estimate = {input.estimate.rows * kKeptByATerm, input.estimate.kept * kKeptByATerm};
  input.build = [build = std::move(input.build), filters = std::move(filters)](Demand demand) {
    demand.filters.insert(demand.filters.begin(), filters.begin(), filters.end());
    return build(std::move(demand));
  };
  return input;
}

Step PlanBuilder::Extended(Step input, std::vector<Computed> added) {
  std::erase_if(added, [&](const Computed& column) { return input.columns.contains(column.id); });
  if (added.empty()) return input;
  Step step{.columns = input.columns, .estimate = input.estimate};
  for (const Computed& column : added) step.columns.insert(column.id);
  step.build = [this, input = std::move(input),
                added = std::move(added)](Demand demand) -> StatusOr<Built> {
    Demand below{.ordered = demand.ordered};
    std::vector<Filter> above;
    const ColumnSet wanted = demand.columns;
    for (Filter& filter : demand.filters) {
      // One that can fail may go down only behind all that came before it.
      const bool moves = filter.UsesOnly(input.columns) && (filter.can_move() || above.empty());
      if (!moves) demand.Need(*filter.test);
      (moves ? below.filters : above).push_back(std::move(filter));
    }
    std::ranges::copy_if(demand.runtime_filters, std::back_inserter(below.runtime_filters),
                         [&](const RuntimeFilterPtr& filter) {
                           return input.columns.contains(filter->column()->columns()[0]);
                         });
    if (above.empty()) {
      below.limit = demand.limit;
      below.offset = demand.offset;
      if (demand.top && input.columns.contains(demand.top->key)) below.top = demand.top;
    }
    std::vector<Computed> outputs;
    for (const ColumnId id : demand.columns) {
      const auto own = std::ranges::find(added, id, &Computed::id);
      below.Need(*outputs.emplace_back(own != added.end() ? *own : Computed{id, Ref(id)}).expr);
    }
    TANDEM_ASSIGN_OR_RETURN(Built built, input.build(std::move(below)));
    return AddFilter(AddProject(std::move(built), outputs), above, wanted);
  };
  return step;
}

}  // namespace tandem::acero_lite
