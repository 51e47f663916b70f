// The only calls into oneTBB's task machinery. libtbb is not built with ThreadSanitizer, which
// would report its hand-offs as races, so this one file is left uninstrumented too.
#pragma once

#include "oneapi/tbb/task_arena.h"

namespace tandem::internal {

void EnqueueInArena(tbb::task_arena& arena, void (*function)(void*, void*), void* first,
                    void* second);

}  // namespace tandem::internal
