#include "tandem/core/runtime.h"

#include "absl/strings/str_cat.h"

namespace tandem {

absl::StatusOr<std::unique_ptr<Runtime>> Runtime::Make(
    absl::StatusOr<std::shared_ptr<Executor>> cpu, absl::StatusOr<std::shared_ptr<Executor>> io) {
  if (!cpu.ok()) return cpu.status();
  if (!io.ok()) return io.status();
  if (*cpu == nullptr || *io == nullptr) {
    return absl::InvalidArgumentError("a runtime needs a CPU executor and an I/O executor");
  }
  if (!(*io)->capabilities().may_block) {
    return absl::InvalidArgumentError(
        absl::StrCat("the '", (*io)->name(), "' executor must not block, so it cannot serve I/O"));
  }
  if ((*cpu)->capabilities().has_threads && !(*io)->capabilities().has_threads) {
    return absl::InvalidArgumentError(absl::StrCat(
        "the '", (*io)->name(), "' executor has no threads, so it cannot serve I/O on its own"));
  }
  return std::unique_ptr<Runtime>(new Runtime(*std::move(cpu), *std::move(io)));
}

// Where shutdown is refused, each executor's own release does what can be done.
Runtime::~Runtime() { Shutdown().IgnoreError(); }

absl::Status Runtime::CheckMayWait() const {
  absl::Status usable = internal::CheckMayBlock();
  usable.Update(cpu_->CheckNotForked());
  return usable;
}

absl::Status Runtime::Shutdown(ShutdownMode mode) {
  if (absl::Status usable = CheckMayWait(); !usable.ok()) return usable;
  stopping_.RequestStop(absl::CancelledError("the runtime is shut down"));
  return Executor::ShutdownTogether({cpu_.get(), io_.get()}, mode);
}

}  // namespace tandem
