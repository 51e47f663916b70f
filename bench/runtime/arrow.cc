#include <memory>
#include <string_view>

#include "arrow/util/async_util.h"
#include "arrow/util/future.h"
#include "arrow/util/thread_pool.h"

#include "tandem/bench/runtime/workloads.h"

namespace tandem::bench {
namespace {

using arrow::internal::ThreadPool;
using arrow::util::AsyncTaskScheduler;

// Arrow's throttle slows down with every task it has seen, and would not finish kTasks.
constexpr int kThrottledTasks = 1000;

struct Pool {
  explicit Pool(int threads) : pool(ThreadPool::Make(threads).ValueOrDie()) {}

  template <class Fn>
  void Spawn(Fn fn) {
    ARROW_UNUSED(pool->Spawn(std::move(fn)));
  }
  std::shared_ptr<ThreadPool> pool;
};

void RunJob(ThreadPool& pool, int tasks, bool throttled) {
  std::shared_ptr<AsyncTaskScheduler> throttle;
  AsyncTaskScheduler::Make([&](AsyncTaskScheduler* scheduler) {
    if (throttled) {
      throttle = arrow::util::ThrottledAsyncTaskScheduler::Make(scheduler, kThrottleCapacity);
      scheduler = throttle.get();
    }
    for (int i = 0; i < tasks; ++i) {
      scheduler->AddSimpleTask([&] { return pool.Submit([] {}); }, std::string_view("task"));
    }
    return arrow::Status::OK();
  }).Wait();
}

}  // namespace

void RegisterArrow() {
  const auto increment = [](int x) { return x + 1; };
  RegisterFutureWorkloads(
      "arrow",
      [=](int x) {
        auto head = arrow::Future<int>::Make();
        arrow::Future<int> tail = head;
        for (int i = 0; i < kChainLinks; ++i) tail = tail.Then(increment);
        head.MarkFinished(x);
        return *tail.result();
      },
      [=](int x) { return *arrow::Future<int>::MakeFinished(x).Then(increment).result(); });
  RegisterPoolWorkloads("arrow", [](int threads) { return std::make_shared<Pool>(threads); });
  Register("submit_then/arrow", kTasks, [] {
    return [pool = Pool(kWorkers).pool] {
      StartAllAndWait([&](Tally& tally, int i) {
        std::ignore = arrow::DeferNotOk(pool->Submit([i] { return i; })).Then([&](int task) {
          tally.Mark(task);
        });
      });
    };
  });
  Register("scheduled/arrow", kTasks,
           [] { return [pool = Pool(kWorkers).pool] { RunJob(*pool, kTasks, false); }; });
  Register("throttled/arrow", kThrottledTasks,
           [] { return [pool = Pool(kWorkers).pool] { RunJob(*pool, kThrottledTasks, true); }; });
}

}  // namespace tandem::bench
