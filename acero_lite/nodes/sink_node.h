// The end of a plan: a queue of result batches, in order, which pauses the plan when it is full.
#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>

#include "tandem/acero_lite/data/exchange.h"
#include "tandem/acero_lite/plan/exec_plan.h"

namespace tandem::acero_lite {

// Threading: any thread may call anything. One Next at a time.
// Lifetime:  outlives the plan.
class ResultQueue {
 public:
  explicit ResultQueue(std::int64_t max_bytes) : max_bytes_(max_bytes) {}

  // The next batch, or null once the plan has ended well. May complete on a CPU thread.
  Future<RecordBatchPtr> Next();

  // Called with the plan's outcome. An error takes the place of whatever is still queued.
  void Close(Status outcome);

  std::int64_t max_bytes() const { return max_bytes_; }

 private:
  friend class SinkNode;

  struct Queued {
    RecordBatchPtr batch;
    std::int64_t bytes;
  };

  // `hold` is called, under the lock, if the queue is now full.
  void Push(Queued queued, absl::FunctionRef<ExecNode::InputHold()> hold);
  void ReleaseHold();

  const std::int64_t max_bytes_;
  std::mutex mutex_;  // Guards all below.
  std::deque<Queued> queue_;
  std::int64_t bytes_ = 0;
  std::optional<Promise<RecordBatchPtr>> waiter_;
  std::optional<Status> outcome_;
  ExecNode::InputHold hold_;
};

inline constexpr std::int64_t kUnboundedQueue = std::numeric_limits<std::int64_t>::max();

// `declared` gives the results their names and types.
ExecNode* AddSinkNode(ExecPlan& plan, ExecNode* input, SchemaPtr declared,
                      std::shared_ptr<ResultQueue> results);

}  // namespace tandem::acero_lite
