// Takes the place of core/internal/atomic.h, so that the real protocols run on Relacy's atomics.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <relacy/relacy.hpp>

// Relacy rewrites these names for code that uses its atomics directly.
#undef memory_order_relaxed
#undef memory_order_acquire
#undef memory_order_release
#undef memory_order_acq_rel
#undef memory_order_seq_cst

namespace tandem::internal {

inline constexpr std::size_t kCacheLineBytes = alignof(void*);

inline rl::memory_order Modelled(std::memory_order order) {
  constexpr std::array kOrders = {rl::mo_relaxed, rl::mo_consume, rl::mo_acquire,
                                  rl::mo_release, rl::mo_acq_rel, rl::mo_seq_cst};
  return kOrders.at(static_cast<std::size_t>(order));
}

template <class T>
class Atomic {
 public:
  Atomic() : Atomic(T{}) {}
  explicit Atomic(T value) { store(value, std::memory_order_relaxed); }

  T load(std::memory_order order) const { return value_.load(Modelled(order), RL_INFO); }
  void store(T value, std::memory_order order) { value_.store(value, Modelled(order), RL_INFO); }
  T exchange(T value, std::memory_order order) {
    return value_.exchange(value, Modelled(order), RL_INFO);
  }
  T fetch_add(T amount, std::memory_order order) {
    return value_.fetch_add(amount, Modelled(order), RL_INFO);
  }
  T fetch_sub(T amount, std::memory_order order) {
    return value_.fetch_sub(amount, Modelled(order), RL_INFO);
  }
  bool compare_exchange_strong(T& expected, T desired, std::memory_order order) {
    return value_.compare_exchange_strong(expected, desired, Modelled(order), RL_INFO);
  }

 private:
  rl::atomic<T> value_;
};

inline void FullFence() { rl::atomic_thread_fence(rl::mo_seq_cst, RL_INFO); }

}  // namespace tandem::internal
