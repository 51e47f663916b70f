// The outcome of asynchronous work, and the clock that it is timed by.
#pragma once

#include <chrono>
#include <type_traits>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace tandem {

// A value or an error. Without a value, just a status.
template <class T = void>
using Result = std::conditional_t<std::is_void_v<T>, absl::Status, absl::StatusOr<T>>;

// NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): like status() on a StatusOr.
inline const absl::Status& StatusOf(const absl::Status& result) { return result; }

template <class T>
const absl::Status& StatusOf(const absl::StatusOr<T>& result) {
  return result.status();
}

using Clock = std::chrono::steady_clock;
using Duration = Clock::duration;
using TimePoint = Clock::time_point;

// Stands for any longer wait, which would overflow the clock.
inline constexpr Duration kLongestDelay = std::chrono::years(100);

}  // namespace tandem
