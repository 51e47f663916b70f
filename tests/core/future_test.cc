#include "tandem/core/future.h"

#include <atomic>
#include <barrier>
#include <chrono>
#include <memory>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include "tandem/core/shared_future.h"
#include "tandem/tests/support/every_backend.h"
#include "tandem/tests/support/status_matchers.h"

namespace tandem::test {
namespace {

using namespace std::chrono_literals;
constexpr int kMillion = 1'000'000;

// Runs `attach` on a future of `result` twice: once ready, and once completed afterwards.
template <class Attach, class Matcher>
void ExpectReadyOrNot(const Result<int>& result, Attach attach, Matcher matcher) {
  EXPECT_THAT(attach(Future<int>(result)).Wait(), matcher) << "ready";
  Promise<int> promise;
  auto chained = attach(promise.GetFuture());
  EXPECT_FALSE(chained.ready());
  promise.MarkFinished(result);
  EXPECT_THAT(std::move(chained).Wait(), matcher) << "pending";
}

template <class... Handlers>
auto Attaching(Handlers... handlers) {
  return [=](Future<int> future) { return std::move(future).Then(handlers...); };
}

TEST(Future, CompletesOnce) {
  Promise<int> promise;
  Future<int> future = promise.GetFuture();
  promise.MarkFinished(1);
  promise.MarkFinished(2);
  EXPECT_THAT(std::move(future).Wait(), IsOkWith(1));
  EXPECT_THAT(promise.GetFuture().Wait(), FailsWith("empty"));
}

TEST(Future, CarriesMoveOnlyValues) {
  Promise<std::unique_ptr<int>> promise;
  auto future = promise.GetFuture().Then([](std::unique_ptr<int> box) { return box; });
  promise.MarkFinished(std::make_unique<int>(7));
  EXPECT_THAT(std::move(future).Wait(), IsOkWith(::testing::Pointee(7)));
}

TEST(Future, DroppedOrReplacedPromiseIsAnError) {
  Future<> dropped = Promise<>().GetFuture();
  EXPECT_THAT(std::move(dropped).Wait(), FailsWith("dropped"));
  Promise<> promise;
  Future<> replaced = promise.GetFuture();
  promise = Promise<>();
  EXPECT_THAT(std::move(replaced).Wait(), FailsWith("dropped"));
}

TEST(Future, DroppedFutureFreesItsValue) {
  auto value = std::make_shared<int>();
  Promise<std::shared_ptr<int>> promise;
  std::ignore = promise.GetFuture();
  promise.MarkFinished(value);
  EXPECT_EQ(value.use_count(), 1);
}

TEST(Future, ThenAcceptsEveryKindOfHandler) {
  ExpectReadyOrNot(1, Attaching([](int) {}), IsOk());
  ExpectReadyOrNot(1, Attaching([](int x) { return x + 1; }), IsOkWith(2));
  ExpectReadyOrNot(1, Attaching([](int) { return absl::DataLossError("no"); }), FailsWith("no"));
  ExpectReadyOrNot(1, Attaching([](int) { return absl::StatusOr<std::string>("a"); }),
                   IsOkWith("a"));
  ExpectReadyOrNot(1, Attaching([](int x) { return MakeReadyFuture(x * 5); }), IsOkWith(5));
  ExpectReadyOrNot(1, Attaching([](int) -> int { throw std::runtime_error("thrown"); }),
                   FailsWith("thrown"));
}

TEST(Future, ThenWaitsForAReturnedFuture) {
  Promise<> outer;
  Promise<int> inner;
  Future<int> future = outer.GetFuture().Then([&] { return inner.GetFuture(); });
  outer.MarkFinished();
  EXPECT_FALSE(future.ready());
  inner.MarkFinished(3);
  EXPECT_THAT(std::move(future).Wait(), IsOkWith(3));
}

TEST(Future, ErrorsSkipTheHandlerUnlessReplaced) {
  const auto unreached = [](int) {
    ADD_FAILURE();
    return 0;
  };
  const absl::Status error = absl::NotFoundError("gone");
  ExpectReadyOrNot(error, Attaching(unreached), FailsWith("gone"));
  ExpectReadyOrNot(error, Attaching(unreached, [](const absl::Status&) { return 9; }), IsOkWith(9));
  ExpectReadyOrNot(4, Attaching([](int x) { return x; }, [](const absl::Status&) { return 9; }),
                   IsOkWith(4));
}

TEST(Future, CapturesAreReleasedBeforeTheNextHandler) {
  auto captured = std::make_shared<int>();
  const auto attach = [&](Future<int> future) {
    Future<> first = std::move(future).Then([captured = captured](int) {});
    return std::move(first).Then([&] { return captured.use_count(); });
  };
  ExpectReadyOrNot(1, attach, IsOkWith(1));
}

TEST(Future, CallbackRunsOnTheCompletingOrRegisteringThread) {
  std::thread::id ran_on;
  const auto note = [&](const absl::Status&) { ran_on = std::this_thread::get_id(); };
  MakeReadyFuture().AddCallback(note);
  EXPECT_EQ(ran_on, std::this_thread::get_id());

  Promise<> promise;
  promise.GetFuture().AddCallback(note);
  std::thread completer([&] { promise.MarkFinished(); });
  const std::thread::id completer_id = completer.get_id();
  completer.join();
  EXPECT_EQ(ran_on, completer_id);
}

TEST(Future, CallbackRunsOnceWhenRegistrationRacesCompletion) {
  constexpr int kRounds = 20'000;
  std::vector<Promise<int>> promises(kRounds);
  std::vector<Future<int>> futures;
  futures.reserve(kRounds);
  for (Promise<int>& promise : promises) futures.push_back(promise.GetFuture());
  std::vector<int> calls(kRounds);
  std::barrier abreast(2);
  std::thread completer([&] {
    for (int i = 0; i < kRounds; ++i) {
      if (i % 16 == 0) abreast.arrive_and_wait();
      promises[i].MarkFinished(i);
    }
  });
  for (int i = 0; i < kRounds; ++i) {
    if (i % 16 == 0) abreast.arrive_and_wait();
    std::move(futures[i]).AddCallback([&](const Result<int>& index) { ++calls[*index]; });
  }
  completer.join();
  EXPECT_THAT(calls, ::testing::Each(1));
}

Future<int> LongChain(Promise<int>& head) {
  Future<int> tail = head.GetFuture();
  for (int i = 0; i < kMillion; ++i) tail = std::move(tail).Then([](int x) { return x + 1; });
  return tail;
}

TEST(Future, MillionLinkChainsFitASmallStack) {
  RunOnSmallStack([] {
    Promise<int> head;
    Future<int> tail = LongChain(head);
    head.MarkFinished(0);
    EXPECT_THAT(std::move(tail).Wait(), IsOkWith(kMillion));

    tail = LongChain(head = {});
    head.MarkFinished(absl::InternalError("failed"));
    EXPECT_THAT(std::move(tail).Wait(), FailsWith("failed"));

    tail = LongChain(head = {});
    head = {};
    EXPECT_THAT(std::move(tail).Wait(), FailsWith("dropped"));
  });
}

Future<> CountDown(int left) {
  if (left == 0) return MakeReadyFuture();
  return MakeReadyFuture().Then([left] { return CountDown(left - 1); });
}

TEST(Future, MillionNestedReadyStepsFitASmallStack) {
  RunOnSmallStack([] { EXPECT_OK(CountDown(kMillion).Wait()); });
}

TEST(Future, WokenWaiterMayDestroyTheFutureAtOnce) {
  for (int round = 0; round < 2000; ++round) {
    Promise<int> promise;
    auto future = std::make_unique<Future<int>>(promise.GetFuture());
    const std::jthread completer([&] { promise.MarkFinished(round); });
    while (!future->WaitFor(round % 2 == 0 ? Duration(1us) : Duration::max()).value()) {
    }
    EXPECT_THAT(std::move(*future).Wait(), IsOkWith(round));
    future.reset();
  }
}

TEST(Future, TimedWaitSaysWhetherItCompleted) {
  Promise<int> promise;
  Future<int> future = promise.GetFuture();
  EXPECT_THAT(future.WaitFor(1ms), IsOkWith(false));
  Future<int> doubled = std::move(future).Then([](int x) { return 2 * x; });
  promise.MarkFinished(4);
  EXPECT_THAT(doubled.WaitFor(0ms), IsOkWith(true));
  EXPECT_THAT(std::move(doubled).Wait(), IsOkWith(8));
}

TEST(Future, WaitInsideACallbackIsAnErrorEvenIfReady) {
  ExpectReadyOrNot(1, Attaching([](int) { return MakeReadyFuture().Wait(); }),
                   FailsWith("cannot wait inside"));
}

TEST(SharedFuture, EveryConsumerSeesTheResult) {
  Promise<std::unique_ptr<int>> promise;
  const SharedFuture<std::unique_ptr<int>> shared = promise.GetFuture().Share();
  const auto unbox = [](const std::unique_ptr<int>& box) { return *box; };
  Future<int> early = shared.Then(unbox);
  int seen = 0;
  shared.AddCallback([&](const Result<std::unique_ptr<int>>& box) { seen = **box; });
  EXPECT_FALSE(shared.ready());
  promise.MarkFinished(std::make_unique<int>(5));
  EXPECT_EQ(seen, 5);
  EXPECT_THAT(std::move(early).Wait(), IsOkWith(5));
  EXPECT_THAT(shared.Then(unbox).Wait(), IsOkWith(5));
}

TEST(SharedFuture, SharesErrors) {
  const SharedFuture<> shared = Future<>(absl::NotFoundError("gone")).Share();
  EXPECT_THAT(shared.GetFuture().Wait(), FailsWith("gone"));
  EXPECT_THAT(shared.Then([] { return 1; }).Wait(), FailsWith("gone"));
}

TEST(SharedFuture, CallbacksRunWithNoLockHeld) {
  Promise<> promise;
  const SharedFuture<> shared = promise.GetFuture().Share();
  bool nested_ran = false;
  shared.AddCallback([&](const absl::Status&) {
    EXPECT_TRUE(shared.ready());
    shared.AddCallback([&](const absl::Status&) { nested_ran = true; });
  });
  promise.MarkFinished();
  EXPECT_TRUE(nested_ran);
}

}  // namespace
}  // namespace tandem::test
