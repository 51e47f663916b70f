// The one atomic word on which a future's producer and consumer meet. Whoever arrives second acts.
//
//                       Publish
//           kEmpty -----------------> kReady        The consumer owns the result.
//            |  ^                       ^
//  Subscribe |  | TryUnsubscribe        | Publish   (waiters only)
//            v  |                       |
//          subscriber ------------------+           The producer acts for the subscriber.
//
// A subscriber is a continuation, a blocked waiter, or the mark of a dropped future. Only a waiter
// can withdraw, so a producer that sees either of the others needs no write at all.
#pragma once

#include <cstdint>

#include "tandem/core/internal/atomic.h"

namespace tandem::internal {

class Rendezvous {
 public:
  // An aligned address, with its kind in the low bits.
  using Subscriber = std::uintptr_t;
  static constexpr Subscriber kKindMask = 3;
  static constexpr Subscriber kContinuation = 1;
  static constexpr Subscriber kDropped = 3;
  static constexpr Subscriber kWaiter = 2;
  static constexpr Subscriber kEmpty = 0;

  // Producer, once the result is stored. Returns who was waiting for it, or kEmpty.
  Subscriber Publish() {
    // Acquire: sees the subscriber that the release in TrySubscribe published.
    const Subscriber seen = word_.load(std::memory_order_acquire);
    if ((seen & kPermanent) != 0) return seen;
    // Release: publishes the result to the consumer's acquires below.
    return word_.exchange(kReady, std::memory_order_acq_rel);
  }

  // Consumer. Fails if the result is already there.
  bool TrySubscribe(Subscriber subscriber) { return TryReplace(kEmpty, subscriber); }

  // Consumer. Fails if the producer has seen the waiter, and so is about to wake it.
  bool TryUnsubscribe(Subscriber waiter) { return TryReplace(waiter, kEmpty); }

  // Consumer, while not subscribed.
  bool ready() const { return word_.load(std::memory_order_acquire) == kReady; }

 private:
  static constexpr Subscriber kPermanent = kContinuation & kDropped;
  static constexpr Subscriber kReady = 4;

  bool TryReplace(Subscriber expected, Subscriber desired) {
    return word_.compare_exchange_strong(expected, desired, std::memory_order_acq_rel);
  }

  Atomic<Subscriber> word_{kEmpty};
};

}  // namespace tandem::internal
