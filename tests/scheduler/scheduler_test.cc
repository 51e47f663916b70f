#include <atomic>
#include <chrono>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "tandem/backends/backend.h"
#include "tandem/scheduler/async_task_scheduler.h"
#include "tandem/scheduler/feed.h"
#include "tandem/scheduler/task_group.h"
#include "tandem/scheduler/throttle.h"
#include "tandem/tests/support/every_backend.h"
#include "tandem/tests/support/gauge.h"
#include "tandem/tests/support/status_matchers.h"

namespace tandem::test {
namespace {

using namespace std::chrono_literals;
using Throttled = ThrottledAsyncTaskScheduler;
constexpr int kMillion = 1'000'000;

// A job stepped by hand: each task is a letter, and runs until the test finishes it.
class SteppedJob : public ::testing::Test {
 protected:
  bool Add(AsyncTaskScheduler& scheduler, char letter, const AsyncTaskOptions& options = {}) {
    return scheduler.AddSimpleTask(TaskFor(letter), options);
  }

  std::function<Future<>()> TaskFor(char letter) {
    return [this, letter, alive = alive_] {
      started_ += letter;
      return running_[letter].GetFuture();
    };
  }

  void Finish(char letter, absl::Status status = absl::OkStatus()) {
    running_.at(letter).MarkFinished(std::move(status));
  }

  // Lets the first task end, and returns the job's result if that is then known.
  std::optional<absl::Status> Outcome() {
    first_.MarkFinished();
    if (!job_.ready()) return std::nullopt;
    EXPECT_EQ(alive_.use_count(), 1) << "a task outlived the job";
    return std::move(job_).Wait();
  }

  std::string started_;
  std::map<char, Promise<>> running_;
  std::shared_ptr<int> alive_ = std::make_shared<int>();
  int aborts_ = 0;
  StopSource stop_;
  Promise<> first_;
  std::shared_ptr<AsyncTaskScheduler> root_;
  Future<> job_ = AsyncTaskScheduler::Make(
      [this](AsyncTaskScheduler& scheduler) {
        root_ = scheduler.shared_from_this();
        return first_.GetFuture();
      },
      {.stop = stop_.token(), .on_abort = [this](const absl::Status&) { ++aborts_; }});
};

const auto kSucceeded = ::testing::Optional(IsOk());

TEST_F(SteppedJob, CompletesWithItsLastTaskAndThenRefusesMore) {
  Add(*root_, 'a');
  EXPECT_EQ(Outcome(), std::nullopt);
  Finish('a');
  EXPECT_THAT(Outcome(), kSucceeded);
  EXPECT_FALSE(Add(*root_, 'b'));
  stop_.RequestStop();
  EXPECT_EQ(aborts_, 0);
}

TEST_F(SteppedJob, FirstErrorAbortsAndStartedTasksAreAwaited) {
  const auto throttle = Throttled::Make(*root_, 2);
  for (const char letter : {'a', 'b', 'c'}) Add(*throttle, letter);
  Finish('a', absl::InternalError("first"));
  EXPECT_FALSE(Add(*root_, 'd'));
  EXPECT_FALSE(Add(*throttle, 'e'));
  EXPECT_THAT(throttle->stop_token().status(), FailsWith("first"));
  EXPECT_EQ(Outcome(), std::nullopt);
  Finish('b', absl::InternalError("second"));
  EXPECT_THAT(Outcome(), ::testing::Optional(FailsWith("first")));
  EXPECT_EQ(started_, "ab");
  EXPECT_EQ(aborts_, 1);
}

TEST_F(SteppedJob, TasksAreDestroyedBeforeCompletionShows) {
  std::int64_t alive_at_completion = 0;
  std::move(job_).AddCallback(
      [&](const absl::Status&) { alive_at_completion = alive_.use_count(); });
  Add(*Throttled::Make(*root_, 1), 'a');
  first_.MarkFinished();
  Finish('a');
  EXPECT_EQ(alive_at_completion, 1);
}

TEST_F(SteppedJob, AFinishedJobRefusesTasksThroughAThrottleToo) {
  const auto throttle = Throttled::Make(*root_, 1);
  EXPECT_THAT(Outcome(), kSucceeded);
  EXPECT_FALSE(Add(*throttle, 'a'));
}

TEST_F(SteppedJob, ThrowingTaskAbortsTheJob) {
  root_->AddSimpleTask([] { throw std::runtime_error("thrown"); });
  EXPECT_THAT(Outcome(), ::testing::Optional(FailsWith("thrown")));
}

TEST_F(SteppedJob, OversizedTaskRunsAloneAndNobodyOvertakesIt) {
  const auto throttle = Throttled::Make(*root_, 10);
  Add(*throttle, 'a', {.cost = 4});
  Add(*throttle, 'b', {.cost = 99});
  Add(*throttle, 'c', {.cost = 1});
  EXPECT_EQ(started_, "a");
  Finish('a');
  EXPECT_EQ(started_, "ab");
  Finish('b');
  EXPECT_EQ(started_, "abc");
  Finish('c');
  EXPECT_THAT(Outcome(), kSucceeded);
}

TEST_F(SteppedJob, PriorityOrdersOnlyTasksThatWaited) {
  const auto throttle = Throttled::Make(*root_, 1, MakePriorityQueue());
  Add(*throttle, 'a', {.priority = 0});
  Add(*throttle, 'b', {.priority = 1});
  Add(*throttle, 'c', {.priority = 5});
  Add(*throttle, 'd', {.priority = 5});
  for (const char letter : {'a', 'c', 'd', 'b'}) Finish(letter);
  EXPECT_EQ(started_, "acdb");
  EXPECT_THAT(Outcome(), kSucceeded);
}

TEST_F(SteppedJob, CapacityCanChangeWhileTasksRun) {
  const auto throttle = Throttled::Make(*root_, 1);
  for (const char letter : {'a', 'b', 'c'}) Add(*throttle, letter);
  throttle->SetCapacity(2);
  throttle->SetCapacity(1);
  Finish('a');
  EXPECT_EQ(started_, "ab");
  Finish('b');
  Finish('c');
  EXPECT_THAT(Outcome(), kSucceeded);
}

TEST_F(SteppedJob, NothingStartsWhilePaused) {
  const auto throttle = Throttled::Make(*root_, 1);
  Add(*throttle, 'a');
  Add(*throttle, 'b');
  throttle->Pause();
  Finish('a');
  EXPECT_EQ(Outcome(), std::nullopt);
  EXPECT_EQ(started_, "a");
  throttle->Resume();
  Finish('b');
  EXPECT_THAT(Outcome(), kSucceeded);
}

TEST_F(SteppedJob, StopReleasesAPausedThrottle) {
  const auto throttle = Throttled::Make(*root_, 1);
  throttle->Pause();
  Add(*throttle, 'a');
  EXPECT_EQ(Outcome(), std::nullopt);
  stop_.RequestStop();
  EXPECT_THAT(Outcome(), ::testing::Optional(HasCode(absl::StatusCode::kCancelled)));
  EXPECT_EQ(started_, "");
  EXPECT_EQ(aborts_, 1);
}

TEST(Throttle, WorkAfterAnInstantReadDoesNotHoldUpTheNextStart) {
  const std::unique_ptr<Runtime> runtime = MakeRuntime(kSerialBackend, kSerialBackend).value();
  Executor& cpu = runtime->cpu();
  std::string events;
  const auto add_two = [&](AsyncTaskScheduler& root) {
    const auto throttle = Throttled::Make(root, 2);
    for (int i = 0; i < 2; ++i) {
      throttle->AddSimpleTask([&] {
        events += "read ";
        return cpu.Transfer(MakeReadyFuture()).Then([&] { events += "decode "; });
      });
    }
  };
  EXPECT_OK(runtime->Wait(cpu.Submit([&] { return AsyncTaskScheduler::Make(add_two); })));
  EXPECT_EQ(events, "read read decode decode ");
}

TEST(Throttle, AQueueThatThrowsFailsTheJob) {
  struct FullQueue final : ThrottleQueue {
    bool empty() const override { return true; }
    void Push(std::unique_ptr<AsyncTask> /*task*/) override { throw std::length_error("no room"); }
    const AsyncTask& Peek() const override { std::abort(); }
    std::unique_ptr<AsyncTask> Pop() override { std::abort(); }
  };
  Future<> job = AsyncTaskScheduler::Make([](AsyncTaskScheduler& root) {
    Throttled::Make(root, 1, std::make_unique<FullQueue>())->AddSimpleTask([] {});
  });
  EXPECT_THAT(std::move(job).Wait(), test::FailsWith("no room"));
}

TEST_F(SteppedJob, CloseDiscardsTheQueueWithoutAnError) {
  const auto throttle = Throttled::Make(*root_, 1);
  Add(*throttle, 'a');
  Add(*throttle, 'b');
  throttle->Close();
  EXPECT_FALSE(Add(*throttle, 'c'));
  Finish('a');
  EXPECT_THAT(Outcome(), kSucceeded);
  EXPECT_EQ(started_, "a");
}

TEST_F(SteppedJob, AMemberThatCloseDiscardsHasNotFailed) {
  AsyncTaskGroup group(*root_, TaskFor('z'));
  const auto throttle = Throttled::Make(*group, 1);
  throttle->Pause();
  Add(*throttle, 'a');
  group.Release();
  throttle->Close();
  EXPECT_EQ(started_, "z");
  Finish('z');
  EXPECT_THAT(Outcome(), kSucceeded);
}

TEST_F(SteppedJob, GroupFinishesAfterItsHandleAndMembers) {
  AsyncTaskGroup group(*root_, TaskFor('z'));
  Add(*group, 'a');
  Finish('a');
  Add(*group, 'b');
  group.Release();
  EXPECT_EQ(started_, "ab");
  Finish('b');
  EXPECT_EQ(started_, "abz");
  Finish('z', absl::DataLossError("close failed"));
  EXPECT_THAT(Outcome(), ::testing::Optional(FailsWith("close failed")));
}

TEST_F(SteppedJob, GroupNeverFinishesAfterAFailureNorHoldsTheJobOpen) {
  const AsyncTaskGroup group(*root_, TaskFor('z'));
  Add(*group, 'a');
  Finish('a', absl::InternalError("member"));
  EXPECT_THAT(Outcome(), ::testing::Optional(FailsWith("member")));
  EXPECT_EQ(started_, "a");
}

TEST_F(SteppedJob, GroupWaitsForTasksQueuedInAThrottleOnEitherSide) {
  AsyncTaskGroup outer(*root_, TaskFor('z'));
  const auto throttle = Throttled::Make(*outer, 1);
  AsyncTaskGroup inner(*throttle, TaskFor('y'));
  Add(*inner, 'a');
  Add(*inner, 'b');
  outer.Release();
  inner.Release();
  for (const char letter : {'a', 'b', 'y', 'z'}) {
    EXPECT_EQ(started_.back(), letter);
    Finish(letter);
  }
  EXPECT_THAT(Outcome(), kSucceeded);
}

TEST(Scheduler, MillionInstantTasksDrainOnASmallStack) {
  for (const auto make_queue : {MakeFifoQueue, MakePriorityQueue}) {
    RunOnSmallStack([&] {
      int ran = 0;
      Future<> job = AsyncTaskScheduler::Make([&](AsyncTaskScheduler& scheduler) {
        const auto throttle = Throttled::Make(scheduler, 1, make_queue());
        throttle->Pause();
        for (int i = 0; i < kMillion; ++i) throttle->AddSimpleTask([&] { ++ran; });
        throttle->Resume();
      });
      EXPECT_OK(std::move(job).Wait());
      EXPECT_EQ(ran, kMillion);
    });
  }
}

void AddChain(AsyncTaskScheduler& scheduler, int& left) {
  if (--left > 0) scheduler.AddSimpleTask([&] { AddChain(scheduler, left); });
}

TEST(Scheduler, MillionTasksThatEachAddTheNextFitASmallStack) {
  RunOnSmallStack([] {
    int left = kMillion;
    EXPECT_OK(AsyncTaskScheduler::Make([&](AsyncTaskScheduler& s) { AddChain(s, left); }).Wait());
    EXPECT_EQ(left, 0);
  });
}

TEST_ON_EVERY_BACKEND(Scheduler, ThrottleKeepsCostWithinCapacityWhilePausesRace) {
  Gauge cost_running;
  std::atomic<int> done = 0;
  Future<> job = AsyncTaskScheduler::Make([&](AsyncTaskScheduler& scheduler) {
    const auto throttle = Throttled::Make(scheduler, 10);
    for (int i = 0; i < 40; ++i) {
      const int cost = 1 + i % 7;
      const auto task = [&, cost] {
        cost_running.Add(cost);
        return runtime.cpu().Transfer(runtime.io().Submit([] {})).Then([&, cost] {
          cost_running.Add(-cost);
          ++done;
        });
      };
      scheduler.AddSimpleTask([&, throttle, task, cost] {
        return runtime.cpu().Submit([=] { throttle->AddSimpleTask(task, {.cost = cost}); });
      });
      scheduler.AddSimpleTask([&, throttle] {
        throttle->Pause();
        return runtime.io().Submit([=] { throttle->Resume(); });
      });
    }
  });
  EXPECT_OK(runtime.Wait(std::move(job)));
  EXPECT_EQ(done, 40);
  EXPECT_LE(cost_running.peak(), 10);
}

TEST_ON_EVERY_BACKEND(Scheduler, FailureLeavesNoTaskRunningOrAlive) {
  auto alive = std::make_shared<int>();
  Gauge running;
  std::atomic<int> aborts = 0;
  const auto first = [&](AsyncTaskScheduler& scheduler) {
    const auto throttle = Throttled::Make(scheduler, 4);
    for (int file = 0; file < 5; ++file) {
      const AsyncTaskGroup group(*throttle, [alive, file] { EXPECT_NE(file, 2); });
      for (int block = 0; block < 5; ++block) {
        group->AddSimpleTask([&, alive, fails = file == 2 && block > 2] {
          running.Add(1);
          return runtime.io().Submit([&, fails] {
            running.Add(-1);
            return fails ? absl::DataLossError("bad block") : absl::OkStatus();
          });
        });
      }
    }
  };
  EXPECT_THAT(runtime.Wait(AsyncTaskScheduler::Make(
                  first, {.on_abort = [&](const absl::Status&) { ++aborts; }})),
              FailsWith("bad block"));
  EXPECT_EQ(running.level(), 0);
  EXPECT_EQ(alive.use_count(), 1);
  EXPECT_EQ(aborts, 1);
}

TEST_ON_EVERY_BACKEND(Scheduler, StopReachesRunningTasks) {
  const StopSource stop;
  Future<> job = AsyncTaskScheduler::Make(
      [&](AsyncTaskScheduler& scheduler) {
        const auto throttle = Throttled::Make(scheduler, 2);
        for (int i = 0; i < 5; ++i) {
          throttle->AddSimpleTask([&] { return runtime.io().After(24h, scheduler.stop_token()); });
        }
      },
      {.stop = stop.token()});
  ASSERT_OK(runtime.cpu().Spawn([stop] { stop.RequestStop(absl::AbortedError("enough")); }));
  EXPECT_THAT(runtime.Wait(std::move(job)), FailsWith("enough"));
}

TEST_ON_EVERY_BACKEND(Feed, PullsNoFurtherAheadThanTheThrottleAllows) {
  Gauge pulled_and_unfinished;
  std::atomic<int> sum = 0;
  const auto next = [&, item = 0]() mutable {
    return runtime.io().Submit([&, item = ++item]() -> std::optional<int> {
      if (item > 30) return std::nullopt;
      pulled_and_unfinished.Add(1);
      return item;
    });
  };
  const auto visit = [&](int item) {
    return runtime.cpu().Submit([&, item] {
      sum += item;
      pulled_and_unfinished.Add(-1);
    });
  };
  EXPECT_OK(runtime.Wait(AsyncTaskScheduler::Make(
      [&](AsyncTaskScheduler& scheduler) { Feed(*Throttled::Make(scheduler, 3), next, visit); })));
  EXPECT_EQ(sum, 465);
  EXPECT_LE(pulled_and_unfinished.peak(), 4);
}

TEST_F(SteppedJob, EndlessFeedEndsWhenItsThrottleCloses) {
  const auto throttle = Throttled::Make(*root_, 2);
  Feed(
      *throttle, [letter = 'a']() mutable { return std::optional(letter++); },
      [this](char letter) { return TaskFor(letter)(); });
  throttle->Close();
  Finish('a');
  Finish('b');
  EXPECT_THAT(Outcome(), kSucceeded);
  EXPECT_EQ(started_, "ab");
}

TEST_F(SteppedJob, FailedPullAbortsTheJob) {
  Feed(
      *root_, []() -> Result<std::optional<int>> { return absl::NotFoundError("no list"); },
      [](int) { ADD_FAILURE(); });
  EXPECT_THAT(Outcome(), ::testing::Optional(FailsWith("no list")));
}

}  // namespace
}  // namespace tandem::test
