// Somewhere to run tasks. Backends differ in how they queue; exception capture, cancellation,
// timers, tracing and shutdown are here, and the same for all.
//
//   Future<Block> block = io.Submit([file] { return ReadBlock(file); });
//   Future<Stats> stats = cpu.Transfer(std::move(block)).Then(Decode);
//
// Threading: any thread may call anything. Writes made before Spawn or Submit are visible to the
//            task.
// Lifetime:  made by a backend's factory as a shared_ptr, which drains it on release. It must
//            outlive the futures bound to it, though it may be shut down before them.
// Failure:   an accepted task runs exactly once, or its future says why not. After shutdown, and
//            in a forked child, every task is refused.
#pragma once

#include <atomic>
#include <initializer_list>
#include <memory>
#include <mutex>
#include <string_view>
#include <utility>

#include "absl/functional/any_invocable.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"

#include "tandem/core/future.h"
#include "tandem/core/internal/fork.h"
#include "tandem/core/internal/function_tasks.h"
#include "tandem/core/internal/work_counter.h"
#include "tandem/core/stop_token.h"
#include "tandem/core/task.h"
#include "tandem/core/trace.h"

namespace tandem {

namespace internal {
class TimerQueue;
}

struct TaskOptions {
  TraceName name = "task";
  // If this has fired by the time the task's turn comes, the task is skipped and its future gets
  // the reason. A function that takes a `const StopToken&` is given it, to check as it runs.
  StopToken stop;
};

enum class ShutdownMode {
  kDrain,   // Run the queued tasks, and those that tasks go on to add.
  kCancel,  // Finish the running tasks; the futures of queued ones report Cancelled.
};

// What a backend promises beyond the common contract.
struct Capabilities {
  bool starts_in_order = false;  // Tasks start in the order they were submitted.
  bool exact_capacity = false;   // Never more tasks at once than capacity(), resizing included.
  bool resizable = false;        // SetCapacity works.
  bool has_threads = true;       // Otherwise tasks run only inside Runtime::Wait.
  bool may_block = true;         // Fit for blocking calls, so usable as a runtime's I/O executor.
};

class Executor {
 public:
  Executor(const Executor&) = delete;
  Executor& operator=(const Executor&) = delete;

  // The executor whose task this thread is running, or null.
  static Executor* Current() { return internal::this_thread.executor; }

  // Queues a function that returns nothing. An exception from it is printed to standard error.
  template <class Fn>
  absl::Status Spawn(Fn fn) {
    return Post(new internal::SpawnedTask<Fn>(std::move(fn)), "task");
  }

  template <class Fn>
  absl::Status Spawn(Fn fn, TaskOptions options) {
    auto guarded = [fn = std::move(fn), stop = std::move(options.stop)]() mutable {
      if (!stop.stop_requested()) return internal::BindToken(fn, stop)();
    };
    return Post(new internal::SpawnedTask<decltype(guarded)>(std::move(guarded)), options.name);
  }

  // Queues a function that returns nothing, a value, a Status, a StatusOr or a Future. The returned
  // future is not bound: without Transfer, its callback may run on this executor's thread.
  template <class Fn>
  auto Submit(Fn fn) {
    return SubmitNamed(std::move(fn), "task");
  }

  template <class Fn>
  auto Submit(Fn fn, TaskOptions options) {
    return SubmitNamed(Guard(std::move(fn), std::move(options.stop)), options.name);
  }

  // Binds `future`, so that its callbacks and those chained after them run here. Posts nothing by
  // itself.
  template <class T>
  Future<T> Transfer(Future<T> future) {
    internal::FutureAccess::Bind(future, this);
    return future;
  }

  // A future bound to this executor that completes after `delay`, holding no thread meanwhile. It
  // fails at once if `stop` fires or the executor shuts down.
  Future<> After(Duration delay, const StopToken& stop = {});

  // Like Submit, after `delay`.
  template <class Fn>
  auto SpawnAfter(Duration delay, Fn fn, TaskOptions options = {}) {
    return After(delay, options.stop)
        .Then([name = options.name, guarded = Guard(std::move(fn), options.stop)]() mutable {
          const TraceSpan span(name);
          return guarded();
        });
  }

  virtual TimePoint Now() const { return Clock::now(); }

  virtual std::string_view name() const = 0;
  virtual Capabilities capabilities() const = 0;

  // How many tasks can run at once.
  virtual int capacity() const = 0;

  // Takes effect as running tasks finish.
  absl::Status SetCapacity(int capacity);

  // Cancels timers, refuses tasks from outside, and blocks until nothing is queued or running. May
  // be repeated; is an error inside a task or callback.
  absl::Status Shutdown(ShutdownMode mode = ShutdownMode::kDrain) {
    return ShutdownTogether({this}, mode);
  }

  // The same, for executors that post to each other.
  static absl::Status ShutdownTogether(std::initializer_list<Executor*> executors,
                                       ShutdownMode mode);

  // Queues `task`. If refused, it stays the caller's.
  absl::Status TryPost(Task* task, TraceName name);

  static constexpr int kMaxCapacity = 4096;
  static absl::Status CheckCapacity(int capacity);

  // How backend factories construct an executor.
  template <class Backend, class... Args>
  static std::shared_ptr<Backend> Make(Args&&... args) {
    return std::shared_ptr<Backend>(new Backend(std::forward<Args>(args)...), &Executor::Release);
  }

 protected:
  Executor();
  virtual ~Executor();

  // Arranges for Execute(task) to be called exactly once. Called from any thread.
  virtual void Enqueue(Task* task) noexcept = 0;

  void Execute(Task* task) noexcept {
    Executor* const outer = std::exchange(internal::this_thread.executor, this);
    if (cancelling()) [[unlikely]] {
      task->Abandon(ShutdownError());
    } else {
      task->Run();
    }
    internal::this_thread.executor = outer;
    work_.End();  // The last touch: shutdown may now destroy the executor.
  }

  // In place of Execute, for a task that the backend finds it cannot run.
  void Discard(Task* task, absl::Status why) noexcept;

  // Called with a valid capacity.
  virtual absl::Status Resize(int capacity);

  // Arranges for `ring` to be called at `due` or later, and not from within this call. It may be
  // dropped at shutdown. By default a thread shared by the whole process does this.
  virtual void SetAlarm(TimePoint due, absl::AnyInvocable<void() &&> ring);

  // Without threads: runs tasks on the caller until `done` holds.
  virtual absl::Status RunUntil(absl::FunctionRef<bool()> done);

  // Called repeatedly while shutdown waits, for a backend whose queue may not drain unaided.
  virtual void AssistShutdown() {}

  // Called once, when nothing is queued or running and nothing more will be.
  virtual void JoinThreads() {}

  // In Resize: whether nothing else was queued, running or timed just now.
  bool idle() const {
    const std::uint64_t ended = work_.ended();
    return work_.begun() == ended + 1;
  }

  bool cancelling() const { return phase_.load(std::memory_order_relaxed) == Phase::kCancelling; }
  static absl::Status ShutdownError();

 private:
  friend class Runtime;

  // Only ever advances.
  enum class Phase { kOpen, kDraining, kClosed, kCancelling };

  template <class Fn>
  static auto Guard(Fn fn, StopToken stop) {
    return [fn = std::move(fn), stop = std::move(stop)]() mutable {
      auto call = internal::BindToken(fn, stop);
      using Outcome = decltype(internal::Invoke(call));
      return stop.stop_requested() ? Outcome(stop.status()) : internal::Invoke(call);
    };
  }

  template <class Fn>
  internal::FutureOf<Fn> SubmitNamed(Fn fn, TraceName name) {
    using Value = internal::ReturnedBy<Fn>::Value;
    auto* task = new internal::SubmittedTask<Value, Fn>(std::move(fn));
    Future<Value> future = internal::FutureAccess::FromState<Value>(task);
    Post(task, name).IgnoreError();  // The future carries it.
    return future;
  }

  absl::Status Post(Task* task, TraceName name) {
    absl::Status posted = TryPost(task, name);
    if (!posted.ok()) task->Abandon(posted);
    return posted;
  }

  absl::Status CheckNotForked() const;
  absl::Status TryBeginWork(std::uint64_t count);
  void AdvanceTo(Phase phase);
  static void AwaitQuiet(std::initializer_list<Executor*> executors);
  static void Release(Executor* executor);

  std::atomic<Phase> phase_ = Phase::kOpen;
  internal::ForkWitness fork_;
  std::shared_ptr<internal::TimerQueue> timers_;
  std::once_flag joined_;
  internal::WorkCounter work_;
};

}  // namespace tandem
