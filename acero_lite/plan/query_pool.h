// The memory pool of one query.
//
// Batch-sized blocks are recycled in per-thread caches, so that the per-batch path reaches neither
// the allocator's counters nor ours. Cached blocks count as in use.
//
// Lifetime: result batches outlive their query, so the pool lives until its handle is gone and its
//           last allocation has been freed.
#pragma once

#include <cstdint>
#include <memory>

#include "tandem/acero_lite/data/pod_vector.h"
#include "tandem/acero_lite/plan/query_options.h"

namespace tandem::acero_lite {

// `limit_bytes` sizes the caches, and sets how soon freed memory goes back to the system.
// Allocations are not refused. The peak is kept in `stats`.
std::shared_ptr<Pool> MakeQueryPool(std::int64_t limit_bytes, int threads,
                                    std::shared_ptr<QueryStats> stats);

// Raises `peak` to at least `value`.
void RaiseTo(Counter& peak, std::int64_t value);

// A small number that differs between threads, for spreading them over shards. Never for ownership.
unsigned ThreadHint();

}  // namespace tandem::acero_lite
