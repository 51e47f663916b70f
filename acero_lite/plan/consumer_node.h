// The base of nodes that have work to do when an input ends. It counts the batches.
#pragma once

#include <deque>
#include <utility>

#include "tandem/acero_lite/plan/batch_counter.h"
#include "tandem/acero_lite/plan/exec_node.h"

namespace tandem::acero_lite {

class ConsumerNode : public ExecNode {
 public:
  // An input is paused while `max_pending` of Consume's futures are unfinished.
  ConsumerNode(ExecPlan& plan, NodeTraits traits, int max_pending = 1);

  Status InputReceived(ExecNode* input, Batch batch) final;
  Status InputFinished(ExecNode* input, std::int64_t total_batches) final;

 protected:
  // Called concurrently, for empty batches too, but not after a stop. The batch counts as dealt
  // with when the future completes, so returning a pending one is how a node pushes back.
  virtual Future<> Consume(int input, Batch batch);

  // Called once per input, after all its batches, in a CPU task. Not called after a stop.
  virtual Future<> Finish(int input);

  // Adds a task to the plan that calls `fn`, which returns a Status or a Future<>, on the CPU
  // executor.
  void Launch(TraceName name, absl::AnyInvocable<Future<>()> fn);

  // Runs `step(i)` for each i below `count` on every CPU thread, as this node's time. Steps that
  // have not begun when the node stops are skipped.
  Future<> InParallel(TraceName name, std::int64_t count,
                      std::function<Future<>(std::int64_t)> step);

  // Calls `fn` here and now, counting its time as this node's. For stretches of a coroutine.
  template <class Fn>
  auto Timed(Fn fn) {
    const Timer timer(*this);
    return fn();
  }

 private:
  int IndexOf(const ExecNode* input) const;
  void LaunchFinish(int input);

  std::deque<BatchCounter> counters_;
  const int max_pending_;
  std::atomic<int> pending_ = 0;
};

}  // namespace tandem::acero_lite
