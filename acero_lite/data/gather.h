// Copies chosen rows. Flat types and strings are copied here, and the rest by Arrow's kernels.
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

struct RowRef {
  std::uint32_t row;
  std::uint32_t batch;
};

// Copies rows from anywhere in a list of batches.
//
// Threading: const methods may be called concurrently.
class Gatherer {
 public:
  // Needs at least one batch, all with the same types.
  static StatusOr<Gatherer> Make(std::span<const Batch> batches, Pool* pool);

  StatusOr<Column> Gather(int column, std::span<const RowRef> rows) const;
  StatusOr<Batch> Gather(std::span<const RowRef> rows) const;

  // The mean bytes per row of the widest batch.
  std::int64_t row_bytes() const { return row_bytes_; }

 private:
  class Chunks;

  std::vector<std::shared_ptr<const Chunks>> columns_;
  std::int64_t row_bytes_ = 0;
};

}  // namespace tandem::acero_lite
