#include "tandem/acero_lite/data/column.h"

#include <algorithm>
#include <limits>

#include "arrow/array/array_base.h"
#include "arrow/array/util.h"
#include "arrow/util/bitmap_ops.h"
#include "arrow/util/byte_size.h"

#include "tandem/acero_lite/data/simd.h"

namespace tandem::acero_lite {
namespace {

std::int64_t PlainBytes(const arrow::ArrayData& array) {
  if (IsBytes(*array.type)) {
    return std::ssize(Strings(array).Joined(array.length)) + 4 * array.length;
  }
  if (const int width = FlatWidth(*array.type)) return width * array.length;
  return arrow::util::ReferencedBufferSize(array).ValueOrElse(
      [&] { return arrow::util::TotalBufferSize(array); });
}

std::int64_t LongestValueBytes(const arrow::ArrayData& array) {
  if (!IsBytes(*array.type)) return PlainBytes(array) / array.length;
  const Strings strings(array);
  std::size_t longest = 0;
  for (std::int64_t i = 0; i < array.length; ++i) longest = std::max(longest, strings[i].size());
  return static_cast<std::int64_t>(longest) + 4;
}

}  // namespace

Status CheckStringBytes(std::int64_t bytes) {
  if (bytes <= std::numeric_limits<std::int32_t>::max()) return absl::OkStatus();
  return absl::ResourceExhaustedError(
      "one batch of a column holds more than 2 GiB of text; lower --batch-rows");
}

StatusOr<ArrayPtr> StringsBuilder::Finish(TypePtr type, BufferPtr validity) && {
  TANDEM_RETURN_IF_ERROR(CheckStringBytes(chars_.size()));
  const std::int64_t rows = offsets_.size() - 1;
  return arrow::ArrayData::Make(
      std::move(type), rows,
      {std::move(validity), std::move(offsets_).Finish(), std::move(chars_).Finish()});
}

BufferPtr ValidityBitmap(const arrow::ArrayData& array, Pool* pool) {
  if (Validity(array).all()) return nullptr;
  if (array.offset == 0) return array.buffers[0];
  PodVector<std::uint8_t> bitmap(pool, (array.length + 7) / 8, 0);
  arrow::internal::CopyBitmap(array.buffers[0]->data(), array.offset, array.length, bitmap.data(),
                              0);
  return std::move(bitmap).Finish();
}

PodVector<std::int32_t> SetBits(const arrow::Buffer& bitmap, std::int64_t offset,
                                std::int64_t count, Pool* pool) {
  PodVector<std::uint64_t> bits(pool, count / 64 + 1, 0);
  arrow::internal::CopyBitmap(bitmap.data(), offset, count,
                              reinterpret_cast<std::uint8_t*>(bits.data()), 0);
  PodVector<std::int32_t> positions(pool, count + 1);
  positions.resize(simd::ListBits(bits.data(), bits.size(), positions.data()));
  return positions;
}

struct Dictionary::MemoEntry {
  std::uint64_t key;
  std::shared_ptr<const void> memo;
  MemoEntry* next;
};

Dictionary::Dictionary(ArrayPtr values, std::int64_t rows_served)
    : values_(std::move(values)),
      rows_served_(rows_served),
      longest_value_bytes_(LongestValueBytes(*values_)) {}

Dictionary::~Dictionary() {
  for (MemoEntry* entry = memos_; entry != nullptr;) delete std::exchange(entry, entry->next);
}

std::uint64_t Dictionary::NewMemoKey() {
  static constinit std::atomic<std::uint64_t> last_key = 0;
  return ++last_key;
}

const void* Dictionary::FindMemo(std::uint64_t key) const {
  for (const MemoEntry* entry = memos_; entry != nullptr; entry = entry->next) {
    if (entry->key == key) return entry->memo.get();
  }
  return nullptr;
}

// Racing threads may each add one, which is harmless: they are equal.
const void* Dictionary::AddMemo(std::uint64_t key, std::shared_ptr<const void> memo) const {
  auto* entry = new MemoEntry{key, std::move(memo), memos_};
  while (!memos_.compare_exchange_weak(entry->next, entry)) {
  }
  return entry->memo.get();
}

StatusOr<Column> Column::Nulls(const TypePtr& type, std::int64_t rows, Pool* pool) {
  TANDEM_ASSIGN_OR_RETURN(const auto nulls, arrow::MakeArrayOfNull(type, rows, pool));
  return Column(nulls->data());
}

Column Column::Repeat(DictionaryPtr value, std::int64_t rows, Pool* pool) {
  return {MakeFlat(arrow::int32(), PodVector<std::int32_t>(pool, rows, 0)), std::move(value)};
}

std::int64_t Column::bytes() const {
  if (!coded()) return PlainBytes(*data_);
  constexpr std::int64_t kTrustedLongestBytes = 64;
  const std::int64_t longest = dictionary_->longest_value_bytes();
  if (longest <= kTrustedLongestBytes || !IsBytes(*type())) {
    return longest * rows();
  }
  const Strings strings(*dictionary_->values());
  std::int64_t bytes = 4 * rows();
  for (const std::int32_t code : std::span(codes(), rows())) bytes += std::ssize(strings[code]);
  return bytes;
}

PodVector<std::int32_t> CodesWithNull(const Column& column, Pool* pool) {
  PodVector<std::int32_t> codes(pool, column.rows());
  if (const BufferPtr valid = ValidityBitmap(*column.data(), pool)) {
    simd::ReplaceNulls(column.codes(), valid->data(), column.rows(),
                       static_cast<std::int32_t>(column.dictionary()->size()), codes.data());
  } else {
    std::copy_n(column.codes(), column.rows(), codes.data());
  }
  return codes;
}

Column WithoutValidity(const Column& column) {
  ArrayPtr data = column.data()->Copy();
  data->buffers[0] = nullptr;
  data->null_count = 0;
  return {std::move(data), column.dictionary()};
}

Column Column::Slice(std::int64_t first, std::int64_t rows) const {
  Column slice(data_->Slice(first, rows), dictionary_);
  if (original_ != nullptr) slice.original_ = original_->Slice(first, rows);
  return slice;
}

}  // namespace tandem::acero_lite
