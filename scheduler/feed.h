// Feeds a scheduler from an asynchronous pull function.
//
//   Feed(*throttle, [&] { return listing.Next(); }, [&](File file) { return Load(file); });
//
// Each item becomes a task, and the next is pulled once that task has started. Behind a throttle,
// at most one item is therefore ever waiting, however long the stream is.
#pragma once

#include <memory>
#include <optional>
#include <utility>

#include "tandem/core/coroutine.h"
#include "tandem/scheduler/async_task_scheduler.h"

namespace tandem {
namespace internal {

template <class Pull, class Visit, class Describe>
Future<> PullAll(std::shared_ptr<AsyncTaskScheduler> scheduler, Pull pull,
                 std::shared_ptr<Visit> visit, Describe describe) {
  while (!scheduler->stop_token().stop_requested()) {
    auto next = co_await FutureOf<Pull>(Invoke(pull));
    if (!next.ok()) co_return next.status();
    if (!next->has_value()) break;
    const AsyncTaskOptions options = describe(std::as_const(**next));
    Promise<> promise;
    Future<> started = promise.GetFuture();
    scheduler->AddSimpleTask(
        [visit, item = **std::move(next), promise = std::move(promise)]() mutable {
          Future<> visited = Invoke(*visit, std::move(item));
          promise.MarkFinished();
          return visited;
        },
        options);
    if (!(co_await std::move(started)).ok()) break;  // Refused or discarded.
  }
  co_return absl::OkStatus();
}

}  // namespace internal

// `pull()` yields a std::optional item, or a future of one, and nullopt at the end. Its calls never
// overlap; the first is made before Feed returns. `visit(item)` is the item's task, and
// `describe(item)` gives its AsyncTaskOptions. A failed pull aborts the job. Pulling ends early if
// the job aborts or the throttle closes.
template <class Pull, class Visit, class Describe>
void Feed(AsyncTaskScheduler& scheduler, Pull pull, Visit visit, Describe describe) {
  Hold hold = scheduler.TryHold();
  if (hold == nullptr) return;
  auto shared = scheduler.shared_from_this();
  internal::PullAll(shared, std::move(pull), std::make_shared<Visit>(std::move(visit)),
                    std::move(describe))
      .AddCallback([shared, hold = std::move(hold)](absl::Status status) {
        if (!status.ok()) shared->Abort(std::move(status));
      });
}

template <class Pull, class Visit>
void Feed(AsyncTaskScheduler& scheduler, Pull pull, Visit visit) {
  Feed(scheduler, std::move(pull), std::move(visit),
       [](const auto&) { return AsyncTaskOptions{}; });
}

}  // namespace tandem
