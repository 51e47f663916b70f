// The loops behind gather.h and gatherer.h, over rows from one array or from many.
#pragma once

#include <cstring>
#include <span>
#include <utility>

#include "tandem/acero_lite/data/gatherer.h"

namespace tandem::acero_lite::copying {

inline bool IsList(const arrow::DataType& type) {
  return type.id() == arrow::Type::LIST || type.id() == arrow::Type::MAP;
}

// An array of a type that IsCopiedHere, a list or a struct, with its offset applied.
struct View {
  explicit View(const arrow::ArrayData& array) : first_bit(array.offset), validity(array) {
    if (array.type->id() == arrow::Type::STRUCT) return;
    const int width = IsBytes(*array.type) || IsList(*array.type) ? 4 : FlatWidth(*array.type);
    values = array.GetValues<char>(1, array.offset * width);
    if (IsBytes(*array.type) && array.buffers[2] != nullptr) {
      chars = array.buffers[2]->data_as<char>();
      char_count = array.buffers[2]->size();
    }
  }

  template <class T>
  const char* Address(std::int64_t row) const {
    return values + row * static_cast<std::int64_t>(sizeof(T));
  }

  // Arrow promises 16-byte values only 8-byte alignment.
  template <class T>
  T Load(std::int64_t row) const {
    T value;
    std::memcpy(&value, Address<T>(row), sizeof(T));
    return value;
  }

  bool Bit(std::int64_t row) const {
    return ((values[(first_bit + row) >> 3] >> ((first_bit + row) & 7)) & 1) != 0;
  }

  const char* values = nullptr;  // Offsets, for strings and lists.
  std::int64_t first_bit;        // For booleans.
  const char* chars = "";
  std::int64_t char_count = 0;
  Validity validity;
};

// A Source says where output row i comes from: `view(i)` and `row(i)`.
struct OneArray {
  static constexpr bool kScattered = false;
  const View& view(std::int64_t /*i*/) const { return array; }
  std::int64_t row(std::int64_t i) const { return rows[i]; }

  View array;
  const std::int32_t* rows;
};

struct ManyArrays {
  static constexpr bool kScattered = true;
  const View& view(std::int64_t i) const { return arrays[rows[i].batch]; }
  std::int64_t row(std::int64_t i) const { return rows[i].row; }

  const View* arrays;
  const RowRef* rows;
};

template <class T, class Source>
void Prefetch(const Source& source, std::int64_t i, std::int64_t count) {
  if (!Source::kScattered || i + kPrefetchRows >= count) return;
  __builtin_prefetch(
      source.view(i + kPrefetchRows).template Address<T>(source.row(i + kPrefetchRows)));
}

template <class T, class Source>
PodVector<T> CopyFlat(const Source source, std::int64_t count, Pool* pool) {
  PodVector<T> values(pool, count);
  T* const out = values.data();
#pragma GCC unroll 4
  for (std::int64_t i = 0; i < count; ++i) {
    Prefetch<T>(source, i, count);
    out[i] = source.view(i).template Load<T>(source.row(i));
  }
  return values;
}

template <class Source>
StatusOr<ArrayPtr> CopyStrings(const TypePtr& type, const Source source, std::int64_t count,
                               BufferPtr validity, Pool* pool) {
  PodVector<std::int32_t> offsets(pool, count + 1);
  PodVector<std::int32_t> starts(pool, count);
  const std::uint8_t* const valid = validity == nullptr ? nullptr : validity->data();
  std::int64_t total = 0;
  offsets[0] = 0;
  for (std::int64_t i = 0; i < count; ++i) {
    Prefetch<std::int32_t>(source, i, count);
    const View& view = source.view(i);
    starts[i] = view.Load<std::int32_t>(source.row(i));
    if (valid == nullptr || ((valid[i >> 3] >> (i & 7)) & 1) != 0) {
      total += view.Load<std::int32_t>(source.row(i) + 1) - starts[i];
    }
    offsets[i + 1] = static_cast<std::int32_t>(total);
  }
  TANDEM_RETURN_IF_ERROR(CheckStringBytes(total));

  PodVector<char> chars(pool, total + 1);
  char* const out = chars.data();
  const std::int32_t* const begin = offsets.data();
  const std::int32_t* const from = starts.data();
  for (std::int64_t i = 0; i < count; ++i) {
    if (Source::kScattered && i + kPrefetchRows < count) {
      __builtin_prefetch(source.view(i + kPrefetchRows).chars + from[i + kPrefetchRows]);
    }
    const View& view = source.view(i);
    CopyBytes(out + begin[i], view.chars + from[i], begin[i + 1] - begin[i],
              view.char_count - from[i]);
  }
  chars.resize(total);
  return arrow::ArrayData::Make(
      type, count, {std::move(validity), std::move(offsets).Finish(), std::move(chars).Finish()});
}

inline bool IsCopiedHere(const arrow::DataType& type) {
  return IsBytes(type) || FlatWidth(type) != 0 || type.id() == arrow::Type::BOOL;
}

template <class Source>
StatusOr<ArrayPtr> Copy(const TypePtr& type, const Source& source, std::int64_t count,
                        BufferPtr validity, Pool* pool) {
  if (IsBytes(*type)) return CopyStrings(type, source, count, std::move(validity), pool);
  if (type->id() == arrow::Type::BOOL) {
    const auto bit = [&](std::int64_t i) { return source.view(i).Bit(source.row(i)); };
    return arrow::ArrayData::Make(type, count, {std::move(validity), MakeBitmap(count, pool, bit)});
  }
  return VisitWidth(FlatWidth(*type), [&]<class T>(T) {
    return MakeFlat(type, CopyFlat<T>(source, count, pool), std::move(validity));
  });
}

StatusOr<ArrayPtr> ConcatenateArrays(std::span<const ArrayPtr> parts, Pool* pool);

}  // namespace tandem::acero_lite::copying
