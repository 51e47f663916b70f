#include "tandem/core/executor.h"

#include <algorithm>
#include <chrono>
#include <thread>

#include "absl/strings/str_cat.h"

#include "tandem/core/internal/alarm_thread.h"
#include "tandem/core/internal/timer_queue.h"
#include "tandem/core/thread.h"

namespace tandem {
namespace {

// Shows a task in the trace, with an arrow from where it was posted.
class TracedTask final : public Task, public internal::Pooled {
 public:
  TracedTask(Task* task, TraceName name) : task_(task), name_(name) {}

  void Run() noexcept override {
    {
      const TraceSpan span(name_);
      arrow_.End();
      task_->Run();
    }
    delete this;
  }

  void Abandon(absl::Status why) noexcept override {
    task_->Abandon(std::move(why));
    delete this;
  }

 private:
  Task* task_;
  TraceName name_;
  TraceArrow arrow_;
};

}  // namespace

Executor::Executor()
    : timers_(std::make_shared<internal::TimerQueue>(
          [this](TimePoint due, internal::TimerQueue::Ring ring) {
            SetAlarm(due, std::move(ring));
          })) {}

Executor::~Executor() = default;

absl::Status Executor::ShutdownError() { return absl::CancelledError("the executor is shut down"); }

absl::Status Executor::CheckNotForked() const {
  if (!fork_.forked()) [[likely]] {
    return absl::OkStatus();
  }
  return absl::FailedPreconditionError(
      "this executor was inherited through fork and has no threads; make a new one in the child");
}

absl::Status Executor::CheckCapacity(int capacity) {
  if (capacity > 0 && capacity <= kMaxCapacity) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat("the number of threads must be from 1 to ", kMaxCapacity, ", not ", capacity));
}

inline absl::Status Executor::TryBeginWork(std::uint64_t count) {
  if (fork_.forked()) [[unlikely]] {
    return CheckNotForked();
  }
  // Count first and look second, while shutdown does the reverse: one must see the other.
  work_.Begin(count);
  const Phase phase = phase_;
  if (phase == Phase::kOpen || (phase == Phase::kDraining && Current() != nullptr)) [[likely]] {
    return absl::OkStatus();
  }
  work_.End(count);
  return ShutdownError();
}

absl::Status Executor::TryPost(Task* task, TraceName name) {
  // An outsider's call counts as work too, or its task could finish and the executor be destroyed
  // while it is still inside Enqueue.
  const bool outsider = Current() != this;
  if (absl::Status begun = TryBeginWork(outsider ? 2 : 1); !begun.ok()) return begun;
  if (IsTracing()) [[unlikely]] {
    task = new TracedTask(task, name);
  }
  Enqueue(task);
  if (outsider) work_.End();
  return absl::OkStatus();
}

void Executor::Discard(Task* task, absl::Status why) noexcept {
  task->Abandon(std::move(why));
  work_.End();
}

Future<> Executor::After(Duration delay, const StopToken& stop) {
  if (absl::Status begun = TryBeginWork(1); !begun.ok()) return begun;
  Promise<> promise;
  Future<> rang = Transfer(promise.GetFuture());
  timers_->Add(Now() + std::clamp(delay, Duration::zero(), kLongestDelay), stop,
               [this, promise = std::move(promise)](absl::Status status) mutable {
                 promise.MarkFinished(std::move(status));
                 work_.End();
               });
  return rang;
}

void Executor::SetAlarm(TimePoint due, absl::AnyInvocable<void() &&> ring) {
  internal::PerProcess<internal::AlarmThread>().Set(due, std::move(ring));
}

absl::Status Executor::SetCapacity(int capacity) {
  if (absl::Status valid = CheckCapacity(capacity); !valid.ok()) return valid;
  if (absl::Status begun = TryBeginWork(1); !begun.ok()) return begun;
  absl::Status resized = Resize(capacity);
  work_.End();
  return resized;
}

absl::Status Executor::Resize(int /*capacity*/) {
  return absl::FailedPreconditionError(
      absl::StrCat("the '", name(), "' executor does not own threads, so it cannot be resized"));
}

absl::Status Executor::RunUntil(absl::FunctionRef<bool()> /*done*/) {
  return absl::UnimplementedError(absl::StrCat("'", name(), "' cannot run tasks on its caller"));
}

void Executor::AdvanceTo(Phase phase) {
  Phase seen = phase_;
  while (seen < phase && !phase_.compare_exchange_weak(seen, phase)) {
  }
}

// Polls, because a task that signalled its end would touch an executor that may by then be gone.
void Executor::AwaitQuiet(std::initializer_list<Executor*> executors) {
  constexpr Duration kLongestPause = std::chrono::milliseconds(1);
  for (Duration pause = std::chrono::microseconds(10);;
       pause = std::min(2 * pause, kLongestPause)) {
    for (Executor* executor : executors) executor->AssistShutdown();
    std::uint64_t ended = 0;
    std::uint64_t begun = 0;
    for (const Executor* executor : executors) ended += executor->work_.ended();
    for (const Executor* executor : executors) begun += executor->work_.begun();
    if (begun == ended) return;
    std::this_thread::sleep_for(pause);
  }
}

absl::Status Executor::ShutdownTogether(std::initializer_list<Executor*> executors,
                                        ShutdownMode mode) {
  absl::Status allowed = internal::CheckMayBlock();
  for (const Executor* executor : executors) allowed.Update(executor->CheckNotForked());
  if (!allowed.ok()) return allowed;

  for (Executor* executor : executors) {
    executor->AdvanceTo(mode == ShutdownMode::kDrain ? Phase::kDraining : Phase::kCancelling);
  }
  for (Executor* executor : executors) executor->timers_->Close(ShutdownError());
  AwaitQuiet(executors);
  for (Executor* executor : executors) executor->AdvanceTo(Phase::kClosed);
  AwaitQuiet(executors);  // For tasks that other executors slipped in meanwhile.
  for (Executor* executor : executors)
    std::call_once(executor->joined_, &Executor::JoinThreads, executor);
  return absl::OkStatus();
}

void Executor::Release(Executor* executor) {
  if (executor->fork_.forked()) return;  // Its threads are gone, maybe with its locks held.
  if (executor->Shutdown().ok()) {
    delete executor;
    return;
  }
  // Released inside a task, which cannot wait: possibly for itself.
  absl::StatusOr<std::thread> reaper = StartThread("reaper", [executor] { Release(executor); });
  if (reaper.ok()) reaper->detach();
}

}  // namespace tandem
