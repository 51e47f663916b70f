#include "tandem/acero_lite/nodes/shared_rows.h"

#include <algorithm>
#include <atomic>

#include "tandem/acero_lite/nodes/collector.h"
#include "tandem/acero_lite/plan/exec_plan.h"
#include "tandem/acero_lite/plan/producer_node.h"
#include "tandem/core/shared_future.h"

namespace tandem::acero_lite {

class SharedRows {
 public:
  // It has no floor, so sharing never makes a plan need a higher limit.
  explicit SharedRows(QueryContext& context)
      : account(context.budget(), /*floor_bytes=*/0, peak_bytes), collector(context, account, {}) {}

  void Announce(Pieces all) {
    if (announced.test_and_set()) return;
    pieces = std::move(all);
    promise.MarkFinished();
  }

  // Set while the plan is built.
  std::set<int> columns;
  ExecNode* first_replay = nullptr;
  ExecNode* keeper = nullptr;

  Counter peak_bytes = 0;
  MemoryAccount account;
  Collector collector;
  std::atomic<int> unstopped_replays = 0;
  std::atomic<int> waiting_replays = 0;  // The last one takes the pieces with it.

  std::atomic_flag announced;
  Pieces pieces;
  Promise<> promise;
  const SharedFuture<> ready = promise.GetFuture().Share();
};

namespace {

class KeepNode final : public ConsumerNode {
 public:
  KeepNode(ExecPlan& plan, ExecNode* input, std::shared_ptr<SharedRows> rows)
      : ConsumerNode(
            plan, {.label = "keep", .inputs = {{input}}, .accepts_codes = true, .side_sink = true}),
        rows_(std::move(rows)) {}

 private:
  Future<> Consume(int /*input*/, Batch batch) override {
    return rows_->collector.Add(std::move(batch));
  }

  Future<> Finish(int /*input*/) override {
    TANDEM_CO_RETURN_IF_ERROR(co_await rows_->collector.Flush());
    report().peak_bytes = rows_->peak_bytes.load();
    rows_->Announce(rows_->collector.store().Take(0));
    co_return absl::OkStatus();
  }

  void OnStop() override { rows_->Announce({}); }

  const std::shared_ptr<SharedRows> rows_;
};

class ReplayNode final : public ProducerNode {
 public:
  ReplayNode(ExecPlan& plan, NodeTraits traits, std::shared_ptr<SharedRows> rows,
             std::vector<int> columns)
      : ProducerNode(plan, std::move(traits)),
        rows_(std::move(rows)),
        columns_(std::move(columns)) {}

  Status StartProducing() override {
    for (int& column : columns_)
      column = static_cast<int>(std::distance(rows_->columns.begin(), rows_->columns.find(column)));
    Launch("replay", [this] { return Replay(); });
    return absl::OkStatus();
  }

 private:
  void OnStop() override {
    if (--rows_->unstopped_replays == 0) rows_->keeper->StopProducing();
  }

  Future<> Replay() {
    TANDEM_CO_RETURN_IF_ERROR(co_await context().cpu().Transfer(rows_->ready.GetFuture()));
    // A keeper that was stopped has announced no rows, though there may be some.
    if (rows_->keeper->stopped()) co_return absl::OkStatus();
    std::vector<Pieces> runs =
        SplitIntoRuns(rows_->pieces, std::min(context().thread_bytes(), kMiB));
    if (--rows_->waiting_replays == 0) rows_->pieces.clear();
    const auto emit = [&](std::int64_t unit) { return EmitRun(std::move(runs[unit]), unit); };
    TANDEM_CO_RETURN_IF_ERROR(co_await InParallel("replay run", std::ssize(runs), emit));
    co_return FinishOutput();
  }

  Future<> EmitRun(Pieces run, std::int64_t unit) {
    TANDEM_CO_RETURN_IF_ERROR(co_await AwaitTurn(unit));
    TANDEM_CO_ASSIGN_OR_RETURN(const std::vector<Batch> batches,
                               co_await LoadPieces(context(), std::move(run)));
    const auto next = [&, at = batches.begin()]() mutable -> std::optional<Batch> {
      if (at == batches.end()) return std::nullopt;
      const Batch& batch = *at++;
      return Batch{batch.Pick(columns_), batch.rows};
    };
    co_return co_await Emit(next, unit);
  }

  const std::shared_ptr<SharedRows> rows_;
  std::vector<int> columns_;  // Once started, their places among those that are kept.
};

}  // namespace

std::shared_ptr<SharedRows> MakeSharedRows(QueryContext& context) {
  return std::make_shared<SharedRows>(context);
}

ExecNode* AddReplayNode(ExecPlan& plan, NodeTraits traits, std::shared_ptr<SharedRows> rows,
                        std::vector<int> columns) {
  rows->columns.insert(columns.begin(), columns.end());
  ++rows->unstopped_replays;
  ++rows->waiting_replays;
  ExecNode* node = plan.Add<ReplayNode>(std::move(traits), rows, std::move(columns));
  if (rows->first_replay == nullptr) rows->first_replay = node;
  return node;
}

const std::set<int>& WantedColumns(const SharedRows& rows) { return rows.columns; }

void AddKeepNode(ExecPlan& plan, ExecNode* input, std::shared_ptr<SharedRows> rows) {
  rows->keeper = plan.Add<KeepNode>(input, rows);
  rows->first_replay->ShowAsInput(*rows->keeper);
}

}  // namespace tandem::acero_lite
