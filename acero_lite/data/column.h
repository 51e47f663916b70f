// One column of a batch: a plain Arrow array, or codes into a dictionary of such values.
//
// Codes are how Parquet stores most columns. Keeping them lets a filter test, and an aggregate look
// up, each distinct value once. The schema says plain either way; see Flatten in gather.h.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <string_view>
#include <utility>

#include "arrow/array/data.h"

#include "tandem/acero_lite/data/pod_vector.h"
#include "tandem/acero_lite/data/status.h"
#include "tandem/acero_lite/data/types.h"

namespace tandem::acero_lite {

using ArrayPtr = std::shared_ptr<arrow::ArrayData>;
using ScalarPtr = std::shared_ptr<arrow::Scalar>;

// Which rows of an array are not null.
class Validity {
 public:
  Validity() = default;
  explicit Validity(const arrow::ArrayData& array)
      : bits_(array.buffers[0] == nullptr || array.GetNullCount() == 0 ? nullptr
                                                                       : array.buffers[0]->data()),
        offset_(array.offset) {}

  bool all() const { return bits_ == nullptr; }
  bool operator[](std::int64_t row) const {
    return all() || ((bits_[(offset_ + row) >> 3] >> ((offset_ + row) & 7)) & 1) != 0;
  }

 private:
  const std::uint8_t* bits_ = nullptr;
  std::int64_t offset_ = 0;
};

// The values of a string or binary array.
class Strings {
 public:
  explicit Strings(const arrow::ArrayData& array)
      : offsets_(array.GetValues<std::int32_t>(1)), chars_(array.GetValues<char>(2, 0)) {}

  std::string_view operator[](std::int64_t row) const {
    return {chars_ + offsets_[row], chars_ + offsets_[row + 1]};
  }

  // The bytes of the first `rows` values, end to end.
  std::string_view Joined(std::int64_t rows) const {
    return rows == 0 ? std::string_view()
                     : std::string_view(chars_ + offsets_[0], chars_ + offsets_[rows]);
  }

 private:
  const std::int32_t* offsets_;
  const char* chars_;
};

// Packs `bit(0)` to `bit(count - 1)`.
template <class Bit>
BufferPtr MakeBitmap(std::int64_t count, Pool* pool, Bit bit) {
  PodVector<std::uint8_t> bitmap(pool, (count + 7) / 8);
  for (std::int64_t first = 0; first < count; first += 8) {
    unsigned byte = 0;
    for (int i = 0; i < std::min<std::int64_t>(8, count - first); ++i) {
      byte |= static_cast<unsigned>(static_cast<bool>(bit(first + i))) << i;
    }
    bitmap[first / 8] = static_cast<std::uint8_t>(byte);
  }
  return std::move(bitmap).Finish();
}

// An array of a flat type. A null `validity` means no nulls.
template <class T>
ArrayPtr MakeFlat(TypePtr type, PodVector<T> values, BufferPtr validity = nullptr) {
  const std::int64_t rows = values.size();
  return arrow::ArrayData::Make(std::move(type), rows,
                                {std::move(validity), std::move(values).Finish()});
}

// Builds a string or binary array a value at a time.
class StringsBuilder {
 public:
  explicit StringsBuilder(Pool* pool) : offsets_(pool, 1, 0), chars_(pool) {}

  void Append(std::string_view value) {
    chars_.Append(value);
    EndValue();
  }

  // To write a value in place: add to chars(), then call EndValue.
  PodVector<char>& chars() { return chars_; }
  void EndValue() { offsets_.push_back(static_cast<std::int32_t>(chars_.size())); }

  // Fails if the values together pass 2 GiB.
  StatusOr<ArrayPtr> Finish(TypePtr type, BufferPtr validity = nullptr) &&;

 private:
  PodVector<std::int32_t> offsets_;
  PodVector<char> chars_;
};

Status CheckStringBytes(std::int64_t bytes);

// The validity of `array` as a bitmap that starts at bit zero, or null if it has no nulls.
BufferPtr ValidityBitmap(const arrow::ArrayData& array, Pool* pool);

// The positions of the set bits among the `count` from `offset`.
PodVector<std::int32_t> SetBits(const arrow::Buffer& bitmap, std::int64_t offset,
                                std::int64_t count, Pool* pool);

// The rows that are not null, of an array that has a bitmap.
inline PodVector<std::int32_t> ValidRows(const arrow::ArrayData& array, Pool* pool) {
  return SetBits(*array.buffers[0], array.offset, array.length, pool);
}

// The values behind a column's codes: at least one, and none of them null.
//
// Threading: immutable but for the memos, which any thread may add to.
class Dictionary {
 public:
  // `rows_served` estimates how many rows refer to it, and so how much a memo saves.
  Dictionary(ArrayPtr values, std::int64_t rows_served);
  Dictionary(const Dictionary&) = delete;
  Dictionary& operator=(const Dictionary&) = delete;
  ~Dictionary();

  const ArrayPtr& values() const { return values_; }
  std::int64_t size() const { return values_->length; }
  std::int64_t rows_served() const { return rows_served_; }
  std::int64_t longest_value_bytes() const { return longest_value_bytes_; }

  // Something derived from the values, made by `make()` on first use of `key`.
  template <class T, class Make>
  const T& Memo(std::uint64_t key, Make make) const {
    const void* memo = FindMemo(key);
    if (memo == nullptr) memo = AddMemo(key, std::make_shared<T>(make()));
    return *static_cast<const T*>(memo);
  }

  // A key that nobody else has, nor ever will.
  static std::uint64_t NewMemoKey();

 private:
  struct MemoEntry;
  const void* FindMemo(std::uint64_t key) const;
  const void* AddMemo(std::uint64_t key, std::shared_ptr<const void> memo) const;

  ArrayPtr values_;
  std::int64_t rows_served_;
  std::int64_t longest_value_bytes_;
  mutable std::atomic<MemoEntry*> memos_ = nullptr;
};

using DictionaryPtr = std::shared_ptr<const Dictionary>;

// Cheap to copy. Its type is always a WorkingType.
class Column {
 public:
  Column() = default;
  Column(ArrayPtr values) : data_(std::move(values)) {}

  // `codes` are int32. Those of null rows must be in range too.
  Column(ArrayPtr codes, DictionaryPtr dictionary)
      : data_(std::move(codes)), dictionary_(std::move(dictionary)) {}

  static StatusOr<Column> Nulls(const TypePtr& type, std::int64_t rows, Pool* pool);

  // `rows` copies of a dictionary's first value.
  static Column Repeat(DictionaryPtr value, std::int64_t rows, Pool* pool);

  bool coded() const { return dictionary_ != nullptr; }
  const DictionaryPtr& dictionary() const { return dictionary_; }

  // The values or, if coded, the codes. Either way it has the column's nulls.
  const ArrayPtr& data() const { return data_; }
  const std::int32_t* codes() const { return data_->GetValues<std::int32_t>(1); }
  Validity validity() const { return Validity(*data_); }

  const TypePtr& type() const { return coded() ? dictionary_->values()->type : data_->type; }
  std::int64_t rows() const { return data_->length; }

  // About the size of its values, if it were plain.
  std::int64_t bytes() const;

  Column Slice(std::int64_t first, std::int64_t rows) const;

  // The array that this column was converted from, if it has not changed since.
  const ArrayPtr& original() const { return original_; }
  void set_original(ArrayPtr original) { original_ = std::move(original); }

 private:
  ArrayPtr data_;
  DictionaryPtr dictionary_;
  ArrayPtr original_;
};

// A coded column's codes, with one past the dictionary's last for each null.
PodVector<std::int32_t> CodesWithNull(const Column& column, Pool* pool);

// The same rows, with whatever lies under the nulls in their place.
Column WithoutValidity(const Column& column);

}  // namespace tandem::acero_lite
