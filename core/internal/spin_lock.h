// A lock for a few instructions that many threads take in quick succession, where std::mutex would
// spend far longer putting them to sleep and waking them.

#pragma once

#include <atomic>
#include <thread>

#include "tandem/core/internal/atomic.h"

namespace tandem::internal {

class SpinLock {
 public:
  void lock() {
    constexpr int kSpinsBeforeYielding = 16;  // By then the holder has likely lost its core.
    // Acquire: sees what the last holder wrote before the release in unlock.
    for (int spins = 0; held_.exchange(true, std::memory_order_acquire);) {
      while (held_.load(std::memory_order_relaxed)) {
        ++spins < kSpinsBeforeYielding ? SpinPause() : std::this_thread::yield();
      }
    }
  }

  void unlock() { held_.store(false, std::memory_order_release); }

 private:
  std::atomic<bool> held_ = false;
};

}  // namespace tandem::internal
