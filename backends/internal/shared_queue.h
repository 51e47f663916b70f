// An unbounded first-in, first-out queue of intrusive nodes, for any number of threads.
//
// Producers never wait: each swaps itself in as the tail and then links its predecessor. Between
// those two steps the list is broken, and a consumer that meets the break comes away empty-handed,
// as does one that finds another consumer at work. So TryPop may fail while empty() is false.
#pragma once

#include "tandem/core/internal/atomic.h"

namespace tandem::internal {

// Node has a member `Atomic<Node*> next`.
template <class Node>
class SharedQueue {
 public:
  void Push(Node* node) {
    node->next.store(nullptr, std::memory_order_relaxed);
    // Acquire and release: the link was cleared before the next producer can set it.
    Link* link = tail_.exchange(&node->next, std::memory_order_acq_rel);
    // Release: publishes the node to the acquires in PopExclusively.
    link->store(node, std::memory_order_release);
  }

  Node* TryPop() {
    if (head_.load(std::memory_order_relaxed) == nullptr) return nullptr;
    if (popping_.exchange(true, std::memory_order_acquire)) return nullptr;
    Node* node = PopExclusively();
    popping_.store(false, std::memory_order_release);
    return node;
  }

  bool empty() const { return tail_.load(std::memory_order_relaxed) == &head_; }

 private:
  using Link = Atomic<Node*>;

  Node* PopExclusively() {
    Node* first = head_.load(std::memory_order_acquire);
    if (first == nullptr) return nullptr;
    Node* second = first->next.load(std::memory_order_acquire);
    head_.store(second, std::memory_order_relaxed);
    if (second != nullptr) {
      __builtin_prefetch(second);
      return first;
    }
    // Release: the head is cleared before the next producer, which will link to it.
    Link* last = &first->next;
    if (tail_.compare_exchange_strong(last, &head_, std::memory_order_acq_rel)) return first;
    head_.store(first, std::memory_order_relaxed);  // A producer is about to write to `first`.
    return nullptr;
  }

  alignas(kCacheLineBytes) Link head_{nullptr};
  Atomic<bool> popping_{false};
  alignas(kCacheLineBytes) Atomic<Link*> tail_{&head_};  // The link that the next Push sets.
};

}  // namespace tandem::internal
