// Tracks a level, such as the number of running tasks, and its peak.
#pragma once

#include <atomic>
#include <cstdint>

namespace tandem::test {

class Gauge {
 public:
  void Add(std::int64_t amount) {
    const std::int64_t level = level_ += amount;
    std::int64_t peak = peak_;
    while (level > peak && !peak_.compare_exchange_weak(peak, level)) {
    }
  }

  std::int64_t level() const { return level_; }
  std::int64_t peak() const { return peak_; }

 private:
  std::atomic<std::int64_t> level_ = 0;
  std::atomic<std::int64_t> peak_ = 0;
};

}  // namespace tandem::test
