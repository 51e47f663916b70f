// Rows that a node keeps for later, by partition: in memory while its budget allows, and otherwise
// in a temporary file. Aggregate, sort, join and write all spill through this.
//
// The file has no name, so nobody else can open it and it vanishes however the process ends.
//
// Threading: any CPU thread may call anything. Pieces are immutable, and cheap to copy.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "tandem/acero_lite/plan/query_context.h"

namespace tandem::acero_lite {

// One stored batch.
struct Piece {
  struct Held;
  struct Extent;

  Position position;
  std::int64_t rows;
  std::int64_t bytes;                // When loaded.
  std::shared_ptr<const Held> held;  // Exactly one of these is set.
  std::shared_ptr<const Extent> extent;
};

using Pieces = std::vector<Piece>;

struct PartitionedBatch {
  int partition;
  Batch batch;
};

class SpillStore {
 public:
  struct Options {
    // Reserved with each row, for what the node will build on it if nothing spills.
    std::int64_t extra_row_bytes = 0;
    // Spill beyond this much, even if the budget has more.
    std::int64_t max_bytes = std::numeric_limits<std::int64_t>::max();
  };

  // The account must outlive every piece.
  SpillStore(QueryContext& context, MemoryAccount& account, const Options& options);

  // The future is pending if this caused a spill, and must be awaited before the store is
  // destroyed.
  Future<> Append(std::vector<PartitionedBatch> batches);

  // Removes a partition's pieces, and returns them in order of position.
  Pieces Take(int partition);

  bool has_spilled() const;

 private:
  class File;
  friend Piece::Extent;

  QueryContext& context_;
  MemoryAccount& account_;
  const Options options_;

  mutable std::mutex mutex_;  // Guards all below.
  std::vector<Pieces> held_;  // By partition.
  std::vector<Pieces> spilled_;
  std::int64_t held_bytes_ = 0;
  std::shared_ptr<File> file_;
};

// Reads on the I/O executor, and completes on the CPU executor. The batches keep their positions.
Future<std::vector<Batch>> LoadPieces(QueryContext& context, Pieces pieces);

std::int64_t TotalBytes(const Pieces& pieces, std::int64_t extra_row_bytes = 0);

// Consecutive groups of about `max_bytes`, none of them empty.
std::vector<Pieces> SplitIntoRuns(Pieces pieces, std::int64_t max_bytes,
                                  std::int64_t extra_row_bytes = 0);

// Sets `partitions[row]` for each row of a batch.
using Router = std::function<Status(const Batch& batch, std::uint32_t* partitions)>;

// Regroups rows by partition, keeping their order within each. The results are numbered as parts of
// unit `run`, so runs that are numbered in order come back from a store in order.
StatusOr<std::vector<PartitionedBatch>> Scatter(std::span<const Batch> batches, const Router& route,
                                                std::int64_t run, Pool* pool);

// Loads `pieces` a run at a time, and scatters them into `store` in order.
Future<> Repartition(QueryContext& context, Pieces pieces, Router route, SpillStore& store);

}  // namespace tandem::acero_lite
