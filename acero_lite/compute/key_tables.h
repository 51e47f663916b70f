// Tables that give each distinct key an id of the caller's choosing.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>

#include "tandem/acero_lite/data/keys.h"

namespace tandem::acero_lite {

inline constexpr std::uint32_t kNoId = std::numeric_limits<std::uint32_t>::max();

// The ids handed out so far, and the rows of the current batch that took a new one.
struct IdCounter {
  std::uint32_t Claim(std::int64_t row) {
    new_rows.push_back(static_cast<std::int32_t>(row));
    return count++;
  }

  // Nulls are all one key.
  std::uint32_t OfNull(std::int64_t row) {
    if (null_id == kNoId) null_id = Claim(row);
    return null_id;
  }

  PodVector<std::int32_t> new_rows;
  std::uint32_t count = 0;
  std::uint32_t null_id = kNoId;
};

class KeyTable {
 public:
  virtual ~KeyTable() = default;
  virtual void Assign(const EqualityKeys& keys, std::int64_t rows, IdCounter& counter,
                      std::uint32_t* ids) = 0;
  virtual std::int64_t bytes() const = 0;
};

// An array indexed by the key while the keys lie close together, and a hash table otherwise. The
// array stays within `max_array_bytes`, unless it is well filled.
std::unique_ptr<KeyTable> MakeWordTable(Pool* pool, std::int64_t max_array_bytes);
std::unique_ptr<KeyTable> MakeBytesTable(Pool* pool);

}  // namespace tandem::acero_lite
