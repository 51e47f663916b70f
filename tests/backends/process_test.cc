// How executors behave towards the process: forks, thread limits, idleness and the default pools.

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <filesystem>
#include <fstream>
#include <functional>
#include <latch>
#include <string>
#include <thread>
#include <vector>

#include "tandem/backends/default.h"
#include "tandem/backends/fifo.h"
#include "tandem/backends/stealing.h"
#include "tandem/core/combinators.h"
#include "tandem/core/machine.h"
#include "tandem/tests/support/every_backend.h"
#include "tandem/tests/support/status_matchers.h"

namespace tandem::test {
namespace {

using namespace std::chrono_literals;

void ExpectPassesInAChild(const std::function<void()>& body) {
  const pid_t child = fork();
  if (child == 0) {
    body();
    std::fflush(nullptr);
    _exit(::testing::Test::HasFailure() ? 1 : 0);
  }
  int status = -1;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(status, 0);
}

// How many of the other threads are running or runnable.
int OtherThreadsAwake() {
  int awake = -1;
  for (const auto& thread : std::filesystem::directory_iterator("/proc/self/task")) {
    std::string stat;
    std::getline(std::ifstream(thread.path() / "stat"), stat);
    awake += static_cast<int>(stat.find(") R ") != std::string::npos);
  }
  return awake;
}

TEST_ON_EVERY_BACKEND_WITH_SEEDS(Idle, ThreadsGoToSleepAndStillAcceptWork, 1) {
  for (int round = 0; round < 3; ++round) {
    ASSERT_OK(runtime.Wait(runtime.cpu().Transfer(runtime.io().Submit([] {})).Then([] {})));
    while (OtherThreadsAwake() > 0) std::this_thread::yield();  // Never ends if one keeps spinning.
  }
}

TEST_ON_EVERY_BACKEND_WITH_SEEDS(Idle, SleepingThreadsDoNotPoll, 1) {
  const auto sleeps = [] {
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_nvcsw;
  };
  ASSERT_OK(runtime.Wait(runtime.cpu().Transfer(runtime.io().Submit([] {})).Then([] {})));
  while (OtherThreadsAwake() > 0) std::this_thread::yield();
  const auto before = sleeps();
  std::this_thread::sleep_for(50ms);  // The time that is observed, rather than a wait for anything.
  EXPECT_LT(sleeps() - before, 10);
}

TEST_ON_EVERY_BACKEND_WITH_SEEDS(Fork, InheritedExecutorReportsAnError, 1) {
  ASSERT_OK(runtime.Wait(runtime.cpu().After(1ms)));
  ExpectPassesInAChild([&] {
    EXPECT_THAT(runtime.cpu().Spawn([] {}), FailsWith("fork"));
    EXPECT_THAT(runtime.io().Submit([] {}).Wait(), FailsWith("fork"));
    EXPECT_THAT(runtime.Wait(Promise<>().GetFuture()), FailsWith("fork"));
    EXPECT_THAT(runtime.Shutdown(), FailsWith("fork"));
  });
}

TEST(Fork, NewPoolsTimersAndDefaultsWorkInTheChild) {
  ASSERT_OK(DefaultRuntime().Wait(GetCpuThreadPool().After(1ms)));
  for (const Backend* backend : {&kFifoBackend, &kStealingBackend, &kAsioBackend}) {
    auto inherited = backend->make_executor({}).value();
    ExpectPassesInAChild([&] {
      inherited.reset();
      const auto fresh = backend->make_executor({}).value();
      EXPECT_THAT(fresh->SpawnAfter(1ms, [] { return 1; }).Wait(), IsOkWith(1));
      EXPECT_THAT(DefaultRuntime().Wait(GetIoThreadPool().Submit([] { return 2; })), IsOkWith(2));
    });
  }
}

// Asks for stacks too large to map, so that no thread can start.
void ForbidNewThreads() {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, std::size_t{1} << 50);
  pthread_setattr_default_np(&attributes);
}

TEST(ThreadShortage, GivesAnErrorOrASmallerPool) {
  for (const Backend* backend : {&kFifoBackend, &kStealingBackend, &kAsioBackend}) {
    ExpectPassesInAChild([&] {
      const auto pool = backend->make_executor({.threads = 8}).value();
      ForbidNewThreads();
      EXPECT_THAT(backend->make_executor({}), FailsWith("cannot start a thread"));
      EXPECT_THAT(pool->After(1ms).Wait(), FailsWith("cannot start a thread"));
      const auto outlast_the_attempt_to_grow = [&] {
        EXPECT_OK(pool->Spawn([] {}));
        while (pool->capacity() > 1) std::this_thread::yield();
      };
      EXPECT_OK(pool->Submit(outlast_the_attempt_to_grow).Wait());
      EXPECT_THAT(pool->Submit([] { return 1; }).Wait(), IsOkWith(1));
    });
  }
}

TEST(Lifetime, TaskMayDropTheLastReferenceToItsExecutor) {
  auto pool = MakeFifoExecutor().value();
  Executor& executor = *pool;
  EXPECT_OK(executor.Submit([pool = std::move(pool)] {}).Wait());
}

TEST(DefaultPools, FollowTheMachineUntilSet) {
  EXPECT_EQ(GetCpuThreadPool().name(), DefaultCpuBackend().name);
  if (!GetCpuThreadPool().capabilities().resizable) GTEST_SKIP() << "built without threads";
  EXPECT_EQ(GetCpuThreadPoolCapacity(), AvailableCores());
  EXPECT_EQ(GetIoThreadPoolCapacity(), kDefaultIoThreads);
  EXPECT_OK(SetCpuThreadPoolCapacity(5));
  EXPECT_OK(SetIoThreadPoolCapacity(3));
  EXPECT_EQ(GetCpuThreadPoolCapacity(), 5);
  EXPECT_EQ(GetIoThreadPoolCapacity(), 3);
  EXPECT_THAT(SetCpuThreadPoolCapacity(-1), FailsWith("from 1 to"));
}

}  // namespace
}  // namespace tandem::test
