// One executor's pending timers. It does the ordering and cancelling, so a backend supplies only an
// alarm that cannot be cancelled.
//
// Threading: any thread may call anything. Callbacks run with no lock held.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <utility>

#include "absl/functional/any_invocable.h"
#include "absl/status/status.h"

#include "tandem/core/result.h"
#include "tandem/core/stop_token.h"

namespace tandem::internal {

class TimerQueue : public std::enable_shared_from_this<TimerQueue> {
 public:
  using Ring = absl::AnyInvocable<void() &&>;
  using SetAlarm = absl::AnyInvocable<void(TimePoint, Ring)>;
  using Callback = absl::AnyInvocable<void(absl::Status) &&>;

  // `set_alarm` is called under the queue's lock, and never after Close. If its first call throws,
  // that timer fails.
  explicit TimerQueue(SetAlarm set_alarm) : set_alarm_(std::move(set_alarm)) {}

  // Calls `callback` once: with OK at `due`, or earlier with the reason of `stop` or Close.
  void Add(TimePoint due, const StopToken& stop, Callback callback);

  // Cancels every timer, present and future.
  void Close(const absl::Status& reason);

 private:
  using Key = std::pair<TimePoint, std::uint64_t>;  // Equal times fire in order of arrival.
  struct Timer {
    Callback callback;
    StopCallback on_stop;
  };
  using Timers = std::map<Key, Timer>;

  void Cancel(Key key, const absl::Status& reason);
  void Fire(TimePoint alarm);
  void Arm(TimePoint due);  // With mutex_ held.

  std::mutex mutex_;  // Guards all below.
  SetAlarm set_alarm_;
  Timers timers_;
  std::set<TimePoint> alarms_;
  absl::Status closed_;
  std::atomic<std::uint64_t> arrivals_ = 0;
};

}  // namespace tandem::internal
