#include "tandem/acero_lite/formats/parquet/plain_decoder.h"

#include <array>
#include <cstring>

namespace tandem::acero_lite {
namespace {

int StoredBytes(const parquet::ColumnDescriptor& column) {
  switch (column.physical_type()) {
    case parquet::Type::INT32:
    case parquet::Type::FLOAT:
      return 4;
    case parquet::Type::INT64:
    case parquet::Type::DOUBLE:
      return 8;
    case parquet::Type::FIXED_LEN_BYTE_ARRAY:
      return column.type_length();
    default:
      return 0;
  }
}

template <class T>
T Load(const std::uint8_t* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof(T));
  return value;
}

// `load(i)` gives stored value i.
template <class Out, class LoadValue>
PodVector<Out> Convert(std::int64_t count, Selection picks, Pool* pool, LoadValue load) {
  PodVector<Out> values(pool, picks == nullptr ? count : picks->size());
  Out* const out = values.data();
  if (picks == nullptr) {
    for (std::int64_t i = 0; i < count; ++i) out[i] = static_cast<Out>(load(i));
  } else {
    const std::int32_t* const picked = picks->data();
#pragma GCC unroll 4
    for (std::int64_t i = 0, size = values.size(); i < size; ++i)
      out[i] = static_cast<Out>(load(picked[i]));
  }
  return values;
}

}  // namespace

Status TruncatedPageError() { return DataError("a page is corrupt: it ends before its values do"); }

bool PlainDecoder::Supports(const parquet::ColumnDescriptor& column, const arrow::DataType& type) {
  const int stored = StoredBytes(column);
  switch (column.physical_type()) {
    case parquet::Type::BYTE_ARRAY:
      return IsBytes(type);
    case parquet::Type::FIXED_LEN_BYTE_ARRAY:
      return IsDecimal(type) && stored >= 1 && stored <= 16;
    default:
      return stored != 0 && (IsDecimal(type) || FlatWidth(type) == stored ||
                             (arrow::is_integer(type.id()) && FlatWidth(type) < stored));
  }
}

PlainDecoder::PlainDecoder(const parquet::ColumnDescriptor& column, TypePtr type, Pool* pool)
    : type_(std::move(type)),
      pool_(pool),
      big_endian_(column.physical_type() == parquet::Type::FIXED_LEN_BYTE_ARRAY),
      stored_bytes_(StoredBytes(column)) {}

StatusOr<ArrayPtr> PlainDecoder::Read(std::int64_t count, Selection picks, BufferPtr validity) {
  // Even an empty string takes four bytes, so this also bounds what a false count can allocate.
  if (count * (stored_bytes_ == 0 ? 4 : stored_bytes_) > std::ssize(bytes_))
    return TruncatedPageError();
  if (stored_bytes_ == 0) return ReadStrings(count, picks, std::move(validity));
  const std::uint8_t* const stored = bytes_.data();
  bytes_ = bytes_.subspan(count * stored_bytes_);
  if (big_endian_) {
    const int width = stored_bytes_;
    const auto load = [stored, width, size = count * width](std::int64_t i) {
      // Loads 16 bytes where it can, and shifts out those of the next values, keeping the sign.
      std::array<std::uint8_t, sizeof(Int128)> padded{};
      const std::uint8_t* bytes = stored + i * width;
      if (size - i * width < std::ssize(padded)) {
        std::memcpy(padded.data(), bytes, width);
        bytes = padded.data();
      }
      const auto high = static_cast<std::int64_t>(__builtin_bswap64(Load<std::uint64_t>(bytes)));
      return ((Int128{high} << 64) | __builtin_bswap64(Load<std::uint64_t>(bytes + 8))) >>
             (128 - 8 * width);
    };
    return MakeFlat(type_, Convert<Int128>(count, picks, pool_, load), std::move(validity));
  }
  return VisitWidth(FlatWidth(*type_), [&]<class Out>(Out) {
    const auto load32 = [stored](std::int64_t i) { return Load<std::int32_t>(stored + 4 * i); };
    const auto load64 = [stored](std::int64_t i) { return Load<std::int64_t>(stored + 8 * i); };
    return MakeFlat(type_,
                    stored_bytes_ == 4 ? Convert<Out>(count, picks, pool_, load32)
                                       : Convert<Out>(count, picks, pool_, load64),
                    std::move(validity));
  });
}

StatusOr<ArrayPtr> PlainDecoder::ReadStrings(std::int64_t count, Selection picks,
                                             BufferPtr validity) {
  // Each value follows its length, so value i spans starts[i] + 4 to starts[i + 1].
  PodVector<std::int32_t> start_list(pool_, count + 1);
  std::int32_t* const starts = start_list.data();
  const std::uint8_t* const stored = bytes_.data();
  const std::int64_t size = std::ssize(bytes_);
  std::int64_t end = 0;
  starts[0] = 0;
  for (std::int64_t i = 0; i < count; ++i) {
    if (end + 4 > size) return TruncatedPageError();
    end += 4 + std::int64_t{Load<std::uint32_t>(stored + end)};
    starts[i + 1] = static_cast<std::int32_t>(end);
  }
  if (end > size) return TruncatedPageError();
  bytes_ = bytes_.subspan(end);

  const std::int64_t rows = picks == nullptr ? count : picks->size();
  const std::int32_t* const picked = picks == nullptr ? nullptr : picks->data();
  const std::uint8_t* const valid = validity == nullptr ? nullptr : validity->data();
  PodVector<std::int32_t> offset_list(pool_, rows + 1);
  std::int32_t* const offsets = offset_list.data();
  offsets[0] = 0;
  for (std::int64_t row = 0; row < rows; ++row) {
    const std::int64_t i = picked == nullptr ? row : picked[row];
    const bool present = valid == nullptr || ((valid[row >> 3] >> (row & 7)) & 1) != 0;
    offsets[row + 1] = offsets[row] + (present ? starts[i + 1] - starts[i] - 4 : 0);
  }
  PodVector<std::uint8_t> char_list(pool_, offsets[rows] + 1);
  std::uint8_t* const chars = char_list.data();
  for (std::int64_t row = 0; row < rows; ++row) {
    const std::int64_t from = starts[picked == nullptr ? row : picked[row]] + 4;
    CopyBytes(chars + offsets[row], stored + from, offsets[row + 1] - offsets[row], size - from);
  }
  char_list.resize(offsets[rows]);
  return arrow::ArrayData::Make(
      type_, rows,
      {std::move(validity), std::move(offset_list).Finish(), std::move(char_list).Finish()});
}

}  // namespace tandem::acero_lite
