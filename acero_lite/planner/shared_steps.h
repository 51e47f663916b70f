// Has a declaration that a query uses in several places, such as a WITH name, run only once.
//
// That pays if it aggregates or joins, and gives far fewer rows than it reads. Otherwise each place
// runs it for itself, as does one with a filter or limit to push into it.
#pragma once

#include <map>
#include <memory>

#include "tandem/acero_lite/nodes/shared_rows.h"
#include "tandem/acero_lite/planner/declaration.h"
#include "tandem/acero_lite/planner/step.h"

namespace tandem::acero_lite {

class SharedSteps {
 public:
  SharedSteps(PlanBuilder& builder, const Declaration& query);

  // `relation` is one use of `declaration`, whose sources have about `source_rows`.
  Relation Offer(const Declaration& declaration, Relation relation, double source_rows);

  // Builds what is shared. Call it after all else but the sink.
  Status Build();

 private:
  struct Part {
    int uses = 0;
    bool reduces = false;
    bool has_effects = false;  // A user's function or a write, which each use must run.

    // Set by the first use that shares it.
    std::shared_ptr<SharedRows> rows;
    Relation relation;
    int number = 0;
    bool ordered = false;
  };

  const Part& Survey(const Declaration& declaration);
  Built AddReplay(Part& part, const Relation& use, const Demand& demand);

  PlanBuilder& builder_;
  // Larger parts first, so each comes before those within it.
  std::map<std::pair<std::int64_t, const stages::Stage*>, Part, std::greater<>> parts_;
  int shared_count_ = 0;
};

}  // namespace tandem::acero_lite
