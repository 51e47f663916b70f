// The order in which a throttle admits the tasks that had to wait.
#pragma once

#include <memory>

#include "tandem/scheduler/async_task_scheduler.h"

namespace tandem {

// Called under the throttle's lock, so it needs none of its own and must not call the throttle.
class ThrottleQueue {
 public:
  virtual ~ThrottleQueue() = default;

  virtual bool empty() const = 0;
  virtual void Push(std::unique_ptr<AsyncTask> task) = 0;

  // The task that Pop would return. Neither is called on an empty queue.
  virtual const AsyncTask& Peek() const = 0;
  virtual std::unique_ptr<AsyncTask> Pop() = 0;
};

std::unique_ptr<ThrottleQueue> MakeFifoQueue();

// Highest priority first, and first come, first served among equals. So a newcomer does overtake
// the waiting tasks of a lower priority.
std::unique_ptr<ThrottleQueue> MakePriorityQueue();

}  // namespace tandem
