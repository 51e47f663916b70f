// How a query is run, and what it reports about the run.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tandem/core/result.h"
#include "tandem/core/stop_token.h"

namespace tandem::acero_lite {

using Counter = std::atomic<std::int64_t>;

// What one node did. The figures are gathered only with QueryOptions::analyze.
struct NodeReport {
  std::string label;
  std::string detail;
  std::vector<std::shared_ptr<const NodeReport>> inputs;
  Counter rows = 0;  // Sent on or, for a sink, received.
  Counter busy_nanos = 0;
  Counter paused_nanos = 0;
  Counter peak_bytes = 0;  // Reserved from the memory budget.
  Counter units_read = 0;  // For a scan: row groups, or blocks of text.
  Counter units_skipped = 0;
  Counter files_skipped = 0;
};

// Any thread may read the counters while the query runs.
struct QueryStats {
  Counter rows = 0;  // In the result. Set at the end.
  Counter bytes_read = 0;
  Counter read_requests = 0;
  Counter files_opened = 0;
  Counter row_groups_read = 0;
  Counter row_groups_skipped = 0;
  Counter peak_bytes = 0;  // In the query's memory pool.
  Counter spilled_bytes = 0;
  Counter input_bytes = 0;  // The size of the files to scan, and how much of that is behind us.
  Counter input_bytes_done = 0;
  Counter read_nanos = 0;      // During which at least one read was in flight.
  Counter consumer_nanos = 0;  // During which the consumer or destination held the plan back.
  std::shared_ptr<const NodeReport> plan;  // The sink's. Read it only once the query has ended.
};

// One of `count` disjoint shares of the first source.
struct Shard {
  int index = 0;
  int count = 1;
};

// For tests: forces the paths that ordinary data seldom takes. Results must not change.
struct Stress {
  bool spill = false;            // Refuse every reservation, and work in tiny pieces.
  bool collide_hashes = false;   // Give most keys the same hash.
  bool library_parquet = false;  // Decode with Arrow's reader alone, and skip nothing.
  std::int64_t text_block_bytes = 0;
  std::function<bool()> refuse_reservation;  // Called from any thread.
};

struct QueryOptions {
  // By default, half of what the machine or its cgroup allows.
  std::optional<std::int64_t> memory_limit_bytes;
  // By default, the system's directory for temporary files.
  std::string spill_dir;
  // The most rows in a batch. By default, kDefaultBatchRows.
  std::optional<int> batch_rows;
  Shard shard;
  StopToken stop;
  // Added to every read, to simulate slower storage.
  Duration read_latency{};
  // Gathers each node's figures, at a small cost per batch.
  bool analyze = false;
  // Filled in if given.
  std::shared_ptr<QueryStats> stats;
  Stress stress;
};

}  // namespace tandem::acero_lite
