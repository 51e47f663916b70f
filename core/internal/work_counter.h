// Counts an executor's outstanding work, without a cache line that all threads write.
//
// Each thread adds to its own pair of ever-growing totals. A reader sums `ended` first and `begun`
// second: equal sums then mean that nothing was outstanding at the moment between the two passes.
// All accesses are sequentially consistent, which that argument and Executor's phase rely on.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "tandem/core/internal/atomic.h"

namespace tandem::internal {

class WorkCounter {
 public:
  void Begin(std::uint64_t count = 1) { OwnSlot().begun += count; }
  void End(std::uint64_t count = 1) { OwnSlot().ended += count; }

  std::uint64_t begun() const { return Sum(&Slot::begun); }
  std::uint64_t ended() const { return Sum(&Slot::ended); }

 private:
  // Beyond this many threads, some share a slot, which is slower but still right.
  static constexpr unsigned kSlots = 128;

  struct alignas(kCacheLineBytes) Slot {
    std::atomic<std::uint64_t> begun = 0;
    std::atomic<std::uint64_t> ended = 0;
  };

  Slot& OwnSlot() {
    static constinit std::atomic<unsigned> threads_seen = 0;
    static constinit thread_local unsigned index = kSlots;
    if (index == kSlots) [[unlikely]] {
      index = threads_seen++ % kSlots;
    }
    return slots_[index];
  }

  std::uint64_t Sum(std::atomic<std::uint64_t> Slot::* total) const {
    std::uint64_t sum = 0;
    for (const Slot& slot : slots_) sum += slot.*total;
    return sum;
  }

  std::array<Slot, kSlots> slots_;
};

}  // namespace tandem::internal
