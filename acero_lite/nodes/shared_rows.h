// Rows that several parts of a plan need, computed once. One node keeps them, in memory or spilled,
// and each of the others emits them once they are all there.
#pragma once

#include <memory>
#include <set>
#include <vector>

#include "tandem/acero_lite/plan/exec_node.h"

namespace tandem::acero_lite {

class SharedRows;

std::shared_ptr<SharedRows> MakeSharedRows(QueryContext& context);

// Emits `columns`, which the caller numbers as it likes.
ExecNode* AddReplayNode(ExecPlan& plan, NodeTraits traits, std::shared_ptr<SharedRows> rows,
                        std::vector<int> columns);

// Every column that some replay wants.
const std::set<int>& WantedColumns(const SharedRows& rows);

// After the last replay. `input` has the wanted columns in order, and is stopped if all replays
// are.
void AddKeepNode(ExecPlan& plan, ExecNode* input, std::shared_ptr<SharedRows> rows);

}  // namespace tandem::acero_lite
