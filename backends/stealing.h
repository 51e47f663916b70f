// A pool with a deque per worker. A worker runs its own newest task first, while its data is in
// cache, and idle workers steal the oldest. Tasks from outside go through a shared queue.
#pragma once

#include "tandem/backends/backend.h"

namespace tandem {

MadeExecutor MakeStealingExecutor(const ExecutorOptions& options = {});

}  // namespace tandem
