// Emits rows in an order that has been worked out.
#pragma once

#include <algorithm>
#include <utility>

#include "tandem/acero_lite/data/gatherer.h"
#include "tandem/acero_lite/plan/producer_node.h"

namespace tandem::acero_lite {

// `gatherer` must outlive the stream.
inline BatchStream StreamOfRows(const Gatherer& gatherer, PodVector<RowRef> rows,
                                int max_batch_rows) {
  const std::int64_t step = RowsPerBatch(gatherer.row_bytes(), max_batch_rows);
  return [&gatherer, rows = std::move(rows), step,
          first = std::int64_t{0}]() mutable -> StatusOr<std::optional<Batch>> {
    const std::int64_t count = std::min(step, rows.size() - first);
    if (count == 0) return std::nullopt;
    return gatherer.Gather(std::span(rows).subspan(std::exchange(first, first + count), count));
  };
}

}  // namespace tandem::acero_lite
