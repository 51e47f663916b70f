// A bound query is a tree of steps. Building its nodes is one pass from the sink to the sources, in
// which each step is told what its consumer needs, and passes on what it can. All the rewrites come
// of that: columns, filters and limits reach the scan, a sort under a limit is a top-k, and order
// that nobody needs is not kept.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "tandem/acero_lite/expr/scope.h"
#include "tandem/acero_lite/nodes/basic_nodes.h"
#include "tandem/acero_lite/nodes/runtime_filter.h"
#include "tandem/acero_lite/nodes/top_rows.h"
#include "tandem/acero_lite/plan/exec_plan.h"

namespace tandem::acero_lite {

using ColumnSet = std::set<ColumnId>;

struct Filter {
  BoundPtr test;
  std::string text;

  // Whether it may see rows that it would not where it was written, or fewer.
  bool can_move() const { return !test->traits().may_fail && !test->traits().varies; }
  bool UsesOnly(const ColumnSet& columns) const {
    return std::ranges::includes(columns, test->columns());
  }
};

struct Demand {
  ColumnSet columns;
  std::vector<Filter> filters;                    // Must be applied, in this order.
  std::vector<RuntimeFilterPtr> runtime_filters;  // May be applied.
  std::optional<std::int64_t> limit;  // No more rows than this will be read, after the filters.
  RowsToSkip offset;                  // The first rows after the filters, which may be left out.
  std::optional<TopRows> top;         // No other rows matter, after the filters.
  bool ordered = false;

  void Need(const BoundExpr& expr) { columns.insert(expr.columns().begin(), expr.columns().end()); }
};

// A node, whose columns include those that were demanded.
struct Built {
  ExecNode* node;
  Layout layout;
};

struct Computed {
  ColumnId id;
  BoundPtr expr;
};

// A rough size, for choosing which side of a join to build.
struct Estimate {
  double rows;
  double kept = 1;  // The share of its source's rows that the filters so far let through.
};

struct Step {
  std::function<StatusOr<Built>(Demand)> build;  // Called once.
  ColumnSet columns;
  Estimate estimate;
};

// A step, and the names by which later stages know its columns.
struct Relation {
  Step step;
  Scope scope;
};

// Numbers a query's columns, and adds the nodes that every step needs.
class PlanBuilder {
 public:
  explicit PlanBuilder(ExecPlan& plan) : plan_(plan) {}

  ExecPlan& plan() const { return plan_; }

  ColumnId NewColumn(const std::string& name, const TypePtr& type);
  NamedColumn NewNamedColumn(const FieldPtr& field) {
    return {NewColumn(field->name(), field->type()), field};
  }
  // A column that is only named again keeps its id, so that filters on it can move.
  Computed Compute(const std::string& name, BoundPtr expr);
  BoundPtr Ref(ColumnId id) const { return MakeColumnRef(id, fields_[id]->type()); }
  const FieldPtr& FieldOf(ColumnId id) const { return fields_[id]; }
  std::string NamesOf(std::span<const ColumnId> ids) const;

  // For a node that takes coded columns, and whose own are `ids`.
  NodeTraits Traits(std::string label, std::string detail, std::vector<NodeInput> inputs,
                    std::span<const ColumnId> ids) const;

  // These add nothing if there is nothing to do.
  Built AddFilter(Built input, const std::vector<Filter>& filters, const ColumnSet& columns);
  Built AddProject(Built input, const std::vector<Computed>& outputs);
  Built AddSelect(Built input, std::span<const ColumnId> ids);

  // The shown columns, in order and under their own names, with nothing moved into the step.
  StatusOr<ExecNode*> BuildAll(const Relation& relation, bool ordered = true);

  // A step that applies what is demanded on top of `build`, which is given only the columns it
  // needs.
  Step Opaque(ColumnSet columns, Estimate estimate,
              std::function<StatusOr<Built>(const Demand&)> build);

  Step Filtered(Step input, std::vector<Filter> filters);
  // Adds columns, each computed from those of `input`.
  Step Extended(Step input, std::vector<Computed> added);

 private:
  ExecPlan& plan_;
  arrow::FieldVector fields_;  // By id, in working types.
};

ColumnSet IdsOf(const Scope& scope);
std::string TextOf(const std::vector<Filter>& filters);

}  // namespace tandem::acero_lite
