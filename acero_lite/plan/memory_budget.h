// Shares one query's memory among its nodes. Nothing ever waits on it.
//
// Each node has a floor, which it can always use. Above that it draws on what the floors leave, and
// may be refused: a scan then reads less far ahead, and a pipeline breaker spills.
//
// Threading: any thread may call anything. Calls take a lock, so reserve in large steps.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>

#include "tandem/acero_lite/data/status.h"
#include "tandem/acero_lite/plan/query_options.h"

namespace tandem::acero_lite {

class MemoryAccount;

// Bytes charged to an account, and given back on destruction. Belongs to one thread at a time.
class Reservation {
 public:
  explicit Reservation(MemoryAccount& account) : account_(&account) {}
  Reservation(Reservation&& other) noexcept
      : account_(other.account_), bytes_(std::exchange(other.bytes_, 0)) {}
  Reservation& operator=(Reservation&&) = delete;
  ~Reservation() { std::ignore = TryResize(0); }

  // Shrinking always succeeds.
  [[nodiscard]] bool TryResize(std::int64_t bytes);
  std::int64_t bytes() const { return bytes_; }

 private:
  MemoryAccount* account_;
  std::int64_t bytes_ = 0;
};

class MemoryBudget {
 public:
  MemoryBudget(std::int64_t limit_bytes, const Stress& stress);

  // Fails, with the limit that would do, if the floors so far do not fit.
  Status CheckFloors() const;

 private:
  friend MemoryAccount;

  const std::int64_t limit_bytes_;
  const Stress& stress_;
  mutable std::mutex mutex_;  // Guards free_bytes_ and every account.
  std::int64_t free_bytes_;
};

// One node's share. Must outlive its reservations.
class MemoryAccount {
 public:
  MemoryAccount(MemoryBudget& budget, std::int64_t floor_bytes, Counter& peak_bytes);

 private:
  friend Reservation;
  bool TryAdd(std::int64_t bytes);

  MemoryBudget& budget_;
  const std::int64_t floor_bytes_;
  Counter& peak_bytes_;
  std::int64_t used_bytes_ = 0;
};

}  // namespace tandem::acero_lite
