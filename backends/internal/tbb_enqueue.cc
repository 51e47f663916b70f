#include "tandem/backends/internal/tbb_enqueue.h"

namespace tandem::internal {

void EnqueueInArena(tbb::task_arena& arena, void (*function)(void*, void*), void* first,
                    void* second) {
  arena.enqueue([=] { function(first, second); });
}

}  // namespace tandem::internal
