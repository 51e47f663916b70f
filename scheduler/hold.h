// Counts what a scheduler or group is still waiting for.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>

#include "tandem/core/internal/atomic.h"

namespace tandem {

namespace internal {
class HoldCount;
struct ReleaseHold {
  void operator()(HoldCount* count) const;
};
}  // namespace internal

// Keeps something from finishing until it is destroyed or reset. Move-only, and possibly empty.
using Hold = std::unique_ptr<internal::HoldCount, internal::ReleaseHold>;

namespace internal {

// Starts at one, for FirstHold. Once it has reached zero it stays there.
class HoldCount {
 public:
  Hold FirstHold() { return Hold(this); }

  Hold TryAdd() {
    std::int64_t seen = count_.load(std::memory_order_relaxed);
    while (seen > 0 && !count_.compare_exchange_weak(seen, seen + 1, std::memory_order_relaxed)) {
    }
    return Hold(seen > 0 ? this : nullptr);
  }

 protected:
  ~HoldCount() = default;

  // Called by whoever releases the last hold, who sees the writes of all other holders.
  virtual void OnLastRelease() noexcept = 0;

 private:
  friend ReleaseHold;

  alignas(kCacheLineBytes) std::atomic<std::int64_t> count_ = 1;
};

inline void ReleaseHold::operator()(HoldCount* count) const {
  if (count->count_.fetch_sub(1, std::memory_order_acq_rel) == 1) count->OnLastRelease();
}

}  // namespace internal
}  // namespace tandem
