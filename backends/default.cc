#include "tandem/backends/default.h"

#include <memory>

#include "tandem/core/internal/fork.h"

namespace tandem {

// The build defines both macros.
const Backend& DefaultCpuBackend() { return TANDEM_CPU_BACKEND; }
const Backend& DefaultIoBackend() { return TANDEM_IO_BACKEND; }

Runtime& DefaultRuntime() {
  struct Holder {
    std::unique_ptr<Runtime> runtime = MakeRuntime(DefaultCpuBackend(), DefaultIoBackend()).value();
  };
  return *internal::PerProcess<Holder>().runtime;
}

}  // namespace tandem
