#include "tandem/scheduler/throttle.h"

#include <algorithm>
#include <deque>
#include <mutex>
#include <utility>
#include <vector>

#include "tandem/core/internal/spin_lock.h"
#include "tandem/core/internal/thread_context.h"

namespace tandem {
namespace {

class Throttle final : public ThrottledAsyncTaskScheduler {
 public:
  Throttle(AsyncTaskScheduler& parent, std::int64_t capacity, std::unique_ptr<ThrottleQueue> queue)
      : ThrottledAsyncTaskScheduler(&parent),
        parent_(parent.shared_from_this()),
        capacity_(std::max<std::int64_t>(capacity, 1)),
        waiting_(std::move(queue)) {}

  void CloseOnAbort() {
    on_abort_ = StopCallback(stop_token(), [weak = weak_from_this()](const absl::Status&) {
      if (const auto self = weak.lock()) static_cast<Throttle&>(*self).Close();
    });
  }

  Hold TryHold() override { return parent_->TryHold(); }

  bool AddTask(std::unique_ptr<AsyncTask> task) override {
    auto owned = std::make_unique<Entry>(std::move(task));
    Entry& entry = *owned;
    Hold hold;
    Lock lock(lock_);
    if (!closed_ && entries_ == 0) hold = TryHold();
    if (closed_ || (entries_ == 0 && hold == nullptr)) return false;
    if (!waiting_->empty() || !CanAdmit(entry)) entry.BeginWaiting();
    waiting_->Push(std::move(owned));  // Nothing is counted yet, since this may throw.
    entry.CountIn(*this);
    if (entries_++ == 0) {
      hold_ = std::move(hold);
      self_ = shared_from_this();
    }
    StartWhatFits(std::move(lock));
    return true;
  }

  void Pause() override {
    const std::scoped_lock lock(lock_);
    paused_ = true;
  }

  void Resume() override {
    Lock lock(lock_);
    paused_ = false;
    StartWhatFits(std::move(lock));
  }

  void SetCapacity(std::int64_t capacity) override {
    Lock lock(lock_);
    capacity_ = std::max<std::int64_t>(capacity, 1);
    StartWhatFits(std::move(lock));
  }

  void Close() override {
    std::vector<std::unique_ptr<AsyncTask>> discarded;  // Destroyed after the lock is released.
    Lock lock(lock_);
    closed_ = true;
    while (!waiting_->empty()) discarded.push_back(waiting_->Pop());
    StartWhatFits(std::move(lock));  // Discards any that a pause caught after their admission.
  }

 private:
  using Lock = std::unique_lock<internal::SpinLock>;

  // A task on its way through. Once admitted, it gives its cost back when it is destroyed, which
  // the root does only after it has taken note of a failure.
  class Entry final : public AsyncTask {
   public:
    explicit Entry(std::unique_ptr<AsyncTask> task)
        : AsyncTask(task->options()), task_(std::move(task)) {}

    ~Entry() override {
      task_.reset();
      if (throttle_ != nullptr) throttle_->Leave(charge_);
    }

    void CountIn(Throttle& throttle) { throttle_ = &throttle; }

    Future<> Start() override { return task_->Start(); }

    void BeginWaiting() {
      if (IsTracing()) wait_ = std::make_unique<TraceWait>(options().name);
    }

    void Admit(std::int64_t charge) {
      wait_.reset();
      charge_ = charge;
    }

   private:
    Throttle* throttle_ = nullptr;
    std::unique_ptr<AsyncTask> task_;
    std::unique_ptr<TraceWait> wait_;
    std::int64_t charge_ = 0;
  };

  std::int64_t CostOf(const AsyncTask& task) const {
    return std::clamp<std::int64_t>(task.options().cost, 0, capacity_);
  }

  bool CanAdmit(const AsyncTask& task) const {
    return !paused_ && CostOf(task) <= capacity_ - charged_;
  }

  void Leave(std::int64_t charge) {
    Lock lock(lock_);
    charged_ -= charge;
    --entries_;
    StartWhatFits(std::move(lock));
  }

  // One thread at a time starts admitted tasks, and the others leave theirs to it. That keeps the
  // order, and the stack flat when tasks finish as they start. The throttle may be gone afterwards.
  void StartWhatFits(Lock lock) {
    while (!waiting_->empty() && CanAdmit(waiting_->Peek())) {
      const std::int64_t charge = CostOf(waiting_->Peek());
      charged_ += charge;
      static_cast<Entry&>(*admitted_.emplace_back(waiting_->Pop())).Admit(charge);
    }
    if (starting_) return lock.unlock();
    starting_ = true;
    ++entries_;  // The tasks may all finish meanwhile.
    while (!admitted_.empty() && (!paused_ || closed_)) {
      std::unique_ptr<AsyncTask> task = std::move(admitted_.front());
      admitted_.pop_front();
      const bool closed = closed_;
      lock.unlock();
      if (!closed) {
        // After a read that is done at once, the rest would run here, and every task wait for it.
        const internal::PostingScope posting;
        parent_->AddTask(std::move(task));
      }
      task.reset();
      lock.lock();
    }
    starting_ = false;
    if (--entries_ > 0) return lock.unlock();
    const auto self = std::move(self_);
    const Hold hold = std::move(hold_);
    lock.unlock();
  }

  const std::shared_ptr<AsyncTaskScheduler> parent_;

  alignas(internal::kCacheLineBytes) internal::SpinLock lock_;  // Guards all below but on_abort_.
  bool starting_ = false;
  bool paused_ = false;
  bool closed_ = false;
  std::int64_t capacity_;
  std::int64_t charged_ = 0;
  std::int64_t entries_ = 0;
  std::unique_ptr<ThrottleQueue> waiting_;
  std::deque<std::unique_ptr<AsyncTask>> admitted_;  // Charged for, and about to start.
  std::shared_ptr<AsyncTaskScheduler> self_;         // These two while there are entries.
  Hold hold_;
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
