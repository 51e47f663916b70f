#include <memory>

#include "folly/executors/CPUThreadPoolExecutor.h"
#include "folly/futures/Future.h"

#include "tandem/bench/runtime/workloads.h"

namespace tandem::bench {
namespace {

struct Pool : folly::CPUThreadPoolExecutor {
  using CPUThreadPoolExecutor::CPUThreadPoolExecutor;

  template <class Fn>
  void Spawn(Fn fn) {
    add(std::move(fn));
  }
};

}  // namespace

void RegisterFolly() {
  const auto increment = [](int x) { return x + 1; };
  RegisterFutureWorkloads(
      "folly",
      [=](int x) {
        folly::Promise<int> head;
        folly::Future<int> tail = head.getFuture();
        for (int i = 0; i < kChainLinks; ++i) tail = std::move(tail).thenValueInline(increment);
        head.setValue(x);
        return tail.value();
      },
      [=](int x) { return folly::makeFuture(x).thenValueInline(increment).value(); });
  RegisterPoolWorkloads("folly", [](int threads) { return std::make_shared<Pool>(threads); });
  Register("submit_then/folly", kTasks, [] {
    return [pool = std::make_shared<Pool>(kWorkers)] {
      StartAllAndWait([&](Tally& tally, int i) {
        std::ignore = folly::via(pool.get(), [i] { return i; }).thenValueInline([&](int task) {
          tally.Mark(task);
        });
      });
    };
  });
}

}  // namespace tandem::bench
