// A CPU executor and an I/O executor that work, and shut down, together.
//
//   absl::StatusOr<Stats> stats = runtime.Wait(Load(runtime, file));
//
// Threading: any thread may call anything.
// Lifetime:  destruction shuts both executors down, so it must not happen inside a task.
#pragma once

#include <memory>
#include <utility>

#include "absl/status/statusor.h"

#include "tandem/core/executor.h"
#include "tandem/core/future.h"
#include "tandem/core/stop_token.h"

namespace tandem {

class Runtime {
 public:
  // Takes what the backends' factories return, and passes on their errors.
  static absl::StatusOr<std::unique_ptr<Runtime>> Make(
      absl::StatusOr<std::shared_ptr<Executor>> cpu, absl::StatusOr<std::shared_ptr<Executor>> io);

  Runtime(const Runtime&) = delete;
  Runtime& operator=(const Runtime&) = delete;
  ~Runtime();

  Executor& cpu() const { return *cpu_; }
  Executor& io() const { return *io_; }

  // Fires when shutdown begins. Long-lived work, such as a plan, should stop when it does.
  StopToken stop_token() const { return stopping_.token(); }

  // Blocks for the result, running the tasks itself on a backend without threads. An error inside
  // a task or callback, and in a forked child.
  template <class T>
  Result<T> Wait(Future<T> future) {
    if (absl::Status usable = CheckMayWait(); !usable.ok()) return usable;
    if (!future.ready() && !cpu_->capabilities().has_threads) {
      future = FinishOnCpu(std::move(future));
      if (absl::Status ran = cpu_->RunUntil([&] { return future.ready(); }); !ran.ok()) return ran;
    }
    return std::move(future).Wait();
  }

  // Fires stop_token(), then shuts the executors down together.
  absl::Status Shutdown(ShutdownMode mode = ShutdownMode::kDrain);

 private:
  Runtime(std::shared_ptr<Executor> cpu, std::shared_ptr<Executor> io)
      : cpu_(std::move(cpu)), io_(std::move(io)) {}

  absl::Status CheckMayWait() const;

  // Makes completion a task, so that it wakes the caller even if another thread brings it about.
  template <class T>
  Future<T> FinishOnCpu(Future<T> future) {
    Promise<T> promise;
    Future<T> finished = promise.GetFuture();
    cpu_->Transfer(std::move(future))
        .AddCallback([promise = std::move(promise)](Result<T>&& result) mutable {
          promise.MarkFinished(std::move(result));
        });
    return finished;
  }

  std::shared_ptr<Executor> cpu_;
  std::shared_ptr<Executor> io_;
  StopSource stopping_;
};

}  // namespace tandem
