#include "tandem/acero_lite/data/gather.h"

#include <cstring>
#include <map>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "arrow/array/array_base.h"
#include "arrow/array/concatenate.h"
#include "arrow/array/util.h"
#include "arrow/compute/exec.h"
#include "arrow/datum.h"

#include "tandem/acero_lite/data/simd.h"

namespace tandem::acero_lite {
namespace {

// An array of a flat or string type, with its offset applied.
struct View {
  explicit View(const arrow::ArrayData& array) : validity(array) {
    const int width = IsBytes(*array.type) ? 4 : FlatWidth(*array.type);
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

  const char* values;  // Offsets, for strings.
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

bool IsCopiedHere(const arrow::DataType& type) { return IsBytes(type) || FlatWidth(type) != 0; }

template <class Source>
StatusOr<ArrayPtr> Copy(const TypePtr& type, const Source& source, std::int64_t count,
                        BufferPtr validity, Pool* pool) {
  if (IsBytes(*type)) return CopyStrings(type, source, count, std::move(validity), pool);
  return VisitWidth(FlatWidth(*type), [&]<class T>(T) {
    return MakeFlat(type, CopyFlat<T>(source, count, pool), std::move(validity));
  });
}

StatusOr<ArrayPtr> TakeWithArrow(const ArrayPtr& values, const ArrayPtr& indices, Pool* pool) {
  arrow::compute::ExecContext context(pool);
  TANDEM_ASSIGN_OR_RETURN(const arrow::Datum taken,
                          arrow::compute::CallFunction("array_take", {values, indices}, &context));
  return taken.array();
}

StatusOr<ArrayPtr> TakeArray(const ArrayPtr& values, RowIndices rows, Pool* pool) {
  const std::int64_t count = std::ssize(rows);
  if (!IsCopiedHere(*values->type)) {
    PodVector<std::int32_t> indices(pool);
    indices.Append(rows);
    return TakeWithArrow(values, MakeFlat(arrow::int32(), std::move(indices)), pool);
  }
  const OneArray source{View(*values), rows.data()};
  const Validity valid = source.array.validity;
  BufferPtr validity =
      valid.all() ? nullptr
                  : MakeBitmap(count, pool, [&](std::int64_t i) { return valid[rows[i]]; });
  return Copy(values->type, source, count, std::move(validity), pool);
}

StatusOr<ArrayPtr> ConcatenateArrays(std::span<const ArrayPtr> parts, Pool* pool) {
  arrow::ArrayVector arrays;
  for (const ArrayPtr& part : parts) arrays.push_back(arrow::MakeArray(part));
  TANDEM_ASSIGN_OR_RETURN(const auto joined, arrow::Concatenate(arrays, pool));
  return joined->data();
}

}  // namespace

StatusOr<ArrayPtr> TakeOrNull(const ArrayPtr& values, const ArrayPtr& indices, Pool* pool) {
  if (!IsCopiedHere(*values->type) || !Validity(*values).all() || values->length == 0) {
    return TakeWithArrow(values, indices, pool);
  }
  return Copy(values->type, OneArray{View(*values), indices->GetValues<std::int32_t>(1)},
              indices->length, ValidityBitmap(*indices, pool), pool);
}

StatusOr<ArrayPtr> Flatten(const Column& column, Pool* pool) {
  if (!column.coded()) return column.data();
  return TakeOrNull(column.dictionary()->values(), column.data(), pool);
}

Status Flatten(Batch& batch, Pool* pool) {
  for (Column& column : batch.columns) {
    if (!column.coded()) continue;
    TANDEM_ASSIGN_OR_RETURN(column, Flatten(column, pool));
  }
  return absl::OkStatus();
}

Status Compact(Batch& batch, Pool* pool) {
  constexpr std::int64_t kSmallDictionaryBytes = 4 * kKiB;
  for (Column& column : batch.columns) {
    column.set_original(nullptr);
    if (!column.coded()) continue;
    const Dictionary& dictionary = *column.dictionary();
    if (IsBytes(*column.type()) &&
        dictionary.size() * dictionary.longest_value_bytes() <= kSmallDictionaryBytes) {
      continue;
    }
    TANDEM_ASSIGN_OR_RETURN(column, Flatten(column, pool));
  }
  return absl::OkStatus();
}

StatusOr<Column> Take(const Column& column, RowIndices rows, Pool* pool) {
  TANDEM_ASSIGN_OR_RETURN(ArrayPtr taken, TakeArray(column.data(), rows, pool));
  return Column(std::move(taken), column.dictionary());
}

StatusOr<Batch> Take(const Batch& batch, RowIndices rows, Pool* pool) {
  Batch taken{.rows = std::ssize(rows), .position = batch.position};
  for (const Column& column : batch.columns) {
    TANDEM_ASSIGN_OR_RETURN(taken.columns.emplace_back(), Take(column, rows, pool));
  }
  return taken;
}

Column Spread(const Column& dense, PodVector<std::uint64_t> present, std::int64_t count,
              Pool* pool) {
  const arrow::ArrayData& from = *dense.data();
  const View view(from);
  const auto place = [&]<class T>(T) {
    PodVector<std::int32_t> rows(pool, from.length);
    simd::ListBits(present.data(), present.size(), rows.data());
    PodVector<T> values(pool, count, 0);
    T* const out = values.data();
    const std::int32_t* const row = rows.data();
    for (std::int64_t i = 0, size = rows.size(); i < size; ++i) out[row[i]] = view.Load<T>(i);
    return MakeFlat(from.type, std::move(values));
  };
  ArrayPtr spread = IsBytes(*from.type) ? from.Copy() : VisitWidth(FlatWidth(*from.type), place);
  if (IsBytes(*from.type)) {  // The text stays as it is, and each null ends where it starts.
    PodVector<std::int32_t> offsets(pool, count + 1);
    const auto* const dense_offsets = from.GetValues<std::int32_t>(1);
    for (std::int64_t row = 0, before = 0; row <= count; ++row) {
      offsets[row] = dense_offsets[before];
      if (row < count) before += static_cast<std::int64_t>(present[row / 64] >> (row % 64) & 1);
    }
    spread->buffers[1] = std::move(offsets).Finish();
    spread->offset = 0;
    spread->length = count;
  }
  spread->buffers[0] = std::move(present).Finish();
  spread->null_count = count - from.length;
  return {std::move(spread), dense.dictionary()};
}

StatusOr<Batch> Concatenate(std::span<const Batch> batches, Pool* pool) {
  if (batches.size() == 1) return batches.front();
  Batch joined{.rows = TotalRows(batches), .position = batches.front().position};
  for (std::size_t column = 0; column < batches.front().columns.size(); ++column) {
    DictionaryPtr shared = batches.front().columns[column].dictionary();
    for (const Batch& batch : batches) {
      if (batch.columns[column].dictionary() != shared) shared = nullptr;
    }
    std::vector<ArrayPtr> parts;
    for (const Batch& batch : batches) {
      const Column& part = batch.columns[column];
      TANDEM_ASSIGN_OR_RETURN(parts.emplace_back(),
                              shared != nullptr ? part.data() : Flatten(part, pool));
    }
    TANDEM_ASSIGN_OR_RETURN(ArrayPtr data, ConcatenateArrays(parts, pool));
    joined.columns.emplace_back(std::move(data), std::move(shared));
  }
  return joined;
}

// One column across all the batches.
class Gatherer::Chunks {
 public:
  explicit Chunks(Pool* pool) : pool_(pool) {}

  Status Load(std::span<const Batch> batches, std::size_t column) {
    TANDEM_RETURN_IF_ERROR(TryJoinDictionaries(batches, column));
    for (const Batch& batch : batches) {
      ArrayPtr array = batch.columns[column].data();
      if (dictionary_ == nullptr) {
        TANDEM_ASSIGN_OR_RETURN(array, Flatten(batch.columns[column], pool_));
      }
      if (IsCopiedHere(*array->type)) nullable_ |= !views_.emplace_back(*array).validity.all();
      arrays_.push_back(std::move(array));
    }
    return absl::OkStatus();
  }

  StatusOr<Column> Gather(std::span<const RowRef> rows) const {
    if (views_.empty()) return GatherWithArrow(rows);
    const std::int64_t count = std::ssize(rows);
    const ManyArrays source{views_.data(), rows.data()};
    const auto is_valid = [&](std::int64_t i) { return source.view(i).validity[source.row(i)]; };
    BufferPtr validity = nullable_ ? MakeBitmap(count, pool_, is_valid) : nullptr;
    if (dictionary_ == nullptr) {
      return Copy(arrays_.front()->type, source, count, std::move(validity), pool_);
    }
    PodVector<std::int32_t> codes = CopyFlat<std::int32_t>(source, count, pool_);
    for (std::int64_t i = 0; i < count; ++i) codes[i] += first_codes_[rows[i].batch];
    return Column(MakeFlat(arrow::int32(), std::move(codes), std::move(validity)), dictionary_);
  }

 private:
  // If every batch is coded, lays their dictionaries end to end, so that codes can stay codes.
  Status TryJoinDictionaries(std::span<const Batch> batches, std::size_t column) {
    constexpr std::int64_t kMaxJoinedBytes = kMiB;
    absl::flat_hash_map<const Dictionary*, std::int32_t> first_code_of;
    std::vector<ArrayPtr> parts;
    std::int64_t size = 0;
    std::int64_t bytes = 0;
    for (const Batch& batch : batches) {
      const Dictionary* dictionary = batch.columns[column].dictionary().get();
      if (dictionary == nullptr) return absl::OkStatus();
      const auto [entry, added] = first_code_of.try_emplace(dictionary, size);
      first_codes_.push_back(entry->second);
      if (!added) continue;
      parts.push_back(dictionary->values());
      size += dictionary->size();
      bytes += dictionary->size() * dictionary->longest_value_bytes();
      if (bytes > kMaxJoinedBytes) return absl::OkStatus();
    }
    TANDEM_ASSIGN_OR_RETURN(ArrayPtr values, ConcatenateArrays(parts, pool_));
    dictionary_ = std::make_shared<Dictionary>(std::move(values), TotalRows(batches));
    return absl::OkStatus();
  }

  // Takes each batch's share, joins the shares, and puts their rows in the order asked for.
  StatusOr<Column> GatherWithArrow(std::span<const RowRef> rows) const {
    if (rows.empty()) return Column(arrays_.front()->Slice(0, 0));
    std::map<std::uint32_t, std::vector<std::int32_t>> wanted_by_batch;
    for (std::int32_t i = 0; i < std::ssize(rows); ++i) wanted_by_batch[rows[i].batch].push_back(i);
    std::vector<ArrayPtr> shares;
    std::vector<std::int32_t> order(rows.size());
    std::int32_t next = 0;
    for (auto& [batch, wanted] : wanted_by_batch) {
      for (std::int32_t& i : wanted) {
        order[i] = next++;
        i = static_cast<std::int32_t>(rows[i].row);
      }
      TANDEM_ASSIGN_OR_RETURN(shares.emplace_back(), TakeArray(arrays_[batch], wanted, pool_));
    }
    TANDEM_ASSIGN_OR_RETURN(const ArrayPtr joined, ConcatenateArrays(shares, pool_));
    return TakeArray(joined, order, pool_);
  }

  Pool* pool_;
  std::vector<ArrayPtr> arrays_;
  std::vector<View> views_;  // Empty for a type that Arrow copies.
  bool nullable_ = false;
  DictionaryPtr dictionary_;
  std::vector<std::int32_t> first_codes_;  // Where each batch's values start in dictionary_.
};

StatusOr<Gatherer> Gatherer::Make(std::span<const Batch> batches, Pool* pool) {
  Gatherer gatherer;
  for (std::size_t column = 0; column < batches.front().columns.size(); ++column) {
    auto chunks = std::make_shared<Chunks>(pool);
    TANDEM_RETURN_IF_ERROR(chunks->Load(batches, column));
    gatherer.columns_.push_back(std::move(chunks));
  }
  for (const Batch& batch : batches) {
    gatherer.row_bytes_ = std::max(gatherer.row_bytes_, batch.row_bytes());
  }
  return gatherer;
}

StatusOr<Column> Gatherer::Gather(int column, std::span<const RowRef> rows) const {
  return columns_[column]->Gather(rows);
}

StatusOr<Batch> Gatherer::Gather(std::span<const RowRef> rows) const {
  Batch batch{.rows = std::ssize(rows)};
  for (const auto& chunks : columns_) {
    TANDEM_ASSIGN_OR_RETURN(batch.columns.emplace_back(), chunks->Gather(rows));
  }
  return batch;
}

}  // namespace tandem::acero_lite
