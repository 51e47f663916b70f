// Caps the total cost of the tasks that are running, and queues the rest.
//
//   auto throttle = ThrottledAsyncTaskScheduler::Make(scheduler, 64 << 20);
//   throttle->AddSimpleTask([&] { return Fetch(range); }, {.cost = range.bytes});
//
// A task that costs more than the capacity counts as all of it, and so runs alone. A newcomer never
// overtakes a waiting task just because it would fit.
//
// Threading: any thread may call anything. A waiting task starts on the thread that makes room for
//            it. Tasks start one at a time, with no lock held. So that none holds up the next, a
//            callback bound by Transfer is posted meanwhile, even if it could run inline.
// Lifetime:  waiting tasks keep the throttle alive and the job open, also while it is paused. An
//            abort closes it.
#pragma once

#include <cstdint>
#include <memory>

#include "tandem/scheduler/async_task_scheduler.h"
#include "tandem/scheduler/throttle_queue.h"

namespace tandem {

class ThrottledAsyncTaskScheduler : public AsyncTaskScheduler {
 public:
  // Tasks go on to `parent`, which may itself be a throttle or a group. A capacity below one counts
  // as one.
  static std::shared_ptr<ThrottledAsyncTaskScheduler> Make(
      AsyncTaskScheduler& parent, std::int64_t capacity,
      std::unique_ptr<ThrottleQueue> queue = MakeFifoQueue());

  // Admits nothing until Resume. The calls do not nest: the last one counts.
  virtual void Pause() = 0;
  virtual void Resume() = 0;

  // Running tasks keep what they were charged, so a lower capacity takes hold as they finish.
  virtual void SetCapacity(std::int64_t capacity) = 0;

  // Destroys the waiting tasks unstarted, and refuses new ones. The job does not fail.
  virtual void Close() = 0;

 protected:
  using AsyncTaskScheduler::AsyncTaskScheduler;
};

}  // namespace tandem
