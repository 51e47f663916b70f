#include "tandem/backends/tbb.h"

#include "oneapi/tbb/global_control.h"

#include "tandem/backends/fifo.h"
#include "tandem/tests/support/status_matchers.h"

namespace tandem::test {
namespace {

constexpr auto kThreadLimit = tbb::global_control::max_allowed_parallelism;

TEST(Tbb, AdoptedArenaRunsTheTasksAndIsLeftAlone) {
  tbb::task_arena arena(3, 0);
  const std::size_t limit = tbb::global_control::active_value(kThreadLimit);
  const auto executor = AdoptTbbArena(arena);
  EXPECT_THAT(executor->Submit([] { return tbb::this_task_arena::max_concurrency(); }).Wait(),
              IsOkWith(3));
  EXPECT_THAT(executor->SetCapacity(5), FailsWith("cannot be resized"));
  EXPECT_FALSE(executor->capabilities().resizable);
  EXPECT_EQ(tbb::global_control::active_value(kThreadLimit), limit);
  ASSERT_OK(executor->Shutdown());
  EXPECT_EQ(arena.execute([] { return tbb::this_task_arena::max_concurrency(); }), 3);
}

TEST(Tbb, HostsLimitIsNeverLoweredAndShowsInTheCapacity) {
  const auto executor = MakeTbbExecutor({.threads = 8}).value();
  EXPECT_EQ(executor->capacity(), 8);
  const tbb::global_control generous(kThreadLimit, 40);
  EXPECT_EQ(tbb::global_control::active_value(kThreadLimit), 40);
  const tbb::global_control strict(kThreadLimit, 4);
  EXPECT_EQ(executor->capacity(), 3);
}

TEST(Tbb, IsRefusedForBlockingIo) {
  EXPECT_THAT(Runtime::Make(MakeFifoExecutor(), MakeTbbExecutor()), FailsWith("must not block"));
}

}  // namespace
}  // namespace tandem::test
