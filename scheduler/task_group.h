// Runs a finishing task once a set of tasks has succeeded.
//
//   AsyncTaskGroup writes(*throttle, [&] { return file.Close(); });
//   for (Block& block : blocks) writes->AddSimpleTask([&] { return file.Write(block); });
//   writes.Release();
//
// The finishing task is added to the parent after the handle is released and every member is done.
// It never runs after a failure, and its own failure fails the job. A member that a closed throttle
// discards has not failed.
//
// Threading: any thread may add members, and members may add more.
// Lifetime:  an unreleased handle keeps the job open, unless the job aborts.
#pragma once

#include <memory>
#include <utility>

#include "tandem/scheduler/async_task_scheduler.h"

namespace tandem {

class AsyncTaskGroup {
 public:
  // Members go on to `parent`, which may be a throttle or another group.
  template <class Fn>
  AsyncTaskGroup(AsyncTaskScheduler& parent, Fn finish, const AsyncTaskOptions& options = {})
      : members_(Open(parent, MakeAsyncTask(std::move(finish), options))) {}

  AsyncTaskGroup(AsyncTaskGroup&&) = default;
  AsyncTaskGroup& operator=(AsyncTaskGroup&&) = delete;
  ~AsyncTaskGroup() { Release(); }

  // The scheduler whose tasks are the members. Refuses tasks once the group has finished.
  AsyncTaskScheduler& operator*() const { return *members_; }
  AsyncTaskScheduler* operator->() const { return members_.get(); }

  // Says that no more members will come from outside. May be repeated.
  void Release();

 private:
  static std::shared_ptr<AsyncTaskScheduler> Open(AsyncTaskScheduler& parent,
                                                  std::unique_ptr<AsyncTask> finish);

  std::shared_ptr<AsyncTaskScheduler> members_;
};

}  // namespace tandem
