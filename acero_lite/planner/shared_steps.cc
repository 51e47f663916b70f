#include "tandem/acero_lite/planner/shared_steps.h"

#include <algorithm>

namespace tandem::acero_lite {
namespace {

// Keeping more than this share of the rows read would cost about what it saves. A guess.
constexpr double kMostKept = 0.5;

auto KeyOf(const Declaration& declaration) {
  return std::pair(declaration.stage_count(), &declaration.stage());
}

}  // namespace

SharedSteps::SharedSteps(PlanBuilder& builder, const Declaration& query) : builder_(builder) {
  Survey(query);
}

const SharedSteps::Part& SharedSteps::Survey(const Declaration& declaration) {
  Part& part = parts_[KeyOf(declaration)];
  if (part.uses++ > 0) return part;
  part.reduces = declaration.IsOneOf<stages::Aggregate, stages::Distinct, stages::Join>();
  part.has_effects = declaration.IsOneOf<stages::MapBatches, stages::Call, stages::Tee>();
  for (const Declaration& input : declaration.inputs()) {
    const Part& within = Survey(input);
    part.reduces |= within.reduces;
    part.has_effects |= within.has_effects;
  }
  return part;
}

Relation SharedSteps::Offer(const Declaration& declaration, Relation relation, double source_rows) {
  Part& part = parts_.at(KeyOf(declaration));
  // A shard applies to only one of the uses.
  if (part.uses < 2 || !part.reduces || part.has_effects ||
      builder_.plan().context().options().shard.count > 1 ||
      relation.step.estimate.rows > kMostKept * source_rows) {
    return relation;
  }
  relation.step.build = [this, &part, use = relation](Demand demand) -> StatusOr<Built> {
    if (!demand.filters.empty() || demand.limit) return use.step.build(std::move(demand));
    return AddReplay(part, use, demand);
  };
  return relation;
}

// Each use has column ids of its own, so they agree on places in the scope instead.
Built SharedSteps::AddReplay(Part& part, const Relation& use, const Demand& demand) {
  if (part.rows == nullptr) {
    part.rows = MakeSharedRows(builder_.plan().context());
    part.relation = use;
    part.number = ++shared_count_;
  }
  part.ordered |= demand.ordered;
  const std::vector<ColumnId> ids(demand.columns.begin(), demand.columns.end());
  std::vector<int> places;
  for (const ColumnId id : ids)
    places.push_back(
        static_cast<int>(std::ranges::find(use.scope, id, &NamedColumn::id) - use.scope.begin()));
  NodeTraits traits = builder_.Traits(
      "replay",
      absl::StrCat("#", part.number, ids.empty() ? "" : " columns: ", builder_.NamesOf(ids)), {},
      ids);
  traits.ordered = demand.ordered;
  return {AddReplayNode(builder_.plan(), std::move(traits), part.rows, std::move(places)),
          Layout(ids)};
}

Status SharedSteps::Build() {
  for (auto& [key, part] : parts_) {
    if (part.rows == nullptr) continue;
    std::vector<ColumnId> ids;
    for (const int place : WantedColumns(*part.rows))
      ids.push_back(part.relation.scope.at(place).id);
    TANDEM_ASSIGN_OR_RETURN(
        Built built,
        part.relation.step.build({.columns = {ids.begin(), ids.end()}, .ordered = part.ordered}));
    AddKeepNode(builder_.plan(), builder_.AddSelect(std::move(built), ids).node,
                std::move(part.rows));
  }
  return absl::OkStatus();
}

}  // namespace tandem::acero_lite
