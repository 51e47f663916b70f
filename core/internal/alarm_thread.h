// The one thread that keeps time for every backend without timers of its own.
#pragma once

#include <condition_variable>
#include <map>
#include <mutex>
#include <thread>

#include "absl/functional/any_invocable.h"

#include "tandem/core/result.h"

namespace tandem::internal {

// Use through PerProcess, which never destroys it.
class AlarmThread {
 public:
  // Calls `ring` on this thread at `due` or soon after. Throws if the thread cannot start.
  void Set(TimePoint due, absl::AnyInvocable<void() &&> ring);

 private:
  [[noreturn]] void Run();

  std::mutex mutex_;  // Guards all below.
  std::condition_variable changed_;
  std::multimap<TimePoint, absl::AnyInvocable<void() &&>> alarms_;
  std::thread thread_;
};

}  // namespace tandem::internal
