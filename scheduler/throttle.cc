#include "tandem/scheduler/throttle.h"

#include <algorithm>
#include <deque>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

namespace tandem {
namespace {

class Throttle final : public ThrottledAsyncTaskScheduler {
 public:
  Throttle(AsyncTaskScheduler& parent, std::int64_t capacity, std::unique_ptr<ThrottleQueue> queue)
      : ThrottledAsyncTaskScheduler(&parent),
        parent_(parent.shared_from_this()),
        waiting_(std::move(queue)),
        capacity_(std::max<std::int64_t>(capacity, 1)) {}

  void CloseOnAbort() {
    on_abort_ = StopCallback(stop_token(), [weak = weak_from_this()](const absl::Status&) {
      if (const auto self = weak.lock()) static_cast<Throttle&>(*self).Close();
    });
  }

  Hold TryHold() override { return parent_->TryHold(); }

  bool AddTask(std::unique_ptr<AsyncTask> task) override {
    Hold hold = TryHold();
    if (hold == nullptr) return false;
    auto entry = std::make_unique<Entry>(std::move(task), *this, std::move(hold));
    std::unique_lock lock(mutex_);
    if (closed_) return false;
    if (!waiting_->empty() || !CanAdmit(*entry)) entry->BeginWaiting();
    waiting_->Push(std::move(entry));
    StartWhatFits(std::move(lock));
    return true;
  }

  void Pause() override {
    const std::scoped_lock lock(mutex_);
    paused_ = true;
  }

  void Resume() override {
    std::unique_lock lock(mutex_);
    paused_ = false;
    StartWhatFits(std::move(lock));
  }

  void SetCapacity(std::int64_t capacity) override {
    std::unique_lock lock(mutex_);
    capacity_ = std::max<std::int64_t>(capacity, 1);
    StartWhatFits(std::move(lock));
  }

  void Close() override {
    std::vector<std::unique_ptr<AsyncTask>> discarded;  // Destroyed after the lock is released.
    std::unique_lock lock(mutex_);
    closed_ = true;
    while (!waiting_->empty()) discarded.push_back(waiting_->Pop());
    StartWhatFits(std::move(lock));  // Discards any that a pause caught after their admission.
  }

 private:
  // A task on its way through. Once admitted, it gives its cost back when it is destroyed, which
  // the root does only after it has taken note of a failure.
  class Entry final : public AsyncTask {
   public:
    Entry(std::unique_ptr<AsyncTask> task, Throttle& throttle, Hold hold)
        : AsyncTask(task->options()),
          hold_(std::move(hold)),
          throttle_(throttle.shared_from_this(), &throttle),
          task_(std::move(task)) {}

    ~Entry() override {
      task_.reset();
      if (charge_) throttle_->GiveBack(*charge_);
    }

    Future<> Start() override { return task_->Start(); }

    void BeginWaiting() { wait_.emplace(options().name); }

    void Admit(std::int64_t charge) {
      wait_.reset();
      charge_ = charge;
    }

   private:
    Hold hold_;
    std::shared_ptr<Throttle> throttle_;
    std::unique_ptr<AsyncTask> task_;
    std::optional<TraceWait> wait_;
    std::optional<std::int64_t> charge_;
  };

  std::int64_t CostOf(const AsyncTask& task) const {
    return std::clamp<std::int64_t>(task.options().cost, 0, capacity_);
  }

  bool CanAdmit(const AsyncTask& task) const {
    return !paused_ && CostOf(task) <= capacity_ - charged_;
  }

  void GiveBack(std::int64_t charge) {
    std::unique_lock lock(mutex_);
    charged_ -= charge;
    StartWhatFits(std::move(lock));
  }

  // One thread at a time starts admitted tasks, and the others leave theirs to it. That keeps the
  // order, and the stack flat when tasks finish as they start.
  void StartWhatFits(std::unique_lock<std::mutex> lock) {
    while (!waiting_->empty() && CanAdmit(waiting_->Peek())) {
      const std::int64_t charge = CostOf(waiting_->Peek());
      charged_ += charge;
      static_cast<Entry&>(*admitted_.emplace_back(waiting_->Pop())).Admit(charge);
    }
    if (starting_ || admitted_.empty()) return lock.unlock();
    const auto self = shared_from_this();  // The last task may take the last reference with it.
    starting_ = true;
    while (!admitted_.empty() && (!paused_ || closed_)) {
      std::unique_ptr<AsyncTask> task = std::move(admitted_.front());
      admitted_.pop_front();
      const bool closed = closed_;
      lock.unlock();
      if (!closed) parent_->AddTask(std::move(task));
      task.reset();
      lock.lock();
    }
    starting_ = false;
    lock.unlock();
  }

  const std::shared_ptr<AsyncTaskScheduler> parent_;

  std::mutex mutex_;  // Guards all below but on_abort_.
  std::unique_ptr<ThrottleQueue> waiting_;
  std::deque<std::unique_ptr<AsyncTask>> admitted_;  // Charged for, and about to start.
  std::int64_t capacity_;
  std::int64_t charged_ = 0;
  bool starting_ = false;
  bool paused_ = false;
  bool closed_ = false;
  StopCallback on_abort_;
};

}  // namespace

std::shared_ptr<ThrottledAsyncTaskScheduler> ThrottledAsyncTaskScheduler::Make(
    AsyncTaskScheduler& parent, std::int64_t capacity, std::unique_ptr<ThrottleQueue> queue) {
  auto throttle = std::make_shared<Throttle>(parent, capacity, std::move(queue));
  throttle->CloseOnAbort();
  return throttle;
}

}  // namespace tandem
