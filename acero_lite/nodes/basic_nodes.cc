#include "tandem/acero_lite/nodes/basic_nodes.h"

#include <algorithm>

#include "arrow/record_batch.h"

#include "tandem/acero_lite/data/gather.h"
#include "tandem/acero_lite/expr/row_filter.h"
#include "tandem/acero_lite/plan/map_node.h"
#include "tandem/acero_lite/plan/producer_node.h"
#include "tandem/acero_lite/plan/resequencer.h"
#include "tandem/scheduler/feed.h"
#include "tandem/scheduler/task_group.h"
#include "tandem/scheduler/throttle.h"

namespace tandem::acero_lite {
namespace {

// A user's batch is trusted no further than its types and lengths can be checked cheaply.
Status CheckAgainst(const arrow::Schema& declared, const RecordBatchPtr& batch,
                    std::string_view node) {
  if (batch == nullptr) return DataError(node, " gave no batch");
  const auto same_type = [](const FieldPtr& a, const FieldPtr& b) {
    return a->type()->Equals(*b->type());
  };
  if (!std::ranges::equal(batch->schema()->fields(), declared.fields(), same_type)) {
    return DataError(node, " gave a batch of (",
                     arrow::StructType(batch->schema()->fields()).ToString(), ") but declared (",
                     arrow::StructType(declared.fields()).ToString(), ")");
  }
  return Annotate(AsStatus(batch->Validate()), node);
}

class SourceNode final : public ProducerNode {
 public:
  SourceNode(ExecPlan& plan, NodeTraits traits, PullBatch pull, SchemaPtr declared,
             std::vector<int> columns)
      : ProducerNode(plan, std::move(traits)),
        pull_(std::move(pull)),
        declared_(std::move(declared)),
        columns_(std::move(columns)) {}

  Status StartProducing() override {
    const AsyncTaskGroup everything(plan().scheduler(), [this] { return FinishOutput(); });
    const auto emit = [this](Unit unit) {
      return context().cpu().Submit(
          [this, unit = std::move(unit)] { return Emit(StreamOf(unit.rows), unit.number); },
          {.name = "source unit"});
    };
    Feed(
        *ThrottledAsyncTaskScheduler::Make(*everything, 2 * std::int64_t{context().threads()}),
        [this] { return NextUnit(); }, emit);
    return absl::OkStatus();
  }

 private:
  // Large record batches are cut up, so that several threads can share one.
  static constexpr std::int64_t kBatchesPerUnit = 16;

  struct Unit {
    RecordBatchPtr rows;
    std::int64_t number;
  };

  Future<std::optional<Unit>> NextUnit() {
    TANDEM_CO_RETURN_IF_ERROR(co_await AwaitTurn(next_unit_));
    while (!stopped() && (pulled_ == nullptr || pulled_->num_rows() == 0)) {
      TANDEM_CO_ASSIGN_OR_RETURN(const RecordBatchPtr batch,
                                 co_await context().cpu().Transfer(pull_()));
      if (batch == nullptr) co_return std::optional<Unit>();
      TANDEM_CO_RETURN_IF_ERROR(CheckAgainst(*declared_, batch, label()));
      TANDEM_CO_ASSIGN_OR_RETURN(pulled_, batch->SelectColumns(columns_));
    }
    if (stopped()) co_return std::optional<Unit>();
    const std::int64_t rows =
        std::min(pulled_->num_rows(), kBatchesPerUnit * context().batch_rows());
    co_return std::optional(
        Unit{std::exchange(pulled_, pulled_->Slice(rows))->Slice(0, rows), next_unit_++});
  }

  BatchStream StreamOf(RecordBatchPtr rows) const {
    const std::int64_t step = RowsPerBatch(*rows, context().batch_rows());
    return [this, rows = std::move(rows), step,
            first = std::int64_t{0}]() mutable -> StatusOr<std::optional<Batch>> {
      if (first >= rows->num_rows()) return std::nullopt;
      return ImportBatch(*rows->Slice(std::exchange(first, first + step), step), pool());
    };
  }

  PullBatch pull_;
  const SchemaPtr declared_;
  const std::vector<int> columns_;
  RecordBatchPtr pulled_;  // What is left of it.
  std::int64_t next_unit_ = 0;
};

class FilterNode final : public MapNode {
 public:
  FilterNode(ExecPlan& plan, NodeTraits traits, RowFilter filter)
      : MapNode(plan, std::move(traits)), filter_(std::move(filter)) {}

 private:
  StatusOr<Batch> Map(Batch batch) override {
    const auto fetch = [&](int index, Selection selection) -> StatusOr<Column> {
      return selection == nullptr ? batch.columns[index]
                                  : Take(batch.columns[index], *selection, pool());
    };
    return filter_.Apply(batch.rows, batch.position, fetch, pool());
  }

  const RowFilter filter_;
};

class ProjectNode final : public MapNode {
 public:
  ProjectNode(ExecPlan& plan, NodeTraits traits, Layout input,
              std::vector<std::vector<BoundPtr>> variants)
      : MapNode(plan, std::move(traits)),
        input_(std::move(input)),
        variants_(std::move(variants)) {}

 private:
  StatusOr<Batch> Map(Batch batch) override {
    std::vector<Batch> results(variants_.size(), Batch{.rows = batch.rows});
    for (std::size_t i = 0; i < variants_.size(); ++i) {
      results[i].columns.reserve(variants_[i].size());
      for (const BoundPtr& expr : variants_[i]) {
        TANDEM_ASSIGN_OR_RETURN(results[i].columns.emplace_back(),
                                expr->Evaluate({batch, input_, pool()}));
      }
    }
    if (results.size() == 1) return std::move(results[0]);
    return Concatenate(results, pool());
  }

  const Layout input_;
  const std::vector<std::vector<BoundPtr>> variants_;
};

class LimitNode final : public ProducerNode {
 public:
  LimitNode(ExecPlan& plan, NodeTraits traits, RowsToSkip offset, std::int64_t count)
      : ProducerNode(plan, std::move(traits)), to_skip_(std::move(offset)), wanted_(count) {}

  Status StartProducing() override { return wanted_ == 0 ? End() : absl::OkStatus(); }

 private:
  Future<> Consume(int /*input*/, Batch batch) override {
    return in_order_.Insert(std::move(batch));
  }
  Future<> Finish(int /*input*/) override { return wanted_ > 0 ? End() : absl::OkStatus(); }

  Status Deliver(const Batch& batch) {
    const std::int64_t skipped = std::min(*to_skip_, batch.rows);
    const std::int64_t rows = std::min(wanted_, batch.rows - skipped);
    *to_skip_ -= skipped;
    if (rows == 0) return absl::OkStatus();
    wanted_ -= rows;
    if (wanted_ == 0) input().StopProducing();
    Batch kept = batch.Slice(skipped, rows);
    kept.position = {.unit = next_unit_++};
    TANDEM_RETURN_IF_ERROR(EmitNow(std::move(kept)));
    return wanted_ == 0 ? End() : absl::OkStatus();
  }

  Status End() {
    input().StopProducing();
    return FinishOutput();
  }

  Resequencer in_order_{*this, [this](const Batch& batch) { return Deliver(batch); }};
  RowsToSkip to_skip_;
  std::int64_t wanted_;
  std::int64_t next_unit_ = 0;
};

class UnionNode final : public ProducerNode {
 public:
  using ProducerNode::ProducerNode;

 private:
  Future<> Consume(int /*input*/, Batch batch) override { return EmitNow(std::move(batch)); }
  Future<> Finish(int /*input*/) override {
    return ++finished_ == input_count() ? FinishOutput() : absl::OkStatus();
  }

  std::atomic<int> finished_ = 0;
};

class UserMapNode final : public ProducerNode {
 public:
  UserMapNode(ExecPlan& plan, NodeTraits traits, MapBatch map, SchemaPtr declared, int max_pending)
      : ProducerNode(plan, std::move(traits), max_pending),
        map_(std::move(map)),
        declared_(std::move(declared)) {}

 private:
  Future<> Consume(int /*input*/, Batch batch) override {
    const Position position = batch.position;
    if (batch.rows == 0) {
      TANDEM_CO_ASSIGN_OR_RETURN(batch, Batch::Empty(*schema(), pool()));
    } else {
      TANDEM_CO_ASSIGN_OR_RETURN(RecordBatchPtr rows, ExportBatch(batch, input().schema(), pool()));
      TANDEM_CO_ASSIGN_OR_RETURN(rows, co_await context().cpu().Transfer(map_(std::move(rows))));
      TANDEM_CO_RETURN_IF_ERROR(CheckAgainst(*declared_, rows, label()));
      TANDEM_CO_ASSIGN_OR_RETURN(batch, ImportBatch(*rows, pool()));
    }
    batch.position = position;
    co_return EmitNow(std::move(batch));
  }

  Future<> Finish(int /*input*/) override { return FinishOutput(); }

  const MapBatch map_;
  const SchemaPtr declared_;
};

}  // namespace

ExecNode* AddSourceNode(ExecPlan& plan, NodeTraits traits, PullBatch pull, SchemaPtr declared,
                        std::vector<int> columns) {
  return plan.Add<SourceNode>(std::move(traits), std::move(pull), std::move(declared),
                              std::move(columns));
}

ExecNode* AddFilterNode(ExecPlan& plan, NodeTraits traits, const Layout& input,
                        std::vector<BoundPtr> terms, const std::vector<ColumnId>& outputs) {
  return plan.Add<FilterNode>(std::move(traits), RowFilter(std::move(terms), input, outputs));
}

ExecNode* AddProjectNode(ExecPlan& plan, NodeTraits traits, Layout input,
                         std::vector<std::vector<BoundPtr>> variants) {
  return plan.Add<ProjectNode>(std::move(traits), std::move(input), std::move(variants));
}

ExecNode* AddLimitNode(ExecPlan& plan, NodeTraits traits, RowsToSkip offset, std::int64_t count) {
  traits.ordered = true;
  return plan.Add<LimitNode>(std::move(traits), std::move(offset), count);
}

ExecNode* AddUnionNode(ExecPlan& plan, NodeTraits traits) {
  return plan.Add<UnionNode>(std::move(traits));
}

ExecNode* AddMapNode(ExecPlan& plan, NodeTraits traits, MapBatch map, SchemaPtr declared,
                     int max_pending) {
  traits.ordered = traits.inputs[0].node->ordered();
  return plan.Add<UserMapNode>(std::move(traits), std::move(map), std::move(declared), max_pending);
}

}  // namespace tandem::acero_lite
