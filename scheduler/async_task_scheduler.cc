#include "tandem/scheduler/async_task_scheduler.h"

namespace tandem {
namespace {

class RootScheduler final : public AsyncTaskScheduler, public internal::HoldCount {
 public:
  Future<> Start(SchedulerOptions options) {
    self_ = shared_from_this();
    if (options.on_abort) on_abort_ = StopCallback(stop_token(), std::move(options.on_abort));
    on_stop_ = StopCallback(options.stop, [this](const absl::Status& reason) { Abort(reason); });
    return promise_.GetFuture();
  }

  Hold TryHold() override { return TryAdd(); }

  bool AddTask(std::unique_ptr<AsyncTask> task) override {
    if (stop_token().stop_requested()) return false;
    Hold hold = TryAdd();
    if (hold == nullptr) return false;
    // Starting as a callback bounds the stack when each task adds the next.
    Future<> finished = MakeReadyFuture().Then([starting = task.get()] {
      const TraceSpan span(starting->options().name);
      return starting->Start();
    });
    // The bookkeeping is not worth a trip to whatever executor the future is bound to.
    internal::FutureAccess::Bind(finished, nullptr);
    std::move(finished).AddCallback(
        [this, hold = std::move(hold), task = std::move(task)](absl::Status status) mutable {
          if (!status.ok()) Abort(std::move(status));
          task.reset();
          hold.reset();
        });
    return true;
  }

 private:
  void OnLastRelease() noexcept override {
    const auto self = std::move(self_);
    on_stop_ = {};
    on_abort_ = {};
    promise_.MarkFinished(stop_token().status());
  }

  std::shared_ptr<AsyncTaskScheduler> self_;  // Until finished.
  Promise<> promise_;
  StopCallback on_abort_;
  StopCallback on_stop_;
};

}  // namespace

AsyncTaskScheduler::Job AsyncTaskScheduler::Open(SchedulerOptions options) {
  auto root = std::make_shared<RootScheduler>();
  return {root.get(), root->Start(std::move(options)), root->FirstHold()};
}

void AsyncTaskScheduler::Abort(absl::Status error) {
  // The hold keeps the job open until every stop callback has run.
  if (const Hold hold = TryHold()) aborted_.RequestStop(std::move(error));
}

}  // namespace tandem
