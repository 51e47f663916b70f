// Gathers a node's input in a SpillStore. Each worker fills a run of its own first, so the store's
// lock is taken per run, not per batch.
//
// Threading: any CPU thread may call Add.
#pragma once

#include <memory>
#include <vector>

#include "tandem/acero_lite/compute/group_index.h"
#include "tandem/acero_lite/plan/spill_store.h"
#include "tandem/acero_lite/plan/worker_local.h"

namespace tandem::acero_lite {

class Collector {
 public:
  // With no router, everything goes to partition zero and keeps its position.
  Collector(QueryContext& context, MemoryAccount& account, const SpillStore::Options& options,
            Router route = nullptr);

  // Pending while it spills.
  Future<> Add(Batch batch);

  // After the last Add.
  Future<> Flush();

  SpillStore& store() { return store_; }

 private:
  struct Run {
    std::vector<Batch> batches;
    std::int64_t bytes = 0;
  };

  Future<> Store(Run run);

  QueryContext& context_;
  const Router route_;
  SpillStore store_;
  WorkerLocal<Run> runs_;
};

HashOptions HashOptionsOf(const QueryContext& context);

// Spreads rows over 2^`bits` partitions by their first `key_count` columns. Each `level` is
// independent of the others, and of how hash tables place the rows.
Router HashRouter(const QueryContext& context, std::size_t key_count, int bits, int level);

}  // namespace tandem::acero_lite
