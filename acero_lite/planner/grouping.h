// Plans one aggregate node: a projection of its keys and arguments, the few accumulators that SQL's
// aggregates come down to, and expressions over their states that give the results.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "tandem/acero_lite/compute/group_table.h"
#include "tandem/acero_lite/expr/operators.h"
#include "tandem/acero_lite/planner/step.h"

namespace tandem::acero_lite {

// An expression over the node's input, and text that is equal only for equal expressions.
struct Argument {
  BoundPtr expr;
  std::string text;
};

class GroupingPlan {
 public:
  explicit GroupingPlan(PlanBuilder& builder) : builder_(builder) {}

  // Add all keys first. `variants` has the key's expression, or else one for each copy that is to
  // be made of every input row.
  void AddKey(ColumnId id, Args variants);

  // Each returns an expression over the node's output.
  StatusOr<BoundPtr> AddAggregate(const std::string& function, const std::vector<Argument>& args);
  // The leading `order.size()` arguments rank the rows. With `break_ties`, so does their input
  // order.
  Args AddBestRow(std::vector<Argument> args, std::vector<KeyOrder> order, bool break_ties,
                  bool latest = false);

  Step Finish(Step input) &&;

 private:
  Args AddState(AggregateSpec::Kind kind, const std::vector<Argument>& args,
                std::vector<KeyOrder> order = {});
  StatusOr<BoundPtr> AddCount(const Argument& value);
  StatusOr<BoundPtr> AddRawSum(const Argument& value);
  StatusOr<BoundPtr> AddSpread(const std::string& function, const Argument& value);
  StatusOr<BoundPtr> AddQuantile(const Argument& value, const BoundPtr& fraction);

  PlanBuilder& builder_;
  GroupSpec spec_;
  std::vector<ColumnId> input_ids_;  // The keys, then the arguments.
  std::vector<Args> inputs_;
  std::map<std::string, int> input_of_;
  std::vector<ColumnId> output_ids_;  // The keys, then the states.
  std::map<std::string, Args> states_of_;
  bool needs_order_ = false;
};

}  // namespace tandem::acero_lite
