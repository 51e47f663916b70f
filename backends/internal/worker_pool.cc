#include "tandem/backends/internal/worker_pool.h"

#include <chrono>

#include "tandem/core/thread.h"

namespace tandem::internal {
namespace {

// Looks at the queues between two yields. See `hop` in //bench:runtime.
constexpr int kPollsPerYield = 48;

}  // namespace

absl::Status WorkerPool::StartFirstWorker() {
  const std::scoped_lock lock(mutex_);
  gate_.ShouldWake();  // Counts the worker in.
  return StartWorker();
}

absl::Status WorkerPool::StartWorker() {
  Worker& worker = workers_.emplace_back();
  absl::StatusOr<std::thread> thread =
      StartThread(options_.ThreadName(), [this, &worker] { Work(worker); });
  if (!thread.ok()) {
    workers_.pop_back();
    return thread.status();
  }
  worker.thread = *std::move(thread);
  return absl::OkStatus();
}

void WorkerPool::WakeOne() {
  std::unique_lock lock(mutex_);
  if (!sleepers_.empty()) {
    Worker* sleeper = sleepers_.back();
    sleepers_.pop_back();
    sleeper->rung = true;
    lock.unlock();
    return sleeper->bell.notify_one();
  }
  const int started = static_cast<int>(workers_.size());
  if (started < gate_.capacity() && !joining_) {
    if (StartWorker().ok()) return;
    gate_.set_capacity(started);  // The system has no more threads to give.
  }
  ++unclaimed_wakes_;
}

bool WorkerPool::Sleep(Worker& worker) {
  std::unique_lock lock(mutex_);
  if (unclaimed_wakes_ > 0) {
    --unclaimed_wakes_;
  } else {
    worker.rung = false;
    sleepers_.push_back(&worker);
    worker.bell.wait(lock, [&] { return worker.rung || joining_; });
  }
  return !joining_;
}

void WorkerPool::Work(Worker& worker) {
  OnWorkerStart();
  do {
    WorkUntilIdle();
  } while (Sleep(worker));
}

void WorkerPool::WorkUntilIdle() {
  const auto has_work = [this] { return HasWork(); };
  while (Task* task = Search()) {
    Obey(gate_.FoundWork(has_work));
    do {
      Execute(task);
      if (gate_.TryRetire()) return;
      task = TryTake();
      if (task == nullptr) task = Poll();
    } while (task != nullptr);
    gate_.OutOfWork();
  }
  Obey(gate_.GaveUp(has_work));
}

// A short look that the gate need not hear of, which spares its cache line when tasks come quickly.
Task* WorkerPool::Poll() {
  const int polls = options_.role == Role::kCpu ? kPollsPerYield : 1;
  for (int i = 0; i < polls && !gate_.over_capacity(); ++i) {
    if (Task* task = TryTake()) return task;
    SpinPause();
  }
  return nullptr;
}

Task* WorkerPool::Search() {
  const TimePoint deadline = Clock::now() + options_.SearchTime();
  while (!gate_.over_capacity()) {
    if (Task* task = Poll()) return task;
    if (Clock::now() >= deadline && !HasWork()) break;
    std::this_thread::yield();
  }
  return nullptr;
}

absl::Status WorkerPool::Resize(int capacity) {
  gate_.set_capacity(capacity);
  NotifyWork();  // Each worker that finds a task wakes the next.
  return absl::OkStatus();
}

void WorkerPool::JoinThreads() {
  {
    const std::scoped_lock lock(mutex_);
    joining_ = true;
  }
  for (Worker& worker : workers_) worker.bell.notify_one();
  for (Worker& worker : workers_) worker.thread.join();
}

}  // namespace tandem::internal
