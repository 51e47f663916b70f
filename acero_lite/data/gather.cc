#include "tandem/acero_lite/data/gather.h"

#include <utility>

#include "arrow/array/array_base.h"
#include "arrow/array/concatenate.h"
#include "arrow/array/util.h"
#include "arrow/compute/exec.h"
#include "arrow/datum.h"

#include "tandem/acero_lite/data/copy_rows.h"
#include "tandem/acero_lite/data/simd.h"

namespace tandem::acero_lite {
namespace {

using copying::Copy;
using copying::IsCopiedHere;
using copying::OneArray;
using copying::View;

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

}  // namespace

StatusOr<ArrayPtr> copying::ConcatenateArrays(std::span<const ArrayPtr> parts, Pool* pool) {
  arrow::ArrayVector arrays;
  for (const ArrayPtr& part : parts) arrays.push_back(arrow::MakeArray(part));
  TANDEM_ASSIGN_OR_RETURN(const auto joined, arrow::Concatenate(arrays, pool));
  return joined->data();
}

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
    TANDEM_ASSIGN_OR_RETURN(ArrayPtr data, copying::ConcatenateArrays(parts, pool));
    joined.columns.emplace_back(std::move(data), std::move(shared));
  }
  return joined;
}

}  // namespace tandem::acero_lite
