// Runs tasks in a oneTBB arena, with no queue in front of it. They start in no particular order.
#pragma once

#include <memory>

#include "oneapi/tbb/task_arena.h"

#include "tandem/backends/backend.h"

namespace tandem {

// Makes an arena of its own. oneTBB's default limit on threads leaves a core for a main thread that
// here only waits, so the limit is lifted while this executor lives. A lower one that the
// application sets still wins, and shows in capacity().
MadeExecutor MakeTbbExecutor(const ExecutorOptions& options = {});

// Shares the application's arena, which must outlive the executor. It is never resized, and the
// process's limit is left alone. Its reserved slots run no tasks, though capacity() cannot see
// them.
std::shared_ptr<Executor> AdoptTbbArena(tbb::task_arena& arena);

}  // namespace tandem
