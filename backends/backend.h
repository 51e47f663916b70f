// What the backends have in common: their options, and a description to choose them by.
#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include "absl/status/statusor.h"

#include "tandem/core/executor.h"
#include "tandem/core/runtime.h"

namespace tandem {

enum class Role {
  kCpu,  // Tasks compute. Idle threads look for work briefly before they sleep.
  kIo,   // Tasks block. Idle threads sleep at once, leaving the cores to the CPU executor.
};

// Enough for a local disk's queue. Threads start only on demand.
inline constexpr int kDefaultIoThreads = 8;

struct ExecutorOptions {
  // By default, AvailableCores() for CPU and kDefaultIoThreads for I/O.
  std::optional<int> threads;
  Role role = Role::kCpu;

  // The number of threads that these options come to.
  absl::StatusOr<int> Capacity() const;

  // How long an idle thread looks for work before it sleeps: a few times what waking it costs. See
  // `wake_latency` in //bench:sweep.
  Duration SearchTime() const { return std::chrono::microseconds(role == Role::kCpu ? 50 : 0); }

  std::string_view ThreadName() const { return role == Role::kCpu ? "cpu" : "io"; }
};

using MadeExecutor = absl::StatusOr<std::shared_ptr<Executor>>;
using MadeRuntime = absl::StatusOr<std::unique_ptr<Runtime>>;

struct Backend {
  std::string_view name;
  bool serves_cpu = false;
  bool serves_io = false;
  // Set for a backend that makes single executors.
  MadeExecutor (*make_executor)(const ExecutorOptions&) = nullptr;
  // Set for a backend that serves both roles at once.
  MadeRuntime (*make_runtime)() = nullptr;
};

// Each is defined by the Bazel target of the same name, so naming one links only that.
extern const Backend kFifoBackend;
extern const Backend kStealingBackend;
extern const Backend kTbbBackend;
extern const Backend kAsioBackend;
extern const Backend kSerialBackend;
extern const Backend kSimBackend;

// For I/O: runs blocking calls on the CPU executor. This is the design that Tandem exists to avoid,
// kept as a baseline.
extern const Backend kInlineBackend;

struct RuntimeOptions {
  std::optional<int> cpu_threads;
  std::optional<int> io_threads;
};

// If `cpu` serves both roles at once, `io` and the options play no part.
MadeRuntime MakeRuntime(const Backend& cpu, const Backend& io, const RuntimeOptions& options = {});

}  // namespace tandem
