// A worker's own tasks: the bounded form of the deque by Chase and Lev (2005), with the orderings
// of Lê, Pop, Cohen and Zappa Nardelli (2013).
//
// The owner pushes and pops at the bottom. Any thread steals at the top. The two can only meet on
// the last node, which goes to whoever advances `top_`.
#pragma once

#include <array>
#include <cstdint>

#include "tandem/core/internal/atomic.h"

namespace tandem::internal {

template <class Node, std::int64_t kSlots>
class StealingDeque {
 public:
  // Owner. Fails if the deque is full.
  bool TryPush(Node* node) {
    const std::int64_t bottom = bottom_.load(std::memory_order_relaxed);
    // Acquire: the thief that advanced the top has finished reading the slot that is reused here.
    if (bottom - top_.load(std::memory_order_acquire) >= kSlots) return false;
    Slot(bottom).store(node, std::memory_order_relaxed);
    // Release, as is every store to the bottom: publishes nodes to the acquire in TrySteal.
    bottom_.store(bottom + 1, std::memory_order_release);
    return true;
  }

  // Owner. Takes the newest node.
  Node* TryPop() {
    if (empty()) return nullptr;
    const std::int64_t last = bottom_.load(std::memory_order_relaxed) - 1;
    bottom_.store(last, std::memory_order_release);
    FullFence();  // Against TrySteal's: a thief sees the claim, or the owner sees the theft.
    const std::int64_t top = top_.load(std::memory_order_relaxed);
    Node* node = Slot(last).load(std::memory_order_relaxed);
    if (top < last) return node;
    if (top > last || !TryAdvanceTop(top)) node = nullptr;
    bottom_.store(last + 1, std::memory_order_release);
    return node;
  }

  // Anyone. Takes the oldest node, unless another thread gets there first.
  Node* TrySteal() {
    if (empty()) return nullptr;
    const std::int64_t top = top_.load(std::memory_order_acquire);
    FullFence();  // Against TryPop's.
    if (top >= bottom_.load(std::memory_order_acquire)) return nullptr;
    Node* node = Slot(top).load(std::memory_order_relaxed);
    return TryAdvanceTop(top) ? node : nullptr;
  }

  bool empty() const {
    return top_.load(std::memory_order_relaxed) >= bottom_.load(std::memory_order_relaxed);
  }

 private:
  Atomic<Node*>& Slot(std::int64_t position) {
    return slots_[static_cast<std::uint64_t>(position) % kSlots];
  }

  bool TryAdvanceTop(std::int64_t top) {
    return top_.compare_exchange_strong(top, top + 1, std::memory_order_seq_cst);
  }

  alignas(kCacheLineBytes) Atomic<std::int64_t> top_{0};
  Atomic<std::int64_t> bottom_{0};
  std::array<Atomic<Node*>, kSlots> slots_{};
};

}  // namespace tandem::internal
