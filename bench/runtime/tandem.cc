#include <memory>
#include <string>

#include "absl/strings/str_cat.h"

#include "tandem/backends/backend.h"
#include "tandem/bench/runtime/workloads.h"
#include "tandem/scheduler/throttle.h"

namespace tandem::bench {
namespace {

void Check(const absl::Status& status) {
  if (!status.ok()) throw absl::BadStatusOrAccess(status);
}

struct Pool {
  template <class Fn>
  void Spawn(Fn fn) {
    Check(executor->Spawn(std::move(fn)));
  }
  std::shared_ptr<Executor> executor;
};

void RunJob(Executor& pool, int tasks, bool throttled) {
  Check(AsyncTaskScheduler::Make([&](AsyncTaskScheduler& root) {
          const auto scheduler = throttled
                                     ? ThrottledAsyncTaskScheduler::Make(root, kThrottleCapacity)
                                     : root.shared_from_this();
          for (int i = 0; i < tasks; ++i) {
            scheduler->AddSimpleTask([&] { return pool.Submit([] {}); });
          }
        }).Wait());
}

void RegisterBackend(const Backend& backend) {
  const std::string name = absl::StrCat("tandem_", backend.name);
  const auto make = [&backend](int threads) {
    return backend.make_executor({.threads = threads}).value();
  };
  RegisterPoolWorkloads(name, [=](int threads) { return std::make_shared<Pool>(make(threads)); });
  Register("submit_then/" + name, kTasks, [=] {
    return [pool = make(kWorkers)] {
      StartAllAndWait([&](Tally& tally, int i) {
        std::ignore = pool->Submit([i] { return i; }).Then([&](int task) { tally.Mark(task); });
      });
    };
  });
  const auto job = [=](const std::string& workload, int tasks, bool throttled) {
    Register(workload + "/" + name, tasks,
             [=] { return [=, pool = make(kWorkers)] { RunJob(*pool, tasks, throttled); }; });
  };
  job("scheduled", kTasks, false);
  job("throttled", kTasks, true);
  job("throttled_10k", 10'000, true);
  job("throttled_1m", 1'000'000, true);
}

}  // namespace

void RegisterTandem() {
  const auto increment = [](int x) { return x + 1; };
  RegisterFutureWorkloads(
      "tandem",
      [=](int x) {
        Promise<int> head;
        Future<int> tail = head.GetFuture();
        for (int i = 0; i < kChainLinks; ++i) tail = std::move(tail).Then(increment);
        head.MarkFinished(x);
        return *std::move(tail).Wait();
      },
      [=](int x) { return *MakeReadyFuture(x).Then(increment).Wait(); });
  for (const Backend* backend : {&kFifoBackend, &kStealingBackend, &kTbbBackend, &kAsioBackend}) {
    RegisterBackend(*backend);
  }
}

}  // namespace tandem::bench
