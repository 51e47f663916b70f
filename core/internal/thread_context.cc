#include "tandem/core/internal/thread_context.h"

#include <utility>

#include "tandem/core/executor.h"

namespace tandem::internal {
namespace {

void Defer(Task* task) {
  task->next.store(nullptr, std::memory_order_relaxed);
  if (this_thread.first_deferred == nullptr) {
    this_thread.first_deferred = task;
  } else {
    this_thread.last_deferred->next.store(task, std::memory_order_relaxed);
  }
  this_thread.last_deferred = task;
}

void RunOrDefer(Task* task) {
  if (!CanRunInline(nullptr)) return Defer(task);
  const CallbackScope scope;
  task->Run();
}

// Carries a refusal to a continuation, within the same depth limit as a result.
class Refusal final : public Task, public Pooled {
 public:
  Refusal(Task* refused, absl::Status why) : refused_(refused), why_(std::move(why)) {}

  void Run() noexcept override { Abandon(std::move(why_)); }

  void Abandon(absl::Status why) noexcept override {
    refused_->Abandon(std::move(why));
    delete this;
  }

 private:
  Task* refused_;
  absl::Status why_;
};

}  // namespace

absl::Status CheckMayBlock() {
  if (this_thread.executor == nullptr &&
      this_thread.callback_depth + this_thread.stop_callbacks == 0)
    return absl::OkStatus();
  return absl::FailedPreconditionError(
      "cannot wait inside a task or callback, as that could deadlock; use Then or co_await");
}

void Dispatch(Task* continuation, Executor* executor) noexcept {
  if (CanRunHere(executor)) return RunOrDefer(continuation);
  if (absl::Status posted = executor->TryPost(continuation, "continuation"); !posted.ok()) {
    RunOrDefer(new Refusal(continuation, std::move(posted)));
  }
}

void CallbackScope::RunDeferred() noexcept {
  while (Task* task = this_thread.first_deferred) {
    this_thread.first_deferred = task->next.load(std::memory_order_relaxed);
    task->Run();
  }
}

}  // namespace tandem::internal
