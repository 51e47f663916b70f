#include "tandem/acero_lite/nodes/sink_node.h"

#include "arrow/record_batch.h"

#include "tandem/acero_lite/plan/consumer_node.h"
#include "tandem/acero_lite/plan/resequencer.h"

namespace tandem::acero_lite {

Future<RecordBatchPtr> ResultQueue::Next() {
  const std::scoped_lock lock(mutex_);
  if (queue_.empty()) {
    if (!outcome_) return waiter_.emplace().GetFuture();
    return outcome_->ok() ? StatusOr<RecordBatchPtr>(nullptr) : *outcome_;
  }
  Queued next = std::move(queue_.front());
  queue_.pop_front();
  bytes_ -= next.bytes;
  if (bytes_ <= max_bytes_ / 2) hold_.reset();
  return std::move(next.batch);
}

void ResultQueue::Push(Queued queued, absl::FunctionRef<ExecNode::InputHold()> hold) {
  std::unique_lock lock(mutex_);
  if (std::optional<Promise<RecordBatchPtr>> waiter = std::exchange(waiter_, std::nullopt)) {
    lock.unlock();
    return waiter->MarkFinished(std::move(queued.batch));
  }
  bytes_ += queued.bytes;
  queue_.push_back(std::move(queued));
  if (bytes_ > max_bytes_ && hold_ == nullptr) hold_ = hold();
}

void ResultQueue::ReleaseHold() {
  const std::scoped_lock lock(mutex_);
  hold_.reset();
}

void ResultQueue::Close(Status outcome) {
  std::unique_lock lock(mutex_);
  if (!outcome.ok()) queue_.clear();
  outcome_ = std::move(outcome);
  std::optional<Promise<RecordBatchPtr>> waiter = std::exchange(waiter_, std::nullopt);
  const StatusOr<RecordBatchPtr> end =
      outcome_->ok() ? StatusOr<RecordBatchPtr>(nullptr) : *outcome_;
  lock.unlock();
  if (waiter) waiter->MarkFinished(end);
}

class SinkNode final : public ConsumerNode {
 public:
  SinkNode(ExecPlan& plan, ExecNode* input, SchemaPtr declared,
           std::shared_ptr<ResultQueue> results)
      : ConsumerNode(plan, {.label = "sink", .inputs = {{input}}, .accepts_codes = true}),
        declared_(std::move(declared)),
        results_(std::move(results)),
        in_order_(
            *this, [this](const Batch& batch) { return Deliver(batch); },
            results_->max_bytes() != kUnboundedQueue) {}

  ~SinkNode() override { results_->ReleaseHold(); }

 private:
  // Types are restored here, in parallel, rather than in the one thread that delivers.
  Future<> Consume(int /*input*/, Batch batch) override {
    for (int i = 0; batch.rows > 0 && i < declared_->num_fields(); ++i) {
      TANDEM_ASSIGN_OR_RETURN(batch.columns[i],
                              ExportColumn(batch.columns[i], declared_->field(i)->type(), pool()));
    }
    return in_order_.Insert(std::move(batch));
  }

  Status Deliver(const Batch& batch) {
    std::vector<ArrayPtr> arrays;
    for (const Column& column : batch.columns) arrays.push_back(column.data());
    rows_ += batch.rows;
    results_->Push(
        {arrow::RecordBatch::Make(declared_, batch.rows, std::move(arrays)), batch.bytes()},
        [this] { return HoldForConsumer(); });
    return absl::OkStatus();
  }

  InputHold HoldForConsumer() {
    OverlapTimer& timer = context().consumer_timer();
    timer.Begin();
    return {this, [&timer, hold = HoldInput()](void*) { timer.End(); }};
  }

  Future<> Finish(int /*input*/) override {
    context().stats().rows = rows_;
    MarkComplete();
    return MakeReadyFuture();
  }

  const SchemaPtr declared_;
  const std::shared_ptr<ResultQueue> results_;
  Resequencer in_order_;
  std::int64_t rows_ = 0;
};

ExecNode* AddSinkNode(ExecPlan& plan, ExecNode* input, SchemaPtr declared,
                      std::shared_ptr<ResultQueue> results) {
  return plan.Add<SinkNode>(input, std::move(declared), std::move(results));
}

}  // namespace tandem::acero_lite
