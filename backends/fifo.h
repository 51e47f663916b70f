// A pool with one shared queue: tasks start in the order they were submitted.
#pragma once

#include "tandem/backends/backend.h"

namespace tandem {

MadeExecutor MakeFifoExecutor(const ExecutorOptions& options = {});

}  // namespace tandem
