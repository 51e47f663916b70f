// State that each concurrent worker of a node has to itself, such as a partial aggregate.
//
// It is leased rather than indexed by thread, since some executors rotate their threads. A thread
// tends to get the same one back, with no cache line shared on the way.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <vector>

#include "tandem/acero_lite/plan/query_pool.h"
#include "tandem/core/internal/atomic.h"

namespace tandem::acero_lite {

template <class T>
class WorkerLocal {
  struct alignas(internal::kCacheLineBytes) Slot {
    std::atomic<bool> leased = false;
    std::unique_ptr<T> state;
  };
  struct Return {
    void operator()(T* /*state*/) const { slot->leased.store(false, std::memory_order_release); }
    Slot* slot;
  };

 public:
  using Lease = std::unique_ptr<T, Return>;

  // `make` is called on the leasing thread. More than `threads` leases at once are fine, if slower.
  WorkerLocal(int threads, std::function<std::unique_ptr<T>()> make)
      : slots_(threads), make_(std::move(make)) {}
  WorkerLocal(const WorkerLocal&) = delete;
  WorkerLocal& operator=(const WorkerLocal&) = delete;
  ~WorkerLocal() { delete overflow_.load(); }

  Lease Acquire() {
    thread_local std::size_t preferred = ThreadHint();
    for (std::size_t tried = 0; tried < slots_.size(); ++tried, ++preferred) {
      Slot& slot = slots_[preferred % slots_.size()];
      // Acquire: sees what the last holder wrote before Return's release.
      if (slot.leased.exchange(true, std::memory_order_acquire)) continue;
      if (slot.state == nullptr) slot.state = make_();
      return Lease(slot.state.get(), Return{&slot});
    }
    if (overflow_.load() == nullptr) {
      auto more = std::make_unique<WorkerLocal>(static_cast<int>(slots_.size()), make_);
      if (WorkerLocal* none = nullptr; overflow_.compare_exchange_strong(none, more.get()))
        std::ignore = more.release();
    }
    return overflow_.load()->Acquire();
  }

  // Once no lease is out.
  std::vector<std::unique_ptr<T>> TakeAll() {
    std::vector<std::unique_ptr<T>> states;
    if (WorkerLocal* more = overflow_) states = more->TakeAll();
    for (Slot& slot : slots_) {
      if (slot.state != nullptr) states.push_back(std::move(slot.state));
    }
    return states;
  }

 private:
  std::vector<Slot> slots_;
  std::function<std::unique_ptr<T>()> make_;
  std::atomic<WorkerLocal*> overflow_ = nullptr;
};

}  // namespace tandem::acero_lite
