// Reads a dataset: its bytes on the I/O executor, and its decoding, with all that follows, on the
// CPU executor.
//
// One throttle caps the open files and another the bytes read ahead. Units are admitted in dataset
// order and keep their permit until their last batch has gone downstream, so the oldest can always
// finish, and memory stays flat however slow the consumer or the first file is.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tandem/acero_lite/formats/dataset.h"
#include "tandem/acero_lite/nodes/basic_nodes.h"
#include "tandem/acero_lite/nodes/runtime_filter.h"
#include "tandem/acero_lite/nodes/top_rows.h"
#include "tandem/acero_lite/plan/exec_plan.h"

namespace tandem::acero_lite {

struct ScanColumn {
  enum class Origin { kFile, kPartition, kPath };

  ColumnId id;
  TypePtr type;
  Origin origin;
  int index;  // In the dataset's file schema, or its partition schema.
};

struct ScanSpec {
  std::shared_ptr<const Dataset> dataset;
  std::vector<ScanColumn> columns;  // All that the outputs and the filters use.
  std::vector<ColumnId> outputs;
  std::vector<BoundPtr> filters;
  std::vector<RuntimeFilterPtr> runtime_filters;
  std::optional<std::int64_t> limit;  // The scan may end once it has given this many rows.
  RowsToSkip offset;                  // May be null.
  std::optional<TopRows> top;         // Of the rows that pass the filters, only these matter.
  Shard shard;
};

ExecNode* AddScanNode(ExecPlan& plan, NodeTraits traits, ScanSpec spec);

}  // namespace tandem::acero_lite
