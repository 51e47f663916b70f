// Copies rows from anywhere in a list of batches.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "tandem/acero_lite/data/gather.h"

namespace tandem::acero_lite {

struct RowRef {
  std::uint32_t row;
  std::uint32_t batch;
};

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
