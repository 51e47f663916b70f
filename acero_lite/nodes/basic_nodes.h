// The nodes that keep no rows: sources in memory, and steps that pass each batch straight on.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "tandem/acero_lite/data/exchange.h"
#include "tandem/acero_lite/expr/bound_expr.h"
#include "tandem/acero_lite/plan/exec_plan.h"

namespace tandem::acero_lite {

// What is left of a limit's offset. The scan below may take rows off it, unread, until it has
// emitted its first batch; from then on it belongs to the limit.
using RowsToSkip = std::shared_ptr<std::int64_t>;

// Gives the next record batch, or null at the end. Its calls never overlap.
using PullBatch = std::function<Future<RecordBatchPtr>()>;

// Emits `columns` of what `pull` gives, which must have the schema `declared`. It pulls only a
// little ahead of its consumer.
ExecNode* AddSourceNode(ExecPlan& plan, NodeTraits traits, PullBatch pull, SchemaPtr declared,
                        std::vector<int> columns);

// Keeps the columns `outputs` of the rows that pass every term.
ExecNode* AddFilterNode(ExecPlan& plan, NodeTraits traits, const Layout& input,
                        std::vector<BoundPtr> terms, const std::vector<ColumnId>& outputs);

// Emits one row for each input row and variant: the values of that variant's expressions.
ExecNode* AddProjectNode(ExecPlan& plan, NodeTraits traits, Layout input,
                         std::vector<std::vector<BoundPtr>> variants);

// Stops its input once it has enough.
ExecNode* AddLimitNode(ExecPlan& plan, NodeTraits traits, RowsToSkip offset, std::int64_t count);

// All inputs have the node's own types.
ExecNode* AddUnionNode(ExecPlan& plan, NodeTraits traits);

// Replaces each batch by what `map` gives for it, which must have the schema `declared`. At most
// about `max_pending` of its futures are unfinished at a time.
using MapBatch = std::function<Future<RecordBatchPtr>(RecordBatchPtr)>;
ExecNode* AddMapNode(ExecPlan& plan, NodeTraits traits, MapBatch map, SchemaPtr declared,
                     int max_pending);

}  // namespace tandem::acero_lite
