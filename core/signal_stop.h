// Fires a stop source from a signal handler.
//
// A handler may not run stop callbacks, so Fire only wakes a thread that does.
//
// Lifetime: remove the handler before destroying this.
#pragma once

#include <semaphore.h>

#include <atomic>
#include <thread>

#include "absl/status/status.h"

#include "tandem/core/stop_token.h"

namespace tandem {

class SignalStop {
 public:
  SignalStop(StopSource source, absl::Status reason);
  SignalStop(const SignalStop&) = delete;
  SignalStop& operator=(const SignalStop&) = delete;
  ~SignalStop();

  // Async-signal-safe. The source fires shortly afterwards.
  void Fire() noexcept;

 private:
  std::atomic<bool> fired_ = false;
  sem_t wake_{};
  std::thread relay_;
};

}  // namespace tandem
