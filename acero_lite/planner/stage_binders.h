// Binds each kind of stage: resolves its names and types against its input, and gives the step that
// will build its nodes.
#pragma once

#include <memory>

#include "tandem/acero_lite/data/keys.h"
#include "tandem/acero_lite/planner/declaration.h"
#include "tandem/acero_lite/planner/step.h"

namespace tandem::acero_lite {

// bind_sources.cc
Relation BindScan(PlanBuilder& builder, std::shared_ptr<const Dataset> dataset, std::string uri,
                  Shard shard);
Relation BindSource(PlanBuilder& builder, const stages::Source& source, Shard shard);
// For a node that has been built already, since nothing may move across it.
Relation RelationOfNode(PlanBuilder& builder, ExecNode* node, const arrow::Schema& declared,
                        Estimate estimate);

// bind_rows.cc
StatusOr<Relation> BindStage(PlanBuilder& builder, Relation input, const stages::Where& stage);
StatusOr<Relation> BindStage(PlanBuilder& builder, Relation input, const stages::Select& stage);
StatusOr<Relation> BindStage(PlanBuilder& builder, Relation input, const stages::Extend& stage);
StatusOr<Relation> BindStage(PlanBuilder& builder, Relation input, const stages::Set& stage);
StatusOr<Relation> BindStage(PlanBuilder& builder, Relation input, const stages::Rename& stage);
StatusOr<Relation> BindStage(PlanBuilder& builder, Relation input, const stages::Drop& stage);
StatusOr<Relation> BindStage(PlanBuilder& builder, Relation input, const stages::Alias& stage);
StatusOr<Relation> BindStage(PlanBuilder& builder, Relation input, const stages::OrderBy& stage);
StatusOr<Relation> BindStage(PlanBuilder& builder, Relation input, const stages::Limit& stage);
StatusOr<Relation> BindUnion(PlanBuilder& builder, Relation first, Relation second);

struct BoundItem {
  Computed computed;
  NamedColumn named;  // A column that is only passed on keeps its declared type.
};
StatusOr<BoundItem> BindItem(PlanBuilder& builder, const NamedExpr& item, const Scope& scope);
// The same for a key, which must be comparable. An integer stands for that column, counting from 1.
StatusOr<BoundItem> BindKey(PlanBuilder& builder, const NamedExpr& key, const Scope& scope);
Status CheckIsKey(const Expr& expr, const arrow::DataType& type);

// bind_aggregate.cc
StatusOr<Relation> BindStage(PlanBuilder& builder, Relation input, const stages::Aggregate& stage);
StatusOr<Relation> BindStage(PlanBuilder& builder, Relation input, const stages::Distinct& stage);

// bind_join.cc
StatusOr<Relation> BindJoin(PlanBuilder& builder, Relation left, Relation right,
                            const stages::Join& stage);

}  // namespace tandem::acero_lite
