// Tells when an input's last batch has been dealt with, whether its total comes early or late.
//
// Threading: any thread may call anything. Counting writes to no shared cache line.
#pragma once

#include <atomic>
#include <cstdint>
#include <vector>

#include "tandem/acero_lite/plan/query_pool.h"
#include "tandem/core/internal/atomic.h"

namespace tandem::acero_lite {

class ShardedCount {
 public:
  explicit ShardedCount(int threads) : shards_(2 * static_cast<std::size_t>(threads)) {}

  void Add(std::int64_t amount) { shards_[ThreadHint() % shards_.size()].count += amount; }

  std::int64_t Sum() const {
    std::int64_t sum = 0;
    for (const Shard& shard : shards_) sum += shard.count;
    return sum;
  }

 private:
  struct alignas(internal::kCacheLineBytes) Shard {
    Counter count = 0;
  };
  std::vector<Shard> shards_;
};

// Exactly one call returns true. Its caller sees what was written before every other.
class BatchCounter {
 public:
  explicit BatchCounter(int threads) : counted_(threads) {}

  bool Count() {
    counted_.Add(1);
    return TryComplete();
  }

  bool SetTotal(std::int64_t total) {
    total_ = total;
    return TryComplete();
  }

 private:
  // All sequentially consistent: of the last count and the total, at least one sees the other.
  bool TryComplete() {
    const std::int64_t total = total_;
    return total >= 0 && counted_.Sum() == total && !completed_.test_and_set();
  }

  ShardedCount counted_;
  Counter total_ = -1;
  std::atomic_flag completed_;
};

}  // namespace tandem::acero_lite
