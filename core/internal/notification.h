// A one-time event that threads can wait for. Abseil has one, but its packaged build lacks the
// debug checks that its header refers to unless NDEBUG is defined.
//
// Lifetime: may be destroyed as soon as a wait on it has succeeded.

#pragma once

#include <algorithm>
#include <condition_variable>
#include <mutex>

#include "tandem/core/result.h"

namespace tandem::internal {

class Notification {
 public:
  void Notify() {
    const std::scoped_lock lock(mutex_);  // Held throughout, so that no waiter leaves meanwhile.
    notified_ = true;
    changed_.notify_all();
  }

  // Returns whether it was notified in time.
  bool WaitFor(Duration timeout = kLongestDelay) {
    std::unique_lock lock(mutex_);
    return changed_.wait_for(lock, std::min(timeout, kLongestDelay), [this] { return notified_; });
  }

 private:
  std::mutex mutex_;  // Guards notified_.
  std::condition_variable changed_;
  bool notified_ = false;
};

}  // namespace tandem::internal
