// Tracks a job made of asynchronous tasks, any of which may add more, and says when all are done.
//
//   Future<> done = AsyncTaskScheduler::Make([&](AsyncTaskScheduler& scheduler) {
//     for (File file : files) scheduler.AddSimpleTask([&, file] { return Load(runtime, file); });
//   });
//
// A scheduler has no threads. A task starts on the thread that adds it, or that a throttle admits
// it on, and should quickly hand its work to an executor. It is outstanding until the future it
// returned completes, and is destroyed before the job's future does.
//
// Failure:   the first error or stop request aborts the job. Started tasks are awaited, queued ones
//            are destroyed unstarted, new ones are refused, and that error is the result.
// Threading: any thread may call anything.
// Lifetime:  a reference is good for as long as the caller's task is outstanding. To keep one
//            longer, take shared_from_this(); a finished scheduler refuses tasks.
#pragma once

#include <cstdint>
#include <memory>
#include <utility>

#include "absl/functional/any_invocable.h"

#include "tandem/core/future.h"
#include "tandem/core/stop_token.h"
#include "tandem/core/trace.h"
#include "tandem/scheduler/hold.h"

namespace tandem {

struct AsyncTaskOptions {
  TraceName name = "scheduled";
  std::int64_t cost = 1;      // Against a throttle's capacity.
  std::int64_t priority = 0;  // In a throttle's priority queue, higher goes first.
};

class AsyncTask : public internal::Pooled {
 public:
  explicit AsyncTask(const AsyncTaskOptions& options) : options_(options) {}
  AsyncTask(const AsyncTask&) = delete;
  AsyncTask& operator=(const AsyncTask&) = delete;
  virtual ~AsyncTask() = default;

  // Called at most once. The task lives until the future completes.
  virtual Future<> Start() = 0;

  const AsyncTaskOptions& options() const { return options_; }

 private:
  AsyncTaskOptions options_;
};

// A task from a function that returns nothing, a Status or a Future<>.
template <class Fn>
std::unique_ptr<AsyncTask> MakeAsyncTask(Fn fn, const AsyncTaskOptions& options = {}) {
  class FunctionTask final : public AsyncTask {
   public:
    FunctionTask(Fn&& fn, const AsyncTaskOptions& options)
        : AsyncTask(options), fn_(std::move(fn)) {}
    Future<> Start() override { return internal::Invoke(fn_); }

   private:
    Fn fn_;
  };
  return std::make_unique<FunctionTask>(std::move(fn), options);
}

struct SchedulerOptions {
  StopToken stop;
  // Called once if the job aborts, on the aborting thread, before the job's future completes.
  StopCallback::Function on_abort;
};

class AsyncTaskScheduler : public std::enable_shared_from_this<AsyncTaskScheduler> {
 public:
  // Starts a job whose first task is `first(scheduler)`, called before this returns.
  template <class Fn>
  static Future<> Make(Fn first, SchedulerOptions options = {}) {
    Job job = Open(std::move(options));
    job.scheduler->AddSimpleTask(
        [first = std::move(first), root = job.scheduler]() mutable { return first(*root); });
    return std::move(job.finished);
  }

  AsyncTaskScheduler(const AsyncTaskScheduler&) = delete;
  AsyncTaskScheduler& operator=(const AsyncTaskScheduler&) = delete;
  virtual ~AsyncTaskScheduler() = default;

  // Returns whether the task was accepted. It may start, and even finish, before this returns.
  virtual bool AddTask(std::unique_ptr<AsyncTask> task) = 0;

  template <class Fn>
  bool AddSimpleTask(Fn fn, const AsyncTaskOptions& options = {}) {
    return AddTask(MakeAsyncTask(std::move(fn), options));
  }

  // Keeps this scheduler from finishing, as an outstanding task would, but at no cost to a
  // throttle. Empty if it has already finished.
  virtual Hold TryHold() = 0;

  // Aborts the whole job, unless it has finished.
  void Abort(absl::Status error);

  // Fires with the first error when the job aborts. Running tasks should watch it.
  const StopToken& stop_token() const { return stop_token_; }

 protected:
  // Starts a new job.
  AsyncTaskScheduler() = default;
  // Joins the job of `parent`.
  explicit AsyncTaskScheduler(const AsyncTaskScheduler* parent) : aborted_(parent->aborted_) {}

 private:
  struct Job {
    AsyncTaskScheduler* scheduler;
    Future<> finished;
    Hold opening;
  };
  static Job Open(SchedulerOptions options);

  const StopSource aborted_;
  const StopToken stop_token_ = aborted_.token();
};

}  // namespace tandem
