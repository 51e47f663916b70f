// The threads of our own pools: starting on demand, searching, sleeping and resizing. A subclass
// adds the queues.
#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>
#include <vector>

#include "tandem/backends/backend.h"
#include "tandem/backends/internal/idle_gate.h"
#include "tandem/core/executor.h"

namespace tandem::internal {

class WorkerPool : public Executor {
 public:
  template <class Pool>
  static MadeExecutor Start(const ExecutorOptions& options) {
    const absl::StatusOr<int> capacity = options.Capacity();
    if (!capacity.ok()) return capacity.status();
    std::shared_ptr<WorkerPool> pool = Make<Pool>(*capacity, options);
    if (absl::Status started = pool->StartFirstWorker(); !started.ok()) return started;
    return pool;
  }

  WorkerPool(int capacity, const ExecutorOptions& options) : gate_(capacity), options_(options) {}

  int capacity() const final { return gate_.capacity(); }

 protected:
  // Call after queueing a task.
  void NotifyWork() { Obey(gate_.ShouldWake()); }

  // Called on each worker's thread before it looks for tasks.
  virtual void OnWorkerStart() {}

  // Called by workers. May fail spuriously.
  virtual Task* TryTake() = 0;

  // Called by workers. Must notice every task that was queued before a fence that it follows.
  virtual bool HasWork() const = 0;

 private:
  struct Worker {
    std::thread thread;
    std::condition_variable bell;
    bool rung = false;
  };

  absl::Status Resize(int capacity) final;
  void JoinThreads() final;

  void Obey(Wake wake) {
    if (wake == Wake::kOne) [[unlikely]] {
      WakeOne();
    }
  }

  absl::Status StartFirstWorker();
  absl::Status StartWorker();  // With mutex_ held.
  void WakeOne();
  void Work(Worker& worker);
  void WorkUntilIdle();
  Task* Poll();
  Task* Search();
  bool Sleep(Worker& worker);

  IdleGate gate_;
  const ExecutorOptions options_;

  std::mutex mutex_;  // Guards all below, and each worker's `rung`.
  std::deque<Worker> workers_;
  std::vector<Worker*> sleepers_;  // The newest is woken first, while its cache is warm.
  int unclaimed_wakes_ = 0;        // For workers that are on their way to sleep.
  bool joining_ = false;
};

}  // namespace tandem::internal
