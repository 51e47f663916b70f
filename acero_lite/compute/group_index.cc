#include "tandem/acero_lite/compute/group_index.h"

#include "tandem/acero_lite/data/gather.h"
#include "tandem/acero_lite/data/simd.h"

namespace tandem::acero_lite {
namespace {

constexpr std::int64_t kMaxCombinations = std::int64_t{1} << 16;
constexpr std::size_t kMaxRecentBatches = 32;

}  // namespace

GroupIndex::GroupIndex(std::span<const TypePtr> types, const HashOptions& options)
    : pool_(options.pool),
      loaded_(pool_, options.collide),
      table_(EqualityKeys::AreWords(types) ? MakeWordTable(pool_, options.max_array_bytes)
                                           : MakeBytesTable(pool_)),
      counter_{PodVector<std::int32_t>(pool_)},
      id_of_codes_(pool_) {}

Status GroupIndex::Assign(std::span<const Column> keys, std::int64_t rows, std::uint32_t* ids) {
  return TryUseCodes(keys) ? AssignByCodes(keys, rows, ids) : AssignByValues(keys, rows, ids);
}

bool GroupIndex::TryUseCodes(std::span<const Column> keys) {
  if (std::ranges::equal(keys, dictionaries_, {}, &Column::dictionary)) return true;
  std::int64_t combinations = 1;
  std::int64_t rows_served = kMaxCombinations * 2;
  for (const Column& key : keys) {
    if (!key.coded()) return false;
    combinations *= key.dictionary()->size() + 1;  // One more for null.
    rows_served = std::min(rows_served, key.dictionary()->rows_served());
    if (2 * combinations > rows_served) return false;
  }
  dictionaries_.clear();
  for (const Column& key : keys) dictionaries_.push_back(key.dictionary());
  id_of_codes_.clear();
  id_of_codes_.resize(combinations, kNoId);
  return true;
}

Status GroupIndex::AssignByCodes(std::span<const Column> keys, std::int64_t rows,
                                 std::uint32_t* ids) {
  PodVector<std::int32_t> combination_list = CodesWithNull(keys[0], pool_);
  std::int32_t* const combinations = combination_list.data();
  for (const Column& key : keys.subspan(1)) {
    const PodVector<std::int32_t> with_null =
        key.validity().all() ? PodVector<std::int32_t>(pool_) : CodesWithNull(key, pool_);
    const std::int32_t* const codes = with_null.empty() ? key.codes() : with_null.data();
    // Sixteen bits hold every combination, and are the widest that all processors multiply in bulk.
    const auto choices = static_cast<std::uint16_t>(key.dictionary()->size() + 1);
    for (std::int64_t row = 0; row < rows; ++row)
      combinations[row] = static_cast<std::uint16_t>(
          static_cast<std::uint16_t>(combinations[row]) * choices + codes[row]);
  }
  std::uint32_t* const known = id_of_codes_.data();
#pragma GCC unroll 4
  for (std::int64_t row = 0; row < rows; ++row) ids[row] = known[combinations[row]];
  if (simd::Max(ids, rows) != kNoId) return absl::OkStatus();

  PodVector<std::int32_t> missed(pool_, rows + 1);
  std::int64_t misses = 0;
  for (std::int32_t row = 0; row < rows; ++row) {
    missed[misses] = row;
    misses += static_cast<int>(ids[row] == kNoId);
  }
  missed.resize(misses);
  PodVector<std::int32_t> firsts(pool_);  // The first row with each new combination.
  for (const std::int32_t row : missed) {
    if (std::exchange(known[combinations[row]], 0) == kNoId) firsts.push_back(row);
  }
  TANDEM_ASSIGN_OR_RETURN(const Batch examples,
                          Take(Batch{{keys.begin(), keys.end()}, rows}, firsts, pool_));
  PodVector<std::uint32_t> their_ids(pool_, examples.rows);
  TANDEM_RETURN_IF_ERROR(AssignByValues(examples.columns, examples.rows, their_ids.data()));
  for (std::int64_t i = 0; i < firsts.size(); ++i) known[combinations[firsts[i]]] = their_ids[i];
  for (const std::int32_t row : missed) ids[row] = known[combinations[row]];
  return absl::OkStatus();
}

Status GroupIndex::AssignByValues(std::span<const Column> keys, std::int64_t rows,
                                  std::uint32_t* ids) {
  TANDEM_RETURN_IF_ERROR(loaded_.Load(keys, rows));
  counter_.new_rows.clear();
  table_->Assign(loaded_, rows, counter_, ids);
  if (counter_.new_rows.empty()) return absl::OkStatus();
  TANDEM_ASSIGN_OR_RETURN(Batch fresh,
                          Take(Batch{{keys.begin(), keys.end()}, rows}, counter_.new_rows, pool_));
  TANDEM_RETURN_IF_ERROR(Flatten(fresh, pool_));
  key_bytes_ += fresh.bytes();
  recent_keys_.push_back(std::move(fresh));
  const bool enough = recent_keys_.size() == kMaxRecentBatches ||
                      TotalRows(recent_keys_) >= kDefaultBatchRows / 2 ||
                      TotalBytes(recent_keys_) >= kTargetBatchBytes / 2;
  return enough ? JoinRecentKeys() : absl::OkStatus();
}

Status GroupIndex::JoinRecentKeys() {
  if (recent_keys_.empty()) return absl::OkStatus();
  TANDEM_ASSIGN_OR_RETURN(keys_.emplace_back(), Concatenate(recent_keys_, pool_));
  key_bytes_ += keys_.back().bytes() - TotalBytes(recent_keys_);
  recent_keys_.clear();
  return absl::OkStatus();
}

StatusOr<std::vector<Batch>> GroupIndex::TakeKeys() {
  TANDEM_RETURN_IF_ERROR(JoinRecentKeys());
  table_.reset();
  return std::move(keys_);
}

}  // namespace tandem::acero_lite
