// Each worker aggregates into a table of its own. A table that outgrows its memory, or that is not
// reducing its input, is emptied into partitions by key. At the end the partitions are merged in
// parallel, and one that is still too large is split in the same way.

#include <bit>

#include "tandem/acero_lite/nodes/breakers.h"
#include "tandem/acero_lite/nodes/collector.h"
#include "tandem/acero_lite/plan/producer_node.h"

namespace tandem::acero_lite {
namespace {

// Up to this many groups in all, one thread merges the workers' tables as they are.
constexpr std::int64_t kFewGroups = 16'384;
// A table of this many groups has left the cache, and is worth keeping only if its keys recur.
constexpr std::int64_t kManyGroups = std::int64_t{1} << 20;
// Where they hardly ever do, the worker goes on with tables that stay in the cache.
constexpr std::int64_t kCachedGroups = 32'768;
constexpr std::int64_t kMaxGroups = std::int64_t{1} << 30;
// Growing a table, or emptying it, briefly takes this many times its size.
constexpr std::int64_t kPeakFactor = 3;
// Keys whose hashes still agree after this many splits will never part.
constexpr int kMaxLevel = 3;

class AggregateNode final : public ProducerNode {
 public:
  AggregateNode(ExecPlan& plan, NodeTraits traits, GroupSpec spec)
      : ProducerNode(plan, std::move(traits)),
        spec_(std::move(spec)),
        partition_bits_(
            std::clamp(static_cast<int>(std::bit_width(2U * context().threads())), 5, 8)),
        account_(context().budget(), kBreakerFloorBytes, report().peak_bytes),
        store_(context(), account_, {}),
        workers_(context().threads(), [this] { return MakeWorker(); }) {}

 private:
  struct Worker {
    std::unique_ptr<GroupTable> table;
    Reservation reservation;
    std::int64_t rows = 0;  // Since the table was last emptied.
    std::int64_t many_groups = kManyGroups;
  };

  std::unique_ptr<GroupTable> MakeTable() const {
    return std::make_unique<GroupTable>(spec_, HashOptionsOf(context()));
  }
  std::unique_ptr<Worker> MakeWorker() {
    return std::make_unique<Worker>(MakeTable(), Reservation(account_));
  }

  static bool Fits(Worker& worker, std::int64_t allowance_bytes) {
    const std::int64_t needed = kPeakFactor * worker.table->bytes();
    if (worker.table->groups() <= 1 || needed <= allowance_bytes + worker.reservation.bytes())
      return true;
    return worker.table->groups() < kMaxGroups &&
           worker.reservation.TryResize(needed + needed / 8 - allowance_bytes);
  }

  Future<> Empty(Worker& worker, SpillStore& store, int level) {
    worker.rows = 0;
    TANDEM_ASSIGN_OR_RETURN(std::vector<Batch> states,
                            std::exchange(worker.table, MakeTable())->AllStates());
    TANDEM_ASSIGN_OR_RETURN(
        std::vector<PartitionedBatch> scattered,
        Scatter(states, HashRouter(context(), spec_.key_types.size(), partition_bits_, level), 0,
                pool()));
    states.clear();
    std::ignore = worker.reservation.TryResize(0);
    return store.Append(std::move(scattered));
  }

  Future<> Consume(int /*input*/, Batch batch) override {
    if (batch.rows == 0) return MakeReadyFuture();
    const auto worker = workers_.Acquire();
    TANDEM_RETURN_IF_ERROR(worker->table->Add(batch));
    worker->rows += batch.rows;
    const std::int64_t groups = worker->table->groups();
    if ((groups < worker->many_groups || worker->rows >= 2 * groups) &&
        Fits(*worker, context().thread_bytes()))
      return MakeReadyFuture();
    partitioned_ = true;
    if (groups >= worker->many_groups)
      worker->many_groups = worker->rows < groups + groups / 4 ? kCachedGroups : kManyGroups;
    return Empty(*worker, store_, 0);
  }

  Future<> Finish(int /*input*/) override {
    std::vector<std::unique_ptr<Worker>> workers = workers_.TakeAll();
    if (workers.empty()) workers.push_back(MakeWorker());
    std::int64_t groups = 0;
    for (const auto& worker : workers) groups += worker->table->groups();
    if (!partitioned_ && (groups <= kFewGroups || context().threads() == 1)) {
      for (; workers.size() > 1; workers.pop_back()) {
        TANDEM_CO_ASSIGN_OR_RETURN(const std::vector<Batch> states,
                                   workers.back()->table->AllStates());
        for (const Batch& state : states)
          TANDEM_CO_RETURN_IF_ERROR(workers[0]->table->Merge(state));
      }
      TANDEM_CO_RETURN_IF_ERROR(co_await EmitTable(*workers[0]->table));
      co_return FinishOutput();
    }
    const auto empty = [&](std::int64_t i) { return Empty(*workers[i], store_, 0); };
    TANDEM_CO_RETURN_IF_ERROR(co_await InParallel("partition groups", std::ssize(workers), empty));
    const bool spilled = store_.has_spilled();
    const auto merge = [&](std::int64_t partition) {
      return MergeAndEmit(store_.Take(static_cast<int>(partition)), 0,
                          spilled ? context().lane_bytes() : context().thread_bytes());
    };
    TANDEM_CO_RETURN_IF_ERROR(
        co_await context().ForEach("merge groups", 1 << partition_bits_,
                                   spilled ? context().lanes() : context().threads(), merge));
    co_return FinishOutput();
  }

  Future<> MergeAndEmit(Pieces pieces, int level, std::int64_t allowance_bytes) {
    if (pieces.empty() || stopped()) co_return absl::OkStatus();
    const std::unique_ptr<Worker> worker = MakeWorker();
    std::optional<SpillStore> overflow;
    for (Pieces& run : SplitIntoRuns(std::move(pieces), allowance_bytes / 8)) {
      TANDEM_CO_ASSIGN_OR_RETURN(const std::vector<Batch> states,
                                 co_await LoadPieces(context(), std::move(run)));
      for (const Batch& state : states)
        TANDEM_CO_RETURN_IF_ERROR(Timed([&] { return worker->table->Merge(state); }));
      if (stopped()) co_return absl::OkStatus();
      // Splitting a table of few groups would gain nothing: its size is then not theirs.
      if (level == kMaxLevel ||
          (worker->table->groups() < (1 << partition_bits_) && allowance_bytes < kMiB) ||
          Fits(*worker, allowance_bytes))
        continue;
      if (!overflow) overflow.emplace(context(), account_, SpillStore::Options());
      TANDEM_CO_RETURN_IF_ERROR(co_await Empty(*worker, *overflow, level + 1));
    }
    if (!overflow) co_return co_await EmitTable(*worker->table);
    TANDEM_CO_RETURN_IF_ERROR(co_await Empty(*worker, *overflow, level + 1));
    for (int partition = 0; partition < 1 << partition_bits_; ++partition) {
      TANDEM_CO_RETURN_IF_ERROR(
          co_await MergeAndEmit(overflow->Take(partition), level + 1, allowance_bytes));
    }
    co_return absl::OkStatus();
  }

  Future<> EmitTable(GroupTable& table) {
    return Emit([this, &table] { return table.NextState(context().batch_rows()); });
  }

  const GroupSpec spec_;
  const int partition_bits_;
  MemoryAccount account_;
  SpillStore store_;
  WorkerLocal<Worker> workers_;
  std::atomic<bool> partitioned_ = false;
};

}  // namespace

ExecNode* AddAggregateNode(ExecPlan& plan, NodeTraits traits, GroupSpec spec) {
  return plan.Add<AggregateNode>(std::move(traits), std::move(spec));
}

}  // namespace tandem::acero_lite
