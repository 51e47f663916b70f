#include "tandem/core/internal/timer_queue.h"

#include "tandem/core/internal/invoke.h"

namespace tandem::internal {

void TimerQueue::Add(TimePoint due, const StopToken& stop, Callback callback) {
  const Key key(due, arrivals_++);
  StopCallback on_stop(stop, [self = shared_from_this(), key](const absl::Status& reason) {
    self->Cancel(key, reason);
  });
  std::unique_lock lock(mutex_);
  // A stop that came before the lock found nothing to cancel, and shows here instead.
  absl::Status refusal = stop.stop_requested() ? stop.status() : closed_;
  const auto arm = [&] { Arm(due); };
  if (refusal.ok()) refusal = Invoke(arm);
  if (!refusal.ok()) {
    lock.unlock();
    return std::move(callback)(std::move(refusal));
  }
  timers_.emplace(key, Timer{std::move(callback), std::move(on_stop)});
}

void TimerQueue::Close(const absl::Status& reason) {
  std::unique_lock lock(mutex_);
  closed_ = reason;
  Timers cancelled = std::exchange(timers_, {});
  lock.unlock();
  for (auto& [key, timer] : cancelled) std::move(timer.callback)(reason);
}

void TimerQueue::Cancel(Key key, const absl::Status& reason) {
  std::unique_lock lock(mutex_);
  Timers::node_type cancelled = timers_.extract(key);
  lock.unlock();
  if (cancelled) std::move(cancelled.mapped().callback)(reason);
}

void TimerQueue::Fire(TimePoint alarm) {
  Timers due;
  std::unique_lock lock(mutex_);
  alarms_.erase(alarm);
  while (!timers_.empty() && timers_.begin()->first.first <= alarm) {
    due.insert(timers_.extract(timers_.begin()));
  }
  if (!timers_.empty()) Arm(timers_.begin()->first.first);
  lock.unlock();
  for (auto& [key, timer] : due) std::move(timer.callback)(absl::OkStatus());
}

void TimerQueue::Arm(TimePoint due) {
  if (!alarms_.empty() && *alarms_.begin() <= due) return;
  set_alarm_(due, [weak = weak_from_this(), due] {
    if (const auto self = weak.lock()) self->Fire(due);
  });
  alarms_.insert(due);
}

}  // namespace tandem::internal
