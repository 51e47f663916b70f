// What every part of one query shares, from binding to the last batch: its executors, memory,
// options and stop token.
//
// Threading: any thread may call anything.
// Lifetime:  the runtime must outlive it. Await Close before letting go of it.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <utility>

#include "tandem/acero_lite/data/batch.h"
#include "tandem/acero_lite/plan/memory_budget.h"
#include "tandem/acero_lite/plan/query_options.h"
#include "tandem/core/coroutine.h"
#include "tandem/core/runtime.h"
#include "tandem/scheduler/hold.h"

namespace tandem::acero_lite {

// Adds to a total the time during which at least one of several overlapping things is going on.
class OverlapTimer {
 public:
  explicit OverlapTimer(Counter& total_nanos) : total_nanos_(total_nanos) {}
  void Begin();
  void End();

 private:
  Counter& total_nanos_;
  std::mutex mutex_;  // Guards all below.
  int active_ = 0;
  TimePoint since_;
};

class QueryContext final : private internal::HoldCount {
 public:
  static StatusOr<std::shared_ptr<QueryContext>> Make(Runtime& runtime, QueryOptions options);
  virtual ~QueryContext() = default;

  Runtime& runtime() const { return runtime_; }
  Executor& cpu() const { return runtime_.cpu(); }
  Executor& io() const { return runtime_.io(); }
  const QueryOptions& options() const { return options_; }
  QueryStats& stats() const { return *options_.stats; }
  Pool* pool() const { return pool_.get(); }
  MemoryBudget& budget() { return budget_; }
  OverlapTimer& read_timer() { return read_timer_; }
  OverlapTimer& consumer_timer() { return consumer_timer_; }

  int threads() const { return threads_; }
  int batch_rows() const { return *options_.batch_rows; }
  std::int64_t memory_limit_bytes() const { return *options_.memory_limit_bytes; }

  // What each thread may hold for a node without a reservation.
  std::int64_t thread_bytes() const;
  // Work on spilled rows goes in this many lanes, each of which may hold lane_bytes().
  int lanes() const;
  std::int64_t lane_bytes() const;

  // Fires when the caller or the runtime asks for a stop, or the plan fails.
  StopToken stop_token() const { return stop_.token(); }
  void RequestStop(Status reason) { stop_.RequestStop(std::move(reason)); }

  // Runs a blocking call on the I/O executor, and continues on the CPU executor. It is skipped
  // once the query has stopped. The future may be dropped: Close waits for the call regardless.
  template <class Fn>
  auto RunIo(TraceName name, Fn fn) {
    return Track(io().Submit(std::move(fn), {.name = name, .stop = stop_token()}));
  }

  // Binds `future` to the CPU executor, and makes Close wait for it.
  template <class T>
  Future<T> Track(Future<T> future) {
    Promise<T> promise;
    Future<T> tracked = cpu().Transfer(promise.GetFuture());
    std::move(future).AddCallback(
        [hold = TryAdd(), promise = std::move(promise)](Result<T>&& result) mutable {
          promise.MarkFinished(std::move(result));
        });
    return tracked;
  }

  // Calls `step(i)` on the CPU executor for each i below `count`, in that order, with at most
  // `width` unfinished at once. Starts no more after an error or a stop, and waits for the rest.
  Future<> ForEach(TraceName name, std::int64_t count, int width,
                   std::function<Future<>(std::int64_t)> step);

  // Stops the query, and completes when its last I/O call has returned. Call it once.
  Future<> Close();

 private:
  QueryContext(Runtime& runtime, QueryOptions options);
  void OnLastRelease() noexcept override;

  Runtime& runtime_;
  const QueryOptions options_;
  const int threads_;
  const std::shared_ptr<Pool> pool_;
  MemoryBudget budget_;
  OverlapTimer read_timer_;
  OverlapTimer consumer_timer_;
  const StopSource stop_;
  const StopCallback follow_caller_;
  const StopCallback follow_runtime_;
  Promise<> closed_;
};

}  // namespace tandem::acero_lite
