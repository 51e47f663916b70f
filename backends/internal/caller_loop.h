// A runtime with no threads: its CPU and I/O executors share one queue, which the caller of
// Runtime::Wait works through. A policy decides the order and keeps the time.
#pragma once

#include <condition_variable>
#include <cstddef>
#include <memory>
#include <mutex>
#include <optional>
#include <string_view>

#include "tandem/backends/backend.h"

namespace tandem::internal {

// Called under the loop's lock.
class LoopPolicy {
 public:
  virtual ~LoopPolicy() = default;

  virtual std::string_view name() const = 0;
  virtual bool starts_in_order() const = 0;
  virtual TimePoint Now() const = 0;

  // Which of the queued tasks runs next. Zero is the oldest.
  virtual std::size_t Pick(std::size_t queued) = 0;

  // With nothing to run: lets time pass until the next alarm is `due`, or `posted` is notified.
  virtual absl::Status Idle(std::unique_lock<std::mutex>& lock, std::condition_variable& posted,
                            std::optional<TimePoint> due) = 0;
};

std::unique_ptr<Runtime> MakeCallerRuntime(std::unique_ptr<LoopPolicy> policy);

}  // namespace tandem::internal
