// A runtime with no threads. CPU tasks, I/O tasks and timers all run in order inside Runtime::Wait,
// on its caller.
#pragma once

#include <memory>

#include "tandem/core/runtime.h"

namespace tandem {

std::unique_ptr<Runtime> MakeSerialRuntime();

}  // namespace tandem
