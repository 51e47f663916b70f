// Each worker keeps its best rows. Once it has enough, their last one's first key is a cutoff that
// later rows must reach, which discards most of them with one comparison.

#include "tandem/acero_lite/expr/operators.h"
#include "tandem/acero_lite/nodes/breakers.h"
#include "tandem/acero_lite/nodes/sorted_stream.h"
#include "tandem/acero_lite/plan/worker_local.h"

namespace tandem::acero_lite {
namespace {

// True for at least the values of `key` that sort no later than `cutoff`. Null if that is all of
// them.
StatusOr<BoundPtr> Reaches(const BoundPtr& key, const KeyOrder& order, const ArrayPtr& cutoff) {
  if (!OrdinalOf(*cutoff, 0)) return nullptr;
  const auto value = std::make_shared<Constant>(cutoff);
  BoundPtr test;
  if (order.descending && IsFloating(*key->type())) {  // NaN comes first, and compares as neither.
    TANDEM_ASSIGN_OR_RETURN(test, MakeComparison(Comparison::kLess, key, value));
    TANDEM_ASSIGN_OR_RETURN(test, MakeNot(test));
  } else {
    TANDEM_ASSIGN_OR_RETURN(test, MakeComparison(order.descending ? Comparison::kGreaterOrEqual
                                                                  : Comparison::kLessOrEqual,
                                                 key, value));
  }
  if (!order.nulls_first) return test;
  TANDEM_ASSIGN_OR_RETURN(BoundPtr is_null, MakeIsNull(key));
  return MakeOr({std::move(is_null), std::move(test)});
}

class TopKNode final : public ProducerNode {
 public:
  TopKNode(ExecPlan& plan, NodeTraits traits, SortKeys keys, std::int64_t count,
           RuntimeFilterPtr cutoff)
      : ProducerNode(plan, std::move(traits)),
        keys_(std::move(keys)),
        count_(count),
        cutoff_(std::move(cutoff)),
        first_key_(cutoff_ != nullptr
                       ? cutoff_->column()
                       : MakeColumnRef(0, schema()->field(keys_.columns[0])->type())),
        first_key_layout_(first_key_->columns()),
        workers_(context().threads(), [] { return std::make_unique<Worker>(); }) {}

 private:
  struct Worker {
    std::vector<Batch> batches;
    std::int64_t rows = 0;
    BoundPtr test;
  };

  Future<> Consume(int /*input*/, Batch batch) override {
    const auto worker = workers_.Acquire();
    if (batch.rows > 0 && worker->test != nullptr) {
      const Batch key{{batch.columns[keys_.columns[0]]}, batch.rows};
      TANDEM_ASSIGN_OR_RETURN(const Column verdicts,
                              worker->test->Evaluate({key, first_key_layout_, pool()}));
      const PodVector<std::int32_t> kept = TrueRows(verdicts, pool());
      if (kept.empty()) return MakeReadyFuture();
      TANDEM_ASSIGN_OR_RETURN(batch, Take(batch, kept, pool()));
    }
    if (batch.rows == 0) return MakeReadyFuture();
    TANDEM_RETURN_IF_ERROR(Compact(batch, pool()));
    worker->rows += batch.rows;
    worker->batches.push_back(std::move(batch));
    return worker->rows >= 2 * count_ ? Prune(*worker) : absl::OkStatus();
  }

  StatusOr<PodVector<RowRef>> Best(std::span<const Batch> batches) const {
    TANDEM_ASSIGN_OR_RETURN(PodVector<RowRef> rows, Sorter::SortAll(batches, keys_, pool()));
    rows.resize(std::min(rows.size(), count_));
    return rows;
  }

  Status Prune(Worker& worker) {
    TANDEM_ASSIGN_OR_RETURN(const Gatherer gatherer, Gatherer::Make(worker.batches, pool()));
    TANDEM_ASSIGN_OR_RETURN(PodVector<RowRef> rows, Best(worker.batches));
    TANDEM_ASSIGN_OR_RETURN(const Column last,
                            gatherer.Gather(keys_.columns[0], std::span(rows).last(1)));
    worker.batches.clear();
    worker.rows = rows.size();
    for (BatchStream best =
             StreamOfRows(gatherer, std::move(rows), std::numeric_limits<int>::max());
         ;) {
      TANDEM_ASSIGN_OR_RETURN(std::optional<Batch> batch, best());
      if (!batch) break;
      TANDEM_RETURN_IF_ERROR(Flatten(worker.batches.emplace_back(*std::move(batch)), pool()));
    }
    TANDEM_ASSIGN_OR_RETURN(const ArrayPtr cutoff, Flatten(last, pool()));
    TANDEM_ASSIGN_OR_RETURN(worker.test, Reaches(first_key_, keys_.orders[0], cutoff));
    if (cutoff_ != nullptr && worker.test != nullptr) cutoff_->Publish({worker.test, worker.test});
    return absl::OkStatus();
  }

  Future<> Finish(int /*input*/) override {
    std::vector<Batch> batches;
    for (const auto& worker : workers_.TakeAll())
      std::ranges::move(worker->batches, std::back_inserter(batches));
    if (!batches.empty()) {
      TANDEM_CO_ASSIGN_OR_RETURN(const Gatherer gatherer, Gatherer::Make(batches, pool()));
      TANDEM_CO_ASSIGN_OR_RETURN(PodVector<RowRef> rows, Best(batches));
      TANDEM_CO_RETURN_IF_ERROR(
          co_await Emit(StreamOfRows(gatherer, std::move(rows), context().batch_rows())));
    }
    co_return FinishOutput();
  }

  const SortKeys keys_;
  const std::int64_t count_;
  const RuntimeFilterPtr cutoff_;
  const BoundPtr first_key_;
  const Layout first_key_layout_;
  WorkerLocal<Worker> workers_;
};

}  // namespace

ExecNode* AddTopKNode(ExecPlan& plan, NodeTraits traits, SortKeys keys, std::int64_t count,
                      RuntimeFilterPtr cutoff) {
  traits.ordered = true;
  return plan.Add<TopKNode>(std::move(traits), std::move(keys), std::max<std::int64_t>(count, 1),
                            std::move(cutoff));
}

}  // namespace tandem::acero_lite
