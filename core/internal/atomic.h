// The atomics that the lock-free protocols are written against. The model checker substitutes its
// own version of this header, and so runs the real code.
#pragma once

#include <atomic>
#include <cstddef>
#include <mutex>

namespace tandem::internal {

inline constexpr std::size_t kCacheLineBytes = 64;

template <class T>
using Atomic = std::atomic<T>;

using Mutex = std::mutex;

// Of two threads that each write, fence and then read, at least one sees the other's write.
inline void FullFence() { std::atomic_thread_fence(std::memory_order_seq_cst); }

// Tells the processor that this thread is in a spin loop.
inline void SpinPause() {
#ifdef __x86_64__
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

}  // namespace tandem::internal
