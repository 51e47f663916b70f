// The contract that every executor meets, as far as its capabilities go.

#include "tandem/core/executor.h"

#include <atomic>
#include <chrono>
#include <latch>
#include <memory>
#include <numeric>
#include <stdexcept>
#include <thread>
#include <vector>

#include "tandem/core/combinators.h"
#include "tandem/core/internal/notification.h"
#include "tandem/core/shared_future.h"
#include "tandem/tests/support/every_backend.h"
#include "tandem/tests/support/gauge.h"
#include "tandem/tests/support/status_matchers.h"

namespace tandem::test {
namespace {

using namespace std::chrono_literals;
using absl::StatusCode;

template <class Fn>
Future<> SubmitMany(Executor& executor, int count, Fn fn) {
  std::vector<Future<>> futures;
  futures.reserve(count);
  for (int i = 0; i < count; ++i) futures.push_back(executor.Submit([fn, i] { fn(i); }));
  return All(std::move(futures));
}

// Finishes only if `count` tasks run at the same time.
absl::Status Overlap(Runtime& runtime, Executor& executor, int count) {
  std::latch together(count);
  return runtime.Wait(SubmitMany(executor, count, [&](int) { together.arrive_and_wait(); }));
}

std::int64_t PeakConcurrency(Runtime& runtime) {
  Gauge running;
  EXPECT_OK(runtime.Wait(SubmitMany(runtime.cpu(), 500, [&](int) {
    running.Add(1);
    std::this_thread::yield();
    running.Add(-1);
  })));
  return running.peak();
}

void SpawnTree(Executor& executor, std::atomic<int>& leaves, int depth) {
  for (; depth > 0; --depth) {
    ASSERT_OK(executor.Spawn([&, depth] { SpawnTree(executor, leaves, depth - 1); }));
  }
  ++leaves;
}

TEST_ON_EVERY_BACKEND_WITH_SEEDS(Executor, RunsEachTaskExactlyOnce, 5) {
  std::vector<int> runs(5000);
  ASSERT_OK(runtime.Wait(SubmitMany(runtime.cpu(), 5000, [&](int i) { ++runs[i]; })));
  EXPECT_THAT(runs, ::testing::Each(1));
}

TEST_ON_EVERY_BACKEND_WITH_SEEDS(Executor, DrainingRunsTasksThatTasksAdd, 5) {
  std::atomic<int> leaves = 0;
  ASSERT_OK(runtime.cpu().Spawn([&] { SpawnTree(runtime.cpu(), leaves, 12); }));
  ASSERT_OK(runtime.cpu().Spawn([&] {
    for (int i = 0; i < 1000; ++i) SpawnTree(runtime.cpu(), leaves, 1);  // Overflows a deque.
  }));
  ASSERT_OK(runtime.Shutdown());
  EXPECT_EQ(leaves, 4096 + 2000);
}

TEST_ON_EVERY_BACKEND(Executor, ExceptionBecomesTheFuturesError) {
  EXPECT_THAT(runtime.Wait(runtime.cpu().Submit([] { throw std::runtime_error("thrown"); })),
              FailsWith("thrown"));
}

TEST_ON_EVERY_BACKEND_WITH_SEEDS(Executor, StartsInOrderIfItSaysSo, 1) {
  if (!runtime.cpu().capabilities().starts_in_order || runtime.cpu().capacity() > 1) return;
  std::vector<int> order;
  ASSERT_OK(runtime.Wait(SubmitMany(runtime.cpu(), 1000, [&](int i) { order.push_back(i); })));
  EXPECT_TRUE(std::ranges::is_sorted(order));
}

TEST_ON_EVERY_BACKEND_WITH_SEEDS(Executor, ReachesButNeverExceedsItsCapacity, 1) {
  EXPECT_OK(Overlap(runtime, runtime.cpu(), runtime.cpu().capacity()));
  EXPECT_OK(Overlap(runtime, runtime.io(), runtime.io().capacity()));
  EXPECT_LE(PeakConcurrency(runtime), runtime.cpu().capacity());
}

TEST_ON_EVERY_BACKEND_WITH_SEEDS(Executor, ResizesUnderLoad, 1) {
  Executor& cpu = runtime.cpu();
  EXPECT_THAT(cpu.SetCapacity(0), HasCode(StatusCode::kInvalidArgument));
  if (!cpu.capabilities().resizable) {
    EXPECT_THAT(cpu.SetCapacity(2), FailsWith("cannot be resized"));
    return;
  }
  std::atomic<int> runs = 0;
  Future<> load = SubmitMany(cpu, 20'000, [&](int) { ++runs; });
  for (const int capacity : {5, 1, 9, 2, 7}) ASSERT_OK(cpu.SetCapacity(capacity));
  ASSERT_OK(runtime.Wait(std::move(load)));
  EXPECT_EQ(runs, 20'000);
  EXPECT_EQ(cpu.capacity(), 7);
  EXPECT_OK(Overlap(runtime, cpu, 7));
  ASSERT_OK(cpu.SetCapacity(1));
  const std::int64_t peak = PeakConcurrency(runtime);
  if (cpu.capabilities().exact_capacity) {
    EXPECT_EQ(peak, 1);
  }
}

TEST_ON_EVERY_BACKEND_WITH_SEEDS(Executor, RaisingCapacityReachesQueuedTasks, 1) {
  Executor& cpu = runtime.cpu();
  if (!cpu.capabilities().resizable || !cpu.capabilities().may_block) return;
  const int wanted = cpu.capacity() + 3;
  std::latch together(wanted);
  Future<> stuck = SubmitMany(cpu, wanted, [&](int) { together.arrive_and_wait(); });
  ASSERT_OK(cpu.SetCapacity(wanted));
  EXPECT_OK(runtime.Wait(std::move(stuck)));
}

TEST_ON_EVERY_BACKEND(Executor, TransferBindsTheWholeChain) {
  Executor& cpu = runtime.cpu();
  const auto where = [] { return Executor::Current(); };
  const auto read = [&] { return runtime.io().Submit([] {}); };
  EXPECT_THAT(runtime.Wait(cpu.Transfer(MakeReadyFuture()).Then(where)), IsOkWith(&cpu));
  EXPECT_THAT(runtime.Wait(cpu.Transfer(read()).Then(where)), IsOkWith(&cpu));
  EXPECT_THAT(runtime.Wait(cpu.Transfer(read()).Then(read).Then(where)), IsOkWith(&cpu));
  EXPECT_THAT(runtime.Wait(cpu.Transfer(read()).Share().Then(where)), IsOkWith(&cpu));
}

TEST_ON_EVERY_BACKEND_WITH_SEEDS(Executor, TransferHoldsWhenCompletionRacesTheAttaching, 1) {
  std::atomic<int> strays = 0;
  std::vector<Future<>> reads;
  for (int i = 0; i < 5000; ++i) {
    reads.push_back(runtime.cpu().Transfer(runtime.io().Submit([] {})).Then([&] {
      if (Executor::Current() != &runtime.cpu()) ++strays;
    }));
  }
  ASSERT_OK(runtime.Wait(All(std::move(reads))));
  EXPECT_EQ(strays, 0);
}

TEST_ON_EVERY_BACKEND(Executor, BoundContinuationRunsInlineOnItsExecutor) {
  const auto task = [&] { return runtime.cpu().Transfer(MakeReadyFuture()).Then([] {}).ready(); };
  EXPECT_THAT(runtime.Wait(runtime.cpu().Submit(task)), IsOkWith(true));
}

TEST_ON_EVERY_BACKEND_WITH_SEEDS(Executor, RefusedContinuationsFailInlineOnASmallStack, 1) {
  Promise<> promise;
  Future<> chain = runtime.cpu().Transfer(promise.GetFuture());
  for (int i = 0; i < 20'000; ++i) chain = std::move(chain).Then([] { ADD_FAILURE(); });
  ASSERT_OK(runtime.Shutdown());
  RunOnSmallStack([&] { promise.MarkFinished(); });
  ASSERT_TRUE(chain.ready());
  EXPECT_THAT(std::move(chain).Wait(), FailsWith("shut down"));
}

TEST_ON_EVERY_BACKEND(Executor, BlockingInsideATaskIsAnError) {
  EXPECT_THAT(runtime.Wait(runtime.cpu().Submit([&] { return runtime.Wait(MakeReadyFuture()); })),
              FailsWith("cannot wait inside"));
  EXPECT_THAT(runtime.Wait(runtime.io().Submit([&] { return runtime.io().Shutdown(); })),
              FailsWith("cannot wait inside"));
}

TEST_ON_EVERY_BACKEND(Executor, SkipsATaskWhoseTokenHasFired) {
  const StopSource source;
  source.RequestStop();
  const auto unreached = [] { ADD_FAILURE(); };
  EXPECT_OK(runtime.cpu().Spawn(unreached, {.stop = source.token()}));
  EXPECT_THAT(runtime.Wait(runtime.cpu().Submit(unreached, {.stop = source.token()})),
              HasCode(StatusCode::kCancelled));
}

TEST_ON_EVERY_BACKEND_WITH_SEEDS(Executor, SkipsATaskWhoseTokenFiresWhileItIsQueued, 1) {
  const int blockers = runtime.cpu().capabilities().has_threads ? runtime.cpu().capacity() : 0;
  std::latch blocked(blockers);
  std::latch released(1);
  Future<> running = SubmitMany(runtime.cpu(), blockers, [&](int) {
    blocked.count_down();
    released.wait();
  });
  blocked.wait();
  const StopSource source;
  Future<> queued = runtime.cpu().Submit([] { ADD_FAILURE(); }, {.stop = source.token()});
  source.RequestStop();
  released.count_down();
  EXPECT_THAT(runtime.Wait(std::move(queued)), HasCode(StatusCode::kCancelled));
  EXPECT_OK(runtime.Wait(std::move(running)));
}

TEST_ON_EVERY_BACKEND_WITH_SEEDS(Executor, RespawningTaskStarvesNobody, 20) {
  std::atomic<int> served = 0;
  std::function<void()> respawn = [&] {
    if (served < 2) runtime.cpu().Spawn(respawn).IgnoreError();
  };
  ASSERT_OK(runtime.cpu().Spawn([&] {
    EXPECT_OK(runtime.cpu().Spawn([&] { ++served; }));
    for (int i = 0; i < runtime.cpu().capacity(); ++i) respawn();
  }));
  EXPECT_OK(runtime.Wait(runtime.cpu().Submit([&] { ++served; })));
  EXPECT_OK(runtime.Shutdown());
  EXPECT_EQ(served, 2);
}

TEST_ON_EVERY_BACKEND(Executor, TimerRunsOnItsExecutorAndNotEarly) {
  Executor& cpu = runtime.cpu();
  const TimePoint start = cpu.Now();
  Future<> distant = cpu.After(Duration::max());
  EXPECT_THAT(runtime.Wait(cpu.SpawnAfter(2ms, [] { return Executor::Current(); })),
              IsOkWith(&cpu));
  EXPECT_GE(cpu.Now() - start, 2ms);
  EXPECT_FALSE(distant.ready());
  ASSERT_OK(runtime.Shutdown());
  EXPECT_THAT(std::move(distant).Wait(), HasCode(StatusCode::kCancelled));
}

TEST_ON_EVERY_BACKEND(Executor, TimerIsCancellable) {
  const StopSource source;
  Future<> timer = runtime.io().SpawnAfter(24h, [] { ADD_FAILURE(); }, {.stop = source.token()});
  ASSERT_OK(runtime.cpu().Spawn([&] { source.RequestStop(); }));
  EXPECT_THAT(runtime.Wait(std::move(timer)), HasCode(StatusCode::kCancelled));
  ASSERT_OK(runtime.Shutdown());
}

TEST_ON_EVERY_BACKEND_WITH_SEEDS(Shutdown, CancellingSkipsTheQueueAndCompletesEveryFuture, 20) {
  Executor& cpu = runtime.cpu();
  // Each blocker holds its thread until shutdown has begun to refuse tasks.
  const int blockers = cpu.capabilities().has_threads ? cpu.capacity() : 0;
  std::latch blocked(blockers);
  Future<> running = SubmitMany(cpu, blockers, [&](int) {
    blocked.count_down();
    while (cpu.Spawn([] {}).ok()) std::this_thread::yield();
  });
  blocked.wait();
  Future<> queued = SubmitMany(cpu, 100, [](int) { ADD_FAILURE(); });
  ASSERT_OK(runtime.Shutdown(ShutdownMode::kCancel));
  EXPECT_OK(std::move(running).Wait());
  EXPECT_THAT(std::move(queued).Wait(), HasCode(StatusCode::kCancelled));
}

TEST_ON_EVERY_BACKEND(Shutdown, RefusesLaterWork) {
  ASSERT_OK(runtime.Shutdown());
  EXPECT_TRUE(runtime.stop_token().stop_requested());
  EXPECT_THAT(runtime.cpu().Spawn([] {}), FailsWith("shut down"));
  EXPECT_THAT(runtime.io().Submit([] {}).Wait(), FailsWith("shut down"));
  EXPECT_THAT(runtime.io().After(1ms).Wait(), FailsWith("shut down"));
  EXPECT_OK(runtime.Shutdown());
}

Future<> Bounce(Runtime& runtime, int trips) {
  return runtime.cpu().Transfer(runtime.io().Submit([] {})).Then([&runtime, trips] {
    return trips == 0 ? MakeReadyFuture() : Bounce(runtime, trips - 1);
  });
}

TEST_ON_EVERY_BACKEND_WITH_SEEDS(Shutdown, WaitsUntilBothExecutorsAreQuiet, 20) {
  Future<> bounced = runtime.cpu().Submit([&] { return Bounce(runtime, 200); });
  ASSERT_OK(runtime.Shutdown());
  ASSERT_TRUE(bounced.ready());
  EXPECT_OK(std::move(bounced).Wait());
}

TEST_ON_EVERY_BACKEND_WITH_SEEDS(Shutdown, RunsExactlyTheTasksItAcceptedFromARacingThread, 1) {
  std::atomic<int> ran = 0;
  int accepted = 0;
  internal::Notification under_way;
  std::thread submitter([&] {
    while (runtime.cpu().Spawn([&] { ++ran; }).ok()) {
      if (++accepted == 100) under_way.Notify();
    }
  });
  under_way.WaitFor();
  EXPECT_OK(runtime.Shutdown());
  const int ran_by_shutdown = ran;
  submitter.join();
  EXPECT_EQ(ran_by_shutdown, accepted);
}

}  // namespace
}  // namespace tandem::test
