// Decides when a pool's workers sleep and wake, so that no task is stranded and few wake in vain.
//
//                ShouldWake              FoundWork
//     asleep  -------------->  searching ---------> busy
//        ^                       |   ^                |  |
//        +-----------------------+   +----------------+  |
//        |         GaveUp               OutOfWork        |
//        +-----------------------------------------------+
//                            TryRetire
//
// A producer wakes nobody while a worker is searching. That is safe because the searcher looks at
// the queues once more after it stops, whether it found work or gave up. Each side writes, fences
// and then reads what the other wrote, so at least one of them notices.
//
// Whoever gets Wake::kOne must wake, or start, exactly one worker, which begins by searching.
#pragma once

#include <cstdint>

#include "tandem/core/internal/atomic.h"

namespace tandem::internal {

enum class Wake { kNobody, kOne };

class alignas(kCacheLineBytes) IdleGate {
 public:
  explicit IdleGate(int capacity) : capacity_(capacity) {}

  int capacity() const { return capacity_.load(std::memory_order_relaxed); }
  void set_capacity(int capacity) { capacity_.store(capacity, std::memory_order_relaxed); }

  // After queueing a task, or raising the capacity.
  Wake ShouldWake() {
    FullFence();  // Against the one in Recheck.
    std::uint32_t seen = workers_.load(std::memory_order_relaxed);
    while (Searching(seen) == 0 && Awake(seen) < capacity()) {
      if (TryReplace(seen, seen + kAwake + kSearching)) return Wake::kOne;
    }
    return Wake::kNobody;
  }

  void OutOfWork() { workers_.fetch_add(kSearching, std::memory_order_relaxed); }

  template <class HasWork>
  Wake FoundWork(HasWork has_work) {
    workers_.fetch_sub(kSearching, std::memory_order_relaxed);
    return Recheck(has_work);
  }

  // The caller then sleeps, though it may be the one to be woken.
  template <class HasWork>
  Wake GaveUp(HasWork has_work) {
    workers_.fetch_sub(kAwake + kSearching, std::memory_order_relaxed);
    return Recheck(has_work);
  }

  bool over_capacity() const {
    return Awake(workers_.load(std::memory_order_relaxed)) > capacity();
  }

  // Whether a busy worker must sleep because the capacity was lowered. Others stay awake.
  bool TryRetire() {
    std::uint32_t seen = workers_.load(std::memory_order_relaxed);
    while (Awake(seen) > capacity()) {
      if (TryReplace(seen, seen - kAwake)) return true;
    }
    return false;
  }

 private:
  static constexpr std::uint32_t kSearching = 1;
  static constexpr std::uint32_t kAwake = 1 << 16;  // Searching or busy.

  static int Searching(std::uint32_t workers) { return static_cast<int>(workers % kAwake); }
  static int Awake(std::uint32_t workers) { return static_cast<int>(workers / kAwake); }

  bool TryReplace(std::uint32_t& expected, std::uint32_t desired) {
    return workers_.compare_exchange_strong(expected, desired, std::memory_order_relaxed);
  }

  template <class HasWork>
  Wake Recheck(HasWork has_work) {
    FullFence();  // Against the one in ShouldWake.
    return has_work() ? ShouldWake() : Wake::kNobody;
  }

  Atomic<std::uint32_t> workers_{0};
  Atomic<int> capacity_;
};

}  // namespace tandem::internal
