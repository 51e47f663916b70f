#include "tandem/core/internal/alarm_thread.h"

#include <utility>

#include "tandem/core/thread.h"

namespace tandem::internal {

void AlarmThread::Set(TimePoint due, absl::AnyInvocable<void() &&> ring) {
  const std::scoped_lock lock(mutex_);
  if (!thread_.joinable()) thread_ = StartThread("timer", [this] { Run(); }).value();
  alarms_.emplace(due, std::move(ring));
  changed_.notify_one();
}

void AlarmThread::Run() {
  std::unique_lock lock(mutex_);
  while (true) {
    if (alarms_.empty()) {
      changed_.wait(lock);
    } else if (const TimePoint due = alarms_.begin()->first; Clock::now() < due) {
      changed_.wait_until(lock, due);
    } else {
      auto ring = std::move(alarms_.extract(alarms_.begin()).mapped());
      lock.unlock();
      std::move(ring)();
      lock.lock();
    }
  }
}

}  // namespace tandem::internal
