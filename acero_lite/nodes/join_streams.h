// The rows that a join emits, as streams of bounded batches.
#pragma once

#include "tandem/acero_lite/compute/join_table.h"
#include "tandem/acero_lite/nodes/breakers.h"
#include "tandem/acero_lite/nodes/range_index.h"
#include "tandem/acero_lite/plan/producer_node.h"

namespace tandem::acero_lite {

// What it refers to must outlive the streams.
struct JoinStreams {
  // What one probe batch gives. `matched` has a flag per row, which is set if the row finds a
  // match. The build side may take several tables, so rows stand alone only against the
  // `last_table`.
  BatchStream Probe(Batch batch, bool* matched, bool last_table) const;

  // The build rows that stand alone, of the entries from `first` up to `end`. For after all probes.
  BatchStream BuildRowsAlone(std::int64_t first, std::int64_t end) const;

  const JoinSpec& spec;
  const arrow::Schema& schema;
  JoinTable& table;
  const std::optional<RangeIndex>& ranges;
  int batch_rows;
};

}  // namespace tandem::acero_lite
