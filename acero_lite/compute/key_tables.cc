#include "tandem/acero_lite/compute/key_tables.h"

#include <array>
#include <bit>
#include <cstring>

namespace tandem::acero_lite {
namespace {

// Rows are inserted this many at a time, so that a table grows by what it needs, not by a batch.
constexpr std::int64_t kStepRows = 1024;

// Open addressing with linear probing, at most half full. A Slot has an `id`.
template <class Slot>
class Slots {
 public:
  explicit Slots(Pool* pool) : pool_(pool), slots_(pool) {}

  bool NeedsRoomFor(std::int64_t keys) const { return 2 * keys > slots_.size(); }

  // Empties the table, and returns the old slots.
  PodVector<Slot> Resize(std::int64_t keys) {
    const std::uint64_t size = std::bit_ceil(2 * static_cast<std::uint64_t>(keys));
    shift_ = 64 - std::countr_zero(size);
    return std::exchange(
        slots_, PodVector<Slot>(pool_, static_cast<std::int64_t>(size), Slot{.id = kNoId}));
  }

  PodVector<Slot> Clear() { return std::exchange(slots_, PodVector<Slot>(pool_)); }
  const Slot& Home(std::uint64_t hash) const { return slots_.data()[hash >> shift_]; }
  void Prefetch(std::uint64_t hash) const { __builtin_prefetch(&Home(hash)); }

  // The slot that `matches`, or else the free one where it belongs.
  template <class Matches>
  Slot& Find(std::uint64_t hash, Matches matches) {
    for (auto i = static_cast<std::int64_t>(hash >> shift_);; i = (i + 1) & (slots_.size() - 1)) {
      if (slots_[i].id == kNoId || matches(slots_[i])) return slots_[i];
    }
  }

  void Insert(std::uint64_t hash, const Slot& slot) {
    if (slot.id != kNoId) Find(hash, [](const Slot&) { return false; }) = slot;
  }

  std::int64_t bytes() const { return slots_.capacity_bytes(); }

 private:
  Pool* pool_;
  PodVector<Slot> slots_;
  int shift_ = 0;
};

class WordTable final : public KeyTable {
 public:
  WordTable(Pool* pool, std::int64_t max_array_bytes)
      : pool_(pool), max_array_size_(max_array_bytes / 4), array_(pool), slots_(pool) {}

  void Assign(const EqualityKeys& keys, std::int64_t rows, IdCounter& counter,
              std::uint32_t* ids) override {
    const std::uint64_t* const words = keys.words();
    const Validity valid = keys.validity();
    rows_seen_ += rows;
    for (std::int64_t row = 0; row < rows;) {
      if (!array_.empty()) {
        row = AssignByArray(words, valid, row, rows, counter, ids);
      } else if (const std::int64_t end = std::min(rows, row + kStepRows);
                 !slots_.NeedsRoomFor(counter.count + end - row)) {
        AssignByHash(keys, row, end, counter, ids);
        row = end;
        continue;
      }
      if (row < rows) Reorganize(keys, row, rows, counter.count);
    }
  }

  std::int64_t bytes() const override { return array_.capacity_bytes() + slots_.bytes(); }

 private:
  struct Slot {
    std::uint64_t word;
    std::uint32_t id;
  };

  // Returns the first row whose key lies outside the array.
  std::int64_t AssignByArray(const std::uint64_t* words, Validity valid, std::int64_t row,
                             std::int64_t rows, IdCounter& counter, std::uint32_t* ids) {
    std::uint32_t* const array = array_.data();
    const auto size = static_cast<std::uint64_t>(array_.size());
    for (const std::uint64_t base = base_; row < rows; ++row) {
      if (!valid[row]) {
        ids[row] = counter.OfNull(row);
        continue;
      }
      const std::uint64_t index = words[row] - base;
      if (index >= size) break;
      if (array[index] == kNoId) array[index] = counter.Claim(row);
      ids[row] = array[index];
    }
    return row;
  }

  void AssignByHash(const EqualityKeys& keys, std::int64_t first, std::int64_t end,
                    IdCounter& counter, std::uint32_t* ids) {
    const std::uint64_t* const words = keys.words();
    const Validity valid = keys.validity();
    std::array<std::uint64_t, kStepRows + kPrefetchRows> hashes;
    for (std::int64_t row = first; row < end; ++row)
      hashes[row - first] = keys.HashWord(words[row]);
    std::fill_n(hashes.begin() + (end - first), kPrefetchRows, 0);
    for (std::int64_t row = first; row < end; ++row) {
      slots_.Prefetch(hashes[row - first + kPrefetchRows]);
      if (!valid[row]) {
        ids[row] = counter.OfNull(row);
        continue;
      }
      Slot& slot = slots_.Find(hashes[row - first], [word = words[row]](const Slot& other) {
        return other.word == word;
      });
      if (slot.id == kNoId) slot = {words[row], counter.Claim(row)};
      ids[row] = slot.id;
    }
  }

  // Makes room for the rest of the batch, in whichever form now suits the keys.
  void Reorganize(const EqualityKeys& keys, std::int64_t first, std::int64_t rows,
                  std::int64_t known) {
    PodVector<Slot> entries = slots_.Clear();
    for (std::int64_t i = 0; i < array_.size(); ++i) {
      if (array_[i] != kNoId) entries.push_back({base_ + i, array_[i]});
    }
    std::uint64_t low = std::numeric_limits<std::uint64_t>::max();
    std::uint64_t high = 0;
    const auto cover = [&](bool present, std::uint64_t word) {
      low = present ? std::min(low, word) : low;
      high = present ? std::max(high, word) : high;
    };
    for (const Slot& entry : entries) cover(entry.id != kNoId, entry.word);
    for (std::int64_t row = first; row < rows; ++row)
      cover(keys.validity()[row], keys.words()[row]);

    constexpr std::int64_t kSlotsPerRowSeen = 128;
    constexpr std::int64_t kSlotsPerKey = 6;  // No larger than the hash table would be.
    const std::int64_t affordable =
        std::max(std::min(max_array_size_, kSlotsPerRowSeen * rows_seen_), kSlotsPerKey * known);
    const bool was_array = !array_.empty();
    array_ = PodVector<std::uint32_t>(pool_);
    if (low <= high && high - low < static_cast<std::uint64_t>(affordable) && !keys.collide()) {
      // Keys that have outgrown one array are likely to go on spreading.
      const std::uint64_t margin = (high - low) / (was_array ? 2 : 64) + 16;
      base_ = low - (was_array && low >= base_ ? 0 : margin);
      array_.resize(static_cast<std::int64_t>(high + margin - base_), kNoId);
      for (const Slot& entry : entries) {
        if (entry.id != kNoId) array_[static_cast<std::int64_t>(entry.word - base_)] = entry.id;
      }
    } else {
      slots_.Resize(known + kStepRows);
      for (const Slot& entry : entries) slots_.Insert(keys.HashWord(entry.word), entry);
    }
  }

  Pool* pool_;
  const std::int64_t max_array_size_;
  std::int64_t rows_seen_ = 0;
  PodVector<std::uint32_t> array_;
  std::uint64_t base_ = 0;  // Arithmetic on it wraps.
  Slots<Slot> slots_;
};

class BytesTable final : public KeyTable {
 public:
  explicit BytesTable(Pool* pool) : hashes_(pool), keys_(pool), slots_(pool) {}

  void Assign(const EqualityKeys& keys, std::int64_t rows, IdCounter& counter,
              std::uint32_t* ids) override {
    hashes_.clear();
    keys.Hash(hashes_.Extend(rows));
    hashes_.resize(rows + 2 * kPrefetchRows, 0);
    const Validity valid = keys.validity();
    for (std::int64_t row = 0; row < rows; ++row) {
      if (row % kStepRows == 0 && slots_.NeedsRoomFor(counter.count + kStepRows))
        Grow(counter.count + kStepRows);
      // First the slot, and then the key that it points to.
      slots_.Prefetch(hashes_[row + 2 * kPrefetchRows]);
      __builtin_prefetch(keys_.data() + slots_.Home(hashes_[row + kPrefetchRows]).offset);
      ids[row] =
          valid[row] ? Lookup(keys.bytes(row), hashes_[row], row, counter) : counter.OfNull(row);
    }
  }

  std::int64_t bytes() const override { return keys_.capacity_bytes() + slots_.bytes(); }

 private:
  struct Slot {
    std::int64_t offset;  // Of the key in keys_, after its length.
    std::uint32_t hash;   // The high half.
    std::uint32_t id;
  };

  std::uint32_t Lookup(std::string_view key, std::uint64_t full_hash, std::int64_t row,
                       IdCounter& counter) {
    const auto hash = static_cast<std::uint32_t>(full_hash >> 32);
    const auto length = static_cast<std::uint32_t>(key.size());
    Slot& slot = slots_.Find(full_hash, [&](const Slot& other) {
      if (other.hash != hash) return false;
      std::uint32_t other_length = 0;
      std::memcpy(&other_length, keys_.data() + other.offset - sizeof(length), sizeof(length));
      return std::string_view(keys_.data() + other.offset, other_length) == key;
    });
    if (slot.id == kNoId) {
      std::memcpy(keys_.Extend(sizeof(length)), &length, sizeof(length));
      slot = {keys_.size(), hash, counter.Claim(row)};
      keys_.Append(key);
    }
    return slot.id;
  }

  void Grow(std::int64_t keys) {
    for (const Slot& slot : slots_.Resize(keys))
      slots_.Insert(std::uint64_t{slot.hash} << 32, slot);
  }

  PodVector<std::uint64_t> hashes_;
  PodVector<char> keys_;
  Slots<Slot> slots_;
};

}  // namespace

std::unique_ptr<KeyTable> MakeWordTable(Pool* pool, std::int64_t max_array_bytes) {
  return std::make_unique<WordTable>(pool, max_array_bytes);
}
std::unique_ptr<KeyTable> MakeBytesTable(Pool* pool) { return std::make_unique<BytesTable>(pool); }

}  // namespace tandem::acero_lite
