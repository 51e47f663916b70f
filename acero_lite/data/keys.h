// Turns key columns into integers or byte strings that compare as the keys do. Sorting, grouping
// and joining all work on these, and so agree: 0.0 equals -0.0, and all NaNs are one value, above
// every number.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "tandem/acero_lite/data/column.h"

namespace tandem::acero_lite {

// Whether values of a working type can be compared: all but the nested ones and intervals.
bool IsKeyType(const arrow::DataType& type);

// The bytes that a key type's values take as a word, or zero if they do not fit one.
int WordBytes(const arrow::DataType& type);

// One unsigned word per row, in the values' order. Null rows get zero.
void ToWords(const arrow::ArrayData& array, std::uint64_t* words);
ArrayPtr FromWords(const TypePtr& type, std::span<const std::uint64_t> words, BufferPtr validity,
                   Pool* pool);

struct KeyOrder {
  bool descending = false;
  bool nulls_first = false;
  // False saves a byte per row, if no batch that will be compared has a null in this key.
  bool nullable = true;
};

// One byte string per row, whose memcmp order is that of the keys. None is a prefix of another.
class KeyBytes {
 public:
  explicit KeyBytes(Pool* pool) : pool_(pool), bytes_(pool), ends_(pool) {}

  // With no `orders`, every key is ascending and nullable.
  Status Encode(std::span<const Column> keys, std::span<const KeyOrder> orders, std::int64_t rows);

  std::string_view operator[](std::int64_t row) const {
    const char* bytes = bytes_.data();
    if (ends_.empty()) return {bytes + row * width_, bytes + (row + 1) * width_};
    return {bytes + (row == 0 ? 0 : ends_[row - 1]), bytes + ends_[row]};
  }

  // Whether every row takes the same few bytes, which fit a word.
  bool fits_word() const { return ends_.empty() && width_ <= 8; }
  std::int64_t capacity_bytes() const { return bytes_.capacity_bytes() + ends_.capacity_bytes(); }

 private:
  Pool* pool_;
  PodVector<char> bytes_;
  PodVector<std::int64_t> ends_;  // Empty if every row takes width_.
  std::int64_t width_ = 0;
};

// One batch's keys, in the cheapest form that tells equal from unequal, and their hashes.
class EqualityKeys {
 public:
  // `collide` makes most hashes equal, to test what depends on their being different.
  EqualityKeys(Pool* pool, bool collide)
      : pool_(pool), collide_(collide), words_(pool), encoded_(pool) {}

  // Whether these keys load as words. Otherwise they load as bytes.
  static bool AreWords(std::span<const TypePtr> types) {
    return types.size() == 1 && WordBytes(*types[0]) != 0;
  }

  Status Load(std::span<const Column> keys, std::int64_t rows);

  // A single key's nulls are reported here. Those of several keys are part of their bytes.
  const Validity& validity() const { return validity_; }
  const std::uint64_t* words() const { return words_.data(); }
  std::string_view bytes(std::int64_t row) const {
    return strings_ ? (*strings_)[row] : encoded_[row];
  }

  std::uint64_t HashWord(std::uint64_t word) const {
    constexpr std::uint64_t kOddConstant = 0x9E3779B97F4A7C15;
    __extension__ const auto product =
        static_cast<unsigned __int128>(word ^ kOddConstant) * 0xD1342543DE82EF95;
    return Weaken(
        (static_cast<std::uint64_t>(product >> 64) ^ static_cast<std::uint64_t>(product)) *
        kOddConstant);
  }

  bool collide() const { return collide_; }

  // The high bits are the best.
  void Hash(std::uint64_t* hashes) const;

 private:
  std::uint64_t Weaken(std::uint64_t hash) const { return collide_ ? hash >> 62 << 62 : hash; }

  Pool* pool_;
  bool collide_;
  std::int64_t rows_ = 0;
  ArrayPtr single_;
  Validity validity_;
  PodVector<std::uint64_t> words_;
  std::optional<Strings> strings_;
  KeyBytes encoded_;
};

}  // namespace tandem::acero_lite
