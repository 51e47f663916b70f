// The unit of work that an executor queues. Only backends handle tasks directly: everyone else
// passes a function to Spawn, Submit or Then.
//
// Ownership: a task owns itself. Whoever holds it calls Run or Abandon exactly once, after which it
//            may be gone.
#pragma once

#include "absl/status/status.h"

#include "tandem/core/internal/atomic.h"

namespace tandem {

class Task {
 public:
  virtual void Run() noexcept = 0;

  // Tells whoever awaits the task why it will never run.
  virtual void Abandon(absl::Status why) noexcept = 0;

  // Belongs to the queue that holds the task.
  internal::Atomic<Task*> next{nullptr};

 protected:
  ~Task() = default;
};

}  // namespace tandem
