// The backends chosen at build time by --//backends:cpu and --//backends:io, and a process-wide
// runtime on them.
//
// Lifetime: the runtime is made on first use and never destroyed. A forked child gets its own.
// Failure:  if the system cannot start its first threads, first use throws absl::BadStatusOrAccess.
#pragma once

#include "absl/status/status.h"

#include "tandem/backends/backend.h"

namespace tandem {

const Backend& DefaultCpuBackend();
const Backend& DefaultIoBackend();

Runtime& DefaultRuntime();

inline Executor& GetCpuThreadPool() { return DefaultRuntime().cpu(); }
inline Executor& GetIoThreadPool() { return DefaultRuntime().io(); }

inline int GetCpuThreadPoolCapacity() { return GetCpuThreadPool().capacity(); }
inline int GetIoThreadPoolCapacity() { return GetIoThreadPool().capacity(); }

inline absl::Status SetCpuThreadPoolCapacity(int threads) {
  return GetCpuThreadPool().SetCapacity(threads);
}
inline absl::Status SetIoThreadPoolCapacity(int threads) {
  return GetIoThreadPool().SetCapacity(threads);
}

}  // namespace tandem
