// Numbers the distinct combinations of some key columns, from zero, in order of first appearance.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "tandem/acero_lite/compute/key_tables.h"
#include "tandem/acero_lite/data/batch.h"

namespace tandem::acero_lite {

struct HashOptions {
  Pool* pool;
  bool collide = false;  // See Stress.
  std::int64_t max_array_bytes = kMiB;
};

class GroupIndex {
 public:
  // There is at least one key, and each IsKeyType.
  GroupIndex(std::span<const TypePtr> types, const HashOptions& options);

  Status Assign(std::span<const Column> keys, std::int64_t rows, std::uint32_t* ids);

  std::int64_t size() const { return counter_.count; }
  std::int64_t bytes() const {
    return table_->bytes() + key_bytes_ + id_of_codes_.capacity_bytes();
  }

  // The keys in order of id, as plain batches. Ends the index's use.
  StatusOr<std::vector<Batch>> TakeKeys();

 private:
  bool TryUseCodes(std::span<const Column> keys);
  Status AssignByCodes(std::span<const Column> keys, std::int64_t rows, std::uint32_t* ids);
  Status AssignByValues(std::span<const Column> keys, std::int64_t rows, std::uint32_t* ids);
  Status JoinRecentKeys();

  Pool* pool_;
  EqualityKeys loaded_;
  std::unique_ptr<KeyTable> table_;
  IdCounter counter_;

  std::vector<Batch> keys_;
  std::vector<Batch> recent_keys_;  // Small ones, to be joined into one.
  std::int64_t key_bytes_ = 0;

  // While every key is coded, each combination of codes is looked up only once.
  std::vector<DictionaryPtr> dictionaries_;
  PodVector<std::uint32_t> id_of_codes_;
};

}  // namespace tandem::acero_lite
