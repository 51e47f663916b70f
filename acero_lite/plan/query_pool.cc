#include "tandem/acero_lite/plan/query_pool.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <mutex>
#include <string>
#include <vector>

#include "tandem/core/internal/atomic.h"
#include "tandem/core/machine.h"

namespace tandem::acero_lite {
namespace {

constexpr std::int64_t kAlignment = arrow::kDefaultBufferAlignment;
constexpr std::int64_t kSmallestBlock = 256;
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
constexpr std::int64_t kLargestCachedBlock = 0;  // Sanitizers must see where a block's life ends.
#else
constexpr std::int64_t kLargestCachedBlock = 256 * kKiB;
#endif
// Each doubling of size has this many classes, which bounds what rounding up wastes.
constexpr int kClassesPerDoubling = 8;
constexpr int kClasses = 11 * kClassesPerDoubling;

struct SizeClass {
  int index;
  std::int64_t bytes;
};

SizeClass ClassOf(std::int64_t size) {
  const auto last = static_cast<std::uint64_t>(std::max(size, kSmallestBlock) - 1);
  const int shift = static_cast<int>(std::bit_width(last)) - 4;
  const auto steps = static_cast<int>(last >> shift);  // From 8 to 15.
  return {(shift - 5) * kClassesPerDoubling + steps - kClassesPerDoubling + 1,
          std::int64_t{steps + 1} << shift};
}

// Arrow's default, mimalloc, is the fastest, but its huge pages keep up to 200 MiB more resident
// than is in use, which a tight limit cannot spare.
Pool* AllocatorFor(std::int64_t limit_bytes) {
  return limit_bytes < 1024 * kMiB ? arrow::system_memory_pool() : arrow::default_memory_pool();
}

class QueryPool final : public Pool {
 public:
  QueryPool(std::int64_t limit_bytes, int threads, std::shared_ptr<QueryStats> stats)
      : limit_bytes_(limit_bytes),
        caches_(std::bit_ceil(2 * static_cast<unsigned>(threads) + 2)),
        cache_bytes_(std::min(2 * kMiB, limit_bytes / 16 / std::ssize(caches_))),
        stats_(std::move(stats)) {}

  // Called when the handle goes.
  void Close() {
    for (Cache& cache : caches_) {
      const std::scoped_lock lock(cache.mutex);
      cache.closed = true;
      for (Block* block : cache.blocks) {
        while (block != nullptr) {
          const Block freed = *block;
          FreeUncached(reinterpret_cast<std::uint8_t*>(block), freed.bytes, kAlignment);
          block = freed.next;
        }
      }
    }
    Unreference(1);
  }

  arrow::Status Allocate(std::int64_t size, std::int64_t alignment, std::uint8_t** out) override {
    if (size < 0) return arrow::Status::Invalid("negative allocation size");
    if (!IsCached(size, alignment)) return AllocateUncached(size, alignment, out);
    const SizeClass size_class = ClassOf(size);
    Cache& cache = OwnCache();
    std::unique_lock lock(cache.mutex);
    if (Block* block = cache.closed ? nullptr : cache.blocks[size_class.index]) {
      cache.blocks[size_class.index] = block->next;
      cache.bytes -= size_class.bytes;
      *out = reinterpret_cast<std::uint8_t*>(block);
      return arrow::Status::OK();
    }
    lock.unlock();
    return AllocateUncached(size_class.bytes, kAlignment, out);
  }

  arrow::Status Reallocate(std::int64_t old_size, std::int64_t new_size, std::int64_t alignment,
                           std::uint8_t** memory) override {
    std::uint8_t* moved = nullptr;
    ARROW_RETURN_NOT_OK(Allocate(new_size, alignment, &moved));
    std::memcpy(moved, *memory, std::min(old_size, new_size));
    Free(std::exchange(*memory, moved), old_size, alignment);
    return arrow::Status::OK();
  }

  void Free(std::uint8_t* memory, std::int64_t size, std::int64_t alignment) override {
    if (!IsCached(size, alignment)) return FreeUncached(memory, size, alignment);
    const SizeClass size_class = ClassOf(size);
    Cache& cache = OwnCache();
    std::unique_lock lock(cache.mutex);
    if (!cache.closed && cache.bytes + size_class.bytes <= cache_bytes_) {
      cache.blocks[size_class.index] =
          new (memory) Block{cache.blocks[size_class.index], size_class.bytes};
      cache.bytes += size_class.bytes;
      return;
    }
    lock.unlock();
    FreeUncached(memory, size_class.bytes, kAlignment);
  }

  std::int64_t bytes_allocated() const override { return references_; }
  std::int64_t max_memory() const override { return stats_->peak_bytes; }
  std::int64_t total_bytes_allocated() const override { return -1; }
  std::int64_t num_allocations() const override { return -1; }
  std::string backend_name() const override { return source_->backend_name(); }

 private:
  struct Block {
    Block* next;
    std::int64_t bytes;
  };

  struct alignas(internal::kCacheLineBytes) Cache {
    std::mutex mutex;  // Guards all below. Seldom contended.
    std::array<Block*, kClasses> blocks{};
    std::int64_t bytes = 0;
    bool closed = false;
  };

  static bool IsCached(std::int64_t size, std::int64_t alignment) {
    return size < kLargestCachedBlock && alignment <= kAlignment;
  }

  Cache& OwnCache() { return caches_[ThreadHint() & (caches_.size() - 1)]; }

  arrow::Status AllocateUncached(std::int64_t size, std::int64_t alignment, std::uint8_t** out) {
    if (size > 0 && allocated_since_check_.fetch_add(size) + size > limit_bytes_ / 32 &&
        allocated_since_check_.exchange(0) > 0) {
      ReleaseIfBloated();
    }
    ARROW_RETURN_NOT_OK(source_->Allocate(size, alignment, out));
    RaiseTo(stats_->peak_bytes, references_ += size + 1);
    return arrow::Status::OK();
  }

  // The allocator keeps freed memory resident for reuse. Taking that away costs page faults, so it
  // is done only once the process has grown well beyond what the query holds.
  void ReleaseIfBloated() {
    const auto excess = [this] { return ResidentBytes() - references_; };
    const std::int64_t now = excess();
    if (usual_excess_ == 0) usual_excess_ = now;
    if (now <= usual_excess_ + std::max(limit_bytes_ / 8, 16 * kMiB)) return;
    source_->ReleaseUnused();
    usual_excess_ = excess();
  }

  void FreeUncached(std::uint8_t* memory, std::int64_t size, std::int64_t alignment) {
    source_->Free(memory, size, alignment);
    Unreference(size + 1);
  }

  void Unreference(std::int64_t count) {
    if (references_.fetch_sub(count) == count) delete this;
  }

  const std::int64_t limit_bytes_;
  Pool* const source_ = AllocatorFor(limit_bytes_);
  std::vector<Cache> caches_;
  const std::int64_t cache_bytes_;
  const std::shared_ptr<QueryStats> stats_;
  // One for the handle, and one per allocation and per byte.
  alignas(internal::kCacheLineBytes) Counter references_ = 1;
  Counter allocated_since_check_ = 0;
  Counter usual_excess_ = 0;
};

}  // namespace

std::shared_ptr<Pool> MakeQueryPool(std::int64_t limit_bytes, int threads,
                                    std::shared_ptr<QueryStats> stats) {
  return {new QueryPool(limit_bytes, threads, std::move(stats)),
          [](QueryPool* pool) { pool->Close(); }};
}

void RaiseTo(Counter& peak, std::int64_t value) {
  std::int64_t seen = peak.load(std::memory_order_relaxed);
  while (value > seen && !peak.compare_exchange_weak(seen, value, std::memory_order_relaxed)) {
  }
}

unsigned ThreadHint() {
  static constinit std::atomic<unsigned> threads_seen = 0;
  thread_local const unsigned kHint = threads_seen++;
  return kHint;
}

}  // namespace tandem::acero_lite
