// Copies chosen rows. Flat types, booleans and strings are copied here, and the rest by Arrow's
// kernels.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "tandem/acero_lite/data/batch.h"

namespace tandem::acero_lite {

using RowIndices = std::span<const std::int32_t>;

// The one place where codes become values.
StatusOr<ArrayPtr> Flatten(const Column& column, Pool* pool);
Status Flatten(Batch& batch, Pool* pool);

// Readies a batch to be kept: flattens all but small dictionaries of short strings, so that it pins
// no more than its bytes() say.
Status Compact(Batch& batch, Pool* pool);

// Codes stay codes.
StatusOr<Column> Take(const Column& column, RowIndices rows, Pool* pool);
StatusOr<Batch> Take(const Batch& batch, RowIndices rows, Pool* pool);

// `indices` is an int32 array. Null ones give null rows, and must be in range all the same.
StatusOr<ArrayPtr> TakeOrNull(const ArrayPtr& values, const ArrayPtr& indices, Pool* pool);

// `count` rows: in turn those of `dense` where a bit of `present` is set, and nulls elsewhere.
// `dense` has no nulls, and is coded, flat or of strings.
Column Spread(const Column& dense, PodVector<std::uint64_t> present, std::int64_t count,
              Pool* pool);

// Needs at least one batch. Codes stay codes only if they share their dictionary.
StatusOr<Batch> Concatenate(std::span<const Batch> batches, Pool* pool);

}  // namespace tandem::acero_lite
