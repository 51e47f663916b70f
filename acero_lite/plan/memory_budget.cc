#include "tandem/acero_lite/plan/memory_budget.h"

#include <algorithm>

#include "tandem/acero_lite/plan/query_pool.h"

namespace tandem::acero_lite {
namespace {

// Only this share of the limit is reserved. The rest is for what running tasks hold.
constexpr std::int64_t kLimitPerReservedByte = 2;

}  // namespace

bool Reservation::TryResize(std::int64_t bytes) {
  if (bytes != bytes_ && !account_->TryAdd(bytes - bytes_)) return false;
  bytes_ = bytes;
  return true;
}

MemoryBudget::MemoryBudget(std::int64_t limit_bytes, const Stress& stress)
    : limit_bytes_(limit_bytes),
      stress_(stress),
      free_bytes_(limit_bytes / kLimitPerReservedByte) {}

Status MemoryBudget::CheckFloors() const {
  const std::scoped_lock lock(mutex_);
  if (free_bytes_ >= 0) return absl::OkStatus();
  const std::int64_t needed = limit_bytes_ - free_bytes_ * kLimitPerReservedByte;
  return UsageError("the memory limit is too low: this plan needs at least ",
                    (needed + kMiB - 1) / kMiB, " MiB");
}

MemoryAccount::MemoryAccount(MemoryBudget& budget, std::int64_t floor_bytes, Counter& peak_bytes)
    : budget_(budget), floor_bytes_(floor_bytes), peak_bytes_(peak_bytes) {
  const std::scoped_lock lock(budget_.mutex_);
  budget_.free_bytes_ -= floor_bytes;
}

bool MemoryAccount::TryAdd(std::int64_t bytes) {
  const Stress& stress = budget_.stress_;
  if (bytes > 0 && (stress.spill || (stress.refuse_reservation && stress.refuse_reservation())))
    return false;
  const std::scoped_lock lock(budget_.mutex_);
  const std::int64_t drawn =
      std::max(used_bytes_ + bytes, floor_bytes_) - std::max(used_bytes_, floor_bytes_);
  if (drawn > 0 && drawn > budget_.free_bytes_) return false;
  budget_.free_bytes_ -= drawn;
  used_bytes_ += bytes;
  RaiseTo(peak_bytes_, used_bytes_);
  return true;
}

}  // namespace tandem::acero_lite
