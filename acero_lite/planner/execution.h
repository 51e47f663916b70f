// One run of a declaration, from binding to clean-up. The functions of query.h are built on it.
//
//   Bind;  add a sink to plan();  Run;  and whatever came of those, Finish.
#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <vector>

#include "tandem/acero_lite/planner/declaration.h"
#include "tandem/acero_lite/planner/shared_steps.h"
#include "tandem/acero_lite/planner/step.h"
#include "tandem/acero_lite/write/write_job.h"

namespace tandem::acero_lite {

class Execution {
 public:
  static StatusOr<std::shared_ptr<Execution>> Make(Runtime& runtime, Declaration declaration,
                                                   QueryOptions options);

  Execution(std::shared_ptr<QueryContext> context, Declaration declaration)
      : context_(std::move(context)), declaration_(std::move(declaration)) {}

  // Opens the destinations and then the sources, and builds every node but the sink.
  Future<> Bind(std::optional<WriteOptions> destination = std::nullopt);

  // After Bind.
  ExecNode* output() const { return output_; }
  const SchemaPtr& schema() const { return schema_; }
  const std::shared_ptr<WriteJob>& destination() const { return writes_.back(); }

  QueryContext& context() const { return *context_; }
  ExecPlan& plan() { return *plan_; }

  // Destroys the plan, publishes or undoes the writes, and waits for the last I/O. Gives `outcome`,
  // unless that was OK and publishing failed.
  Future<> Finish(Status outcome);

 private:
  Future<> OpenDestinations(const Declaration& declaration);
  Future<> OpenSources(const Declaration& declaration, std::vector<Expr> filters);
  StatusOr<Relation> BindTree(const Declaration& declaration);
  StatusOr<Relation> BindOwnStage(const stages::Stage& stage, std::vector<Relation> inputs);
  Shard TakeShard() { return std::exchange(shard_, {}); }

  const std::shared_ptr<QueryContext> context_;
  const Declaration declaration_;
  Shard shard_ = context_->options().shard;  // For the first source alone.
  std::vector<std::shared_ptr<WriteJob>> writes_;
  std::size_t tees_bound_ = 0;
  std::deque<std::shared_ptr<Dataset>> datasets_;  // In the order in which they are bound.
  std::optional<ExecPlan> plan_{std::in_place, *context_};
  PlanBuilder builder_{*plan_};
  std::optional<SharedSteps> shared_{std::in_place, builder_, declaration_};
  double source_rows_ = 0;  // Of the sources that have been bound.
  ExecNode* output_ = nullptr;
  SchemaPtr schema_;
};

}  // namespace tandem::acero_lite
