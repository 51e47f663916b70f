#include "tandem/backends/sim.h"

#include <chrono>
#include <string>
#include <thread>

#include "tandem/backends/serial.h"
#include "tandem/tests/support/status_matchers.h"

namespace tandem::test {
namespace {

using namespace std::chrono_literals;

std::string OrderUnder(std::uint64_t seed) {
  std::string order;
  const auto runtime = MakeSimRuntime(seed);
  for (char letter = 'a'; letter <= 'z'; ++letter) {
    EXPECT_OK(runtime->cpu().Spawn([&, letter] { order += letter; }));
  }
  EXPECT_OK(runtime->Shutdown());
  return order;
}

TEST(Sim, SeedDecidesTheOrder) {
  EXPECT_EQ(OrderUnder(1), OrderUnder(1));
  EXPECT_NE(OrderUnder(1), OrderUnder(2));
}

TEST(Sim, TimeIsVirtual) {
  const auto runtime = MakeSimRuntime(0);
  ASSERT_OK(runtime->Wait(runtime->io().After(1000h)));
  EXPECT_EQ(runtime->cpu().Now(), TimePoint(1000h));
}

TEST(Sim, ReportsADeadlockWithItsSeed) {
  const auto runtime = MakeSimRuntime(17);
  Promise<> never;
  EXPECT_THAT(runtime->Wait(never.GetFuture()), FailsWith("sim seed 17"));
}

TEST(Serial, RunsOnlyInsideWaitOnTheCaller) {
  const auto runtime = MakeSerialRuntime();
  Future<std::thread::id> ran_on = runtime->io().Submit([] { return std::this_thread::get_id(); });
  EXPECT_FALSE(ran_on.ready());
  EXPECT_THAT(runtime->Wait(std::move(ran_on)), IsOkWith(std::this_thread::get_id()));
}

TEST(Serial, WakesWhenAnotherThreadCompletesTheFuture) {
  const auto runtime = MakeSerialRuntime();
  Promise<int> promise;
  Future<int> future = promise.GetFuture();
  std::jthread completer;
  ASSERT_OK(
      runtime->cpu().Spawn([&] { completer = std::jthread([&] { promise.MarkFinished(1); }); }));
  EXPECT_THAT(runtime->Wait(std::move(future)), IsOkWith(1));
}

}  // namespace
}  // namespace tandem::test
