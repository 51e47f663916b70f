#include "tandem/backends/backend.h"

#include "absl/strings/str_cat.h"

#include "tandem/core/machine.h"

namespace tandem {

constinit const Backend kInlineBackend = {.name = "inline", .serves_io = true};

absl::StatusOr<int> ExecutorOptions::Capacity() const {
  if (!threads) return role == Role::kCpu ? AvailableCores() : kDefaultIoThreads;
  if (absl::Status valid = Executor::CheckCapacity(*threads); !valid.ok()) return valid;
  return *threads;
}

MadeRuntime MakeRuntime(const Backend& cpu, const Backend& io, const RuntimeOptions& options) {
  if (cpu.make_runtime != nullptr) return cpu.make_runtime();
  if (!cpu.serves_cpu) {
    return absl::InvalidArgumentError(absl::StrCat("'", cpu.name, "' is not a CPU backend"));
  }
  if (!io.serves_io) {
    return absl::InvalidArgumentError(absl::StrCat("'", io.name, "' is not an I/O backend"));
  }
  const MadeExecutor computing = cpu.make_executor({.threads = options.cpu_threads});
  if (&io == &kInlineBackend) return Runtime::Make(computing, computing);
  return Runtime::Make(computing,
                       io.make_executor({.threads = options.io_threads, .role = Role::kIo}));
}

}  // namespace tandem
