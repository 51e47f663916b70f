#include "tandem/scheduler/task_group.h"

#include <atomic>

namespace tandem {
namespace {

class Group final : public AsyncTaskScheduler, public internal::HoldCount {
 public:
  Group(AsyncTaskScheduler& parent, std::unique_ptr<AsyncTask> finish)
      : AsyncTaskScheduler(&parent),
        parent_(parent.shared_from_this()),
        parent_hold_(parent.TryHold()),
        finish_(std::move(finish)) {}

  void Open() {
    self_ = shared_from_this();
    on_abort_ = StopCallback(stop_token(), [weak = weak_from_this()](const absl::Status&) {
      if (const auto self = weak.lock()) static_cast<Group&>(*self).ReleaseHandle();
    });
  }

  void ReleaseHandle() {
    if (!handle_released_.test_and_set()) FirstHold().reset();
  }

  Hold TryHold() override { return TryAdd(); }

  bool AddTask(std::unique_ptr<AsyncTask> task) override {
    Hold hold = TryAdd();
    if (hold == nullptr) return false;
    return parent_->AddTask(std::make_unique<Member>(std::move(task), std::move(hold)));
  }

 private:
  class Member final : public AsyncTask {
   public:
    Member(std::unique_ptr<AsyncTask> task, Hold hold)
        : AsyncTask(task->options()), hold_(std::move(hold)), task_(std::move(task)) {}
    Future<> Start() override { return task_->Start(); }

   private:
    Hold hold_;  // Released after the task is destroyed.
    std::unique_ptr<AsyncTask> task_;
  };

  // A failed member aborts the job before it is destroyed, so the parent then refuses this.
  void OnLastRelease() noexcept override {
    const auto self = std::move(self_);
    parent_->AddTask(std::move(finish_));
    parent_hold_.reset();
  }

  const std::shared_ptr<AsyncTaskScheduler> parent_;
  std::shared_ptr<AsyncTaskScheduler> self_;  // Until finished.
  Hold parent_hold_;
  std::unique_ptr<AsyncTask> finish_;
  std::atomic_flag handle_released_;
  StopCallback on_abort_;
};

}  // namespace

std::shared_ptr<AsyncTaskScheduler> AsyncTaskGroup::Open(AsyncTaskScheduler& parent,
                                                         std::unique_ptr<AsyncTask> finish) {
  auto group = std::make_shared<Group>(parent, std::move(finish));
  group->Open();
  return group;
}

void AsyncTaskGroup::Release() {
  if (members_ != nullptr) static_cast<Group&>(*members_).ReleaseHandle();
}

}  // namespace tandem
