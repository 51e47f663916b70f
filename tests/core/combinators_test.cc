#include "tandem/core/combinators.h"

#include <chrono>
#include <memory>
#include <stdexcept>
#include <vector>

#include "tandem/backends/sim.h"
#include "tandem/core/coroutine.h"
#include "tandem/tests/support/every_backend.h"
#include "tandem/tests/support/status_matchers.h"

namespace tandem::test {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::IsEmpty;
constexpr int kMillion = 1'000'000;

std::vector<Future<int>> FuturesOf(std::vector<Promise<int>>& promises) {
  std::vector<Future<int>> futures;
  futures.reserve(promises.size());
  for (Promise<int>& promise : promises) futures.push_back(promise.GetFuture());
  return futures;
}

TEST(Combinators, AllSettledKeepsInputOrder) {
  std::vector<Promise<int>> promises(3);
  auto all = AllSettled(FuturesOf(promises));
  promises[2].MarkFinished(2);
  promises[1].MarkFinished(absl::NotFoundError("one"));
  promises[0].MarkFinished(0);
  EXPECT_THAT(std::move(all).Wait(),
              IsOkWith(ElementsAre(IsOkWith(0), FailsWith("one"), IsOkWith(2))));
}

TEST(Combinators, AllFailsOnlyAfterTheRestHaveSettled) {
  std::vector<Promise<int>> promises(2);
  auto all = All(FuturesOf(promises));
  promises[0].MarkFinished(absl::NotFoundError("zero"));
  EXPECT_FALSE(all.ready());
  promises[1].MarkFinished(1);
  EXPECT_THAT(std::move(all).Wait(), FailsWith("zero"));
}

TEST(Combinators, AllGivesTheErrorOfItsEarliestInputAndFirstTheOneThatCameFirst) {
  std::vector<Promise<int>> for_all(2);
  std::vector<Promise<int>> for_first(2);
  auto all = All(FuturesOf(for_all));
  auto first = First(FuturesOf(for_first));
  for (auto* promises : {&for_all, &for_first}) {
    (*promises)[1].MarkFinished(absl::NotFoundError("one"));
    (*promises)[0].MarkFinished(absl::NotFoundError("zero"));
  }
  EXPECT_THAT(std::move(all).Wait(), FailsWith("zero"));
  EXPECT_THAT(std::move(first).Wait(), FailsWith("one"));
}

TEST(Combinators, FirstTakesTheEarliestOutcome) {
  std::vector<Promise<int>> promises(2);
  auto first = First(FuturesOf(promises));
  promises[1].MarkFinished(1);
  EXPECT_TRUE(first.ready());
  promises[0].MarkFinished(0);
  EXPECT_THAT(std::move(first).Wait(), IsOkWith(1));
}

TEST(Combinators, EmptyInputsAreDefined) {
  EXPECT_THAT(AllSettled(std::vector<Future<int>>()).Wait(), IsOkWith(IsEmpty()));
  EXPECT_OK(All(std::vector<Future<>>()).Wait());
  EXPECT_THAT(First(std::vector<Future<int>>()).Wait(), FailsWith("at least one"));
}

TEST_ON_EVERY_BACKEND(Combinators, AllGathersTasks) {
  std::vector<Future<int>> futures;
  futures.reserve(4);
  for (int i = 0; i < 4; ++i) futures.push_back(runtime.cpu().Submit([i] { return i * i; }));
  EXPECT_THAT(runtime.Wait(All(std::move(futures))), IsOkWith(ElementsAre(0, 1, 4, 9)));
}

TEST(Combinators, MillionReadyLoopStepsFitASmallStack) {
  RunOnSmallStack([] {
    int steps = 0;
    const auto step = [&] {
      return MakeReadyFuture(++steps < kMillion ? LoopStep::kContinue : LoopStep::kBreak);
    };
    EXPECT_OK(Loop(step).Wait());
    EXPECT_EQ(steps, kMillion);
  });
}

TEST_ON_EVERY_BACKEND(Combinators, LoopEndsAtAnError) {
  int steps = 0;
  const auto step = [&]() -> Result<LoopStep> {
    if (++steps == 5) return absl::InternalError("fifth");
    return LoopStep::kContinue;
  };
  EXPECT_THAT(runtime.Wait(Loop([&] { return runtime.io().Submit(step); })), FailsWith("fifth"));
  EXPECT_EQ(steps, 5);
}

TEST(Retry, BacksOffExponentiallyUpToTheCap) {
  const auto runtime = MakeSimRuntime(0);
  std::vector<Duration> times;
  const auto attempt = [&]() -> Result<int> {
    times.push_back(runtime->cpu().Now() - TimePoint());
    if (times.size() < 5) return absl::UnavailableError("busy");
    return 7;
  };
  const RetryOptions options{.max_attempts = 9, .first_backoff = 1s, .max_backoff = 3s};
  EXPECT_THAT(runtime->Wait(Retry(runtime->cpu(), options, attempt)), IsOkWith(7));
  EXPECT_THAT(times, ElementsAre(0s, 1s, 3s, 6s, 9s));
}

TEST(Retry, GivesUpOnPermanentErrorsExhaustionAndStop) {
  const auto runtime = MakeSimRuntime(0);
  const auto attempts_at = [&](const absl::Status& error, const RetryOptions& options) {
    int attempts = 0;
    const auto attempt = [&] {
      ++attempts;
      return error;
    };
    EXPECT_FALSE(runtime->Wait(Retry(runtime->cpu(), options, attempt)).ok());
    return attempts;
  };
  EXPECT_EQ(attempts_at(absl::NotFoundError(""), {}), 1);
  EXPECT_EQ(attempts_at(absl::UnavailableError(""), {.max_attempts = 3}), 3);
  const StopSource stopped;
  stopped.RequestStop();
  EXPECT_EQ(attempts_at(absl::UnavailableError(""), {.stop = stopped.token()}), 1);
}

TEST_ON_EVERY_BACKEND(Deadline, FiresTheTokenWithDeadlineExceeded) {
  const auto hang = [&](const StopToken& stop) { return runtime.io().After(24h, stop); };
  EXPECT_THAT(runtime.Wait(WithDeadline(runtime.cpu(), 1ms, hang)),
              HasCode(absl::StatusCode::kDeadlineExceeded));
}

TEST_ON_EVERY_BACKEND(Deadline, ReachesATaskThatOccupiesTheExecutor) {
  if (!runtime.cpu().capabilities().has_threads) return;
  const auto spin = [](const StopToken& stop) {
    while (!stop.stop_requested()) std::this_thread::yield();
    return stop.status();
  };
  const auto work = [&](const StopToken& stop) {
    return runtime.cpu().Submit(spin, {.stop = stop});
  };
  EXPECT_THAT(runtime.Wait(WithDeadline(runtime.cpu(), 5ms, work)),
              HasCode(absl::StatusCode::kDeadlineExceeded));
}

TEST_ON_EVERY_BACKEND(Deadline, LeavesTimelyWorkAloneAndFollowsAnOuterStop) {
  StopToken seen;
  const auto quick = [&](const StopToken& stop) {
    seen = stop;
    return runtime.cpu().Submit([] { return 1; });
  };
  EXPECT_THAT(runtime.Wait(WithDeadline(runtime.cpu(), 24h, quick)), IsOkWith(1));
  EXPECT_FALSE(seen.stop_requested());

  const StopSource outer;
  const auto hang = [&](const StopToken& stop) { return runtime.io().After(48h, stop); };
  Future<> hung = WithDeadline(runtime.cpu(), 24h, hang, outer.token());
  outer.RequestStop(absl::AbortedError("outer"));
  EXPECT_THAT(runtime.Wait(std::move(hung)), FailsWith("outer"));
}

Future<int> SumOfReadyOnes(int count) {
  int sum = 0;
  for (int i = 0; i < count; ++i) sum += *co_await MakeReadyFuture(1);
  co_return sum;
}

TEST(Coroutine, MillionReadyAwaitsFitASmallStack) {
  RunOnSmallStack([] { EXPECT_THAT(SumOfReadyOnes(kMillion).Wait(), IsOkWith(kMillion)); });
}

Future<> ThrowAfter(Future<> start, std::shared_ptr<int> /*held*/) {
  std::ignore = co_await std::move(start);
  throw std::runtime_error("thrown");
}

TEST(Coroutine, ExceptionBecomesTheErrorAndTheFrameGoesFirst) {
  Promise<> start;
  auto held = std::make_shared<int>();
  Future<> future = ThrowAfter(start.GetFuture(), held)
                        .Then([] {},
                              [&](absl::Status error) {
                                EXPECT_EQ(held.use_count(), 1);
                                return error;
                              });
  start.MarkFinished();
  EXPECT_THAT(std::move(future).Wait(), FailsWith("thrown"));
}

Future<int> ReadTwice(Runtime& runtime) {
  const Result<int> first = co_await runtime.cpu().Transfer(runtime.io().Submit([] { return 1; }));
  EXPECT_EQ(Executor::Current(), &runtime.cpu());
  const Result<int> second = co_await runtime.io().Submit([] { return 2; });
  EXPECT_EQ(Executor::Current(), &runtime.cpu());
  co_return *first + *second;
}

TEST_ON_EVERY_BACKEND(Coroutine, KeepsReturningToItsBoundExecutor) {
  EXPECT_THAT(runtime.Wait(ReadTwice(runtime)), IsOkWith(3));
}

}  // namespace
}  // namespace tandem::test
