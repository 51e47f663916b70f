// The rows that travel between nodes, and their place in the stream.
#pragma once

#include <compare>
#include <cstdint>
#include <span>
#include <vector>

#include "tandem/acero_lite/data/column.h"

namespace tandem::acero_lite {

// An ordered stream is a sequence of units numbered from zero, such as row groups, each a sequence
// of batches numbered from zero. Units are produced in parallel, so batches arrive out of order.
struct Position {
  std::int64_t unit = 0;
  std::int32_t part = 0;
  bool ends_unit = true;

  auto operator<=>(const Position&) const = default;
};

// Few enough that a batch and what is computed from it stay in a core's own cache. See `q1` in
// //bench:scan.
inline constexpr int kDefaultBatchRows = 4096;
// Batches of wide rows have fewer of them.
inline constexpr std::int64_t kTargetBatchBytes = 4 * kMiB;

struct Batch {
  std::vector<Column> columns;
  std::int64_t rows = 0;  // Known even with no columns.
  Position position;

  static StatusOr<Batch> Empty(const arrow::Schema& schema, Pool* pool);

  // About the memory that it would take if it were plain and stood alone.
  std::int64_t bytes() const;
  std::int64_t row_bytes() const;

  Batch Slice(std::int64_t first, std::int64_t count) const;
  std::vector<Column> Pick(std::span<const int> indices) const;
};

// One column of each batch.
std::vector<Column> PartsOf(std::span<const Batch> batches, int column);

std::int64_t TotalRows(std::span<const Batch> batches);
std::int64_t TotalBytes(std::span<const Batch> batches);

// How many rows of `row_bytes` each make a batch.
inline int RowsPerBatch(std::int64_t row_bytes, int max_rows) {
  return static_cast<int>(std::clamp<std::int64_t>(
      kTargetBatchBytes / std::max<std::int64_t>(row_bytes, 1), 1, max_rows));
}

}  // namespace tandem::acero_lite
