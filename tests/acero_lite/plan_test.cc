// How plans start, pause, stop and fail, with sources in memory.

#include <atomic>
#include <numeric>
#include <random>

#include "tests/acero_lite/numbers.h"

#include "tandem/acero_lite/plan/map_node.h"
#include "tandem/backends/sim.h"
#include "tandem/core/combinators.h"
#include "tandem/tests/support/every_backend.h"
#include "tandem/tests/support/gauge.h"
#include "tandem/tests/support/status_matchers.h"

namespace tandem::acero_lite {
namespace {

using namespace std::chrono_literals;
using test::Numbers;
using test::NumberSource;
using test::Range;
using ::testing::HasSubstr;

Declaration Stage(int which, const Declaration& input) {
  switch (which) {
    case 0:
      return input.Where(Col("n") >= 0);
    case 1:
      return input.OrderBy({Col("n")});
    case 2:
      return input.Aggregate({{Count(), "rows"}}, {Col("n")}).Select({Col("n")});
    case 3:
      return input.JoinUsing(input, {"n"});
    case 4:
      return input.Distinct();
    case 5:
      return input.Where(Col("n") % 2 == 0).UnionAll(input.Where(Col("n") % 2 == 1));
    default:
      return input.MapBatches([](RecordBatchPtr batch) { return batch; });
  }
}
// Each of them leaves a set of distinct numbers as it was.
constexpr int kStageKinds = 7;

TEST_ON_EVERY_BACKEND_WITH_SEEDS(Plan, MistakesAreRefusedBeforeAnyRowIsRead, 1) {
  NumberSource source(10);
  EXPECT_THAT(
      runtime.Wait(ToTable(runtime, source.Declare().Where(Col("m") > 0))).status().message(),
      HasSubstr("'m'"));
  EXPECT_EQ(runtime.Wait(ToTable(runtime, source.Declare().Where(Col("n")))).status().code(),
            absl::StatusCode::kInvalidArgument);
  EXPECT_EQ(source.pulls(), 0);
}

class Identity : public MapNode {
 public:
  Identity(ExecPlan& plan, ExecNode* input, std::string label)
      : MapNode(plan, {.label = std::move(label), .inputs = {{input}}, .schema = input->schema()}) {
  }

 private:
  StatusOr<Batch> Map(Batch batch) override { return batch; }
};

TEST_ON_EVERY_BACKEND_WITH_SEEDS(Plan, ANodeThatLeadsNowhereIsNamed, 1) {
  NumberSource source(10);
  const auto add_two = [](ExecPlan& plan, ExecNode* input, const auto&) -> StatusOr<ExecNode*> {
    plan.Add<Identity>(plan.Add<Identity>(input, "forked"), "stray");
    return input;
  };
  EXPECT_EQ(runtime.Wait(ToTable(runtime, source.Declare().Apply(add_two))).status().code(),
            absl::StatusCode::kInvalidArgument);
  EXPECT_EQ(source.pulls(), 0);
}

TEST_ON_EVERY_BACKEND(Plan, TheNewestOfPauseAndResumeWins) {
  class LatePause : public Identity {
   public:
    using Identity::Identity;
    Status StartProducing() override {
      input().ResumeProducing(1'000'002);
      input().PauseProducing(1'000'001);
      return Identity::StartProducing();
    }
  };
  const auto add = [](ExecPlan& plan, ExecNode* input, const auto&) -> StatusOr<ExecNode*> {
    return plan.Add<LatePause>(input, "late pause");
  };
  EXPECT_EQ(Numbers(runtime, test::NumberTable(40).Apply(add), {.batch_rows = 8}), Range(40));
}

TEST_ON_EVERY_BACKEND(Plan, RowsKeepTheirOrderThroughMapsThatFinishOutOfOrder) {
  test::Gauge pending;
  const auto delay = [&](const RecordBatchPtr& batch) {
    pending.Add(1);
    return runtime.cpu().After(1us * (test::NumbersIn(*batch)[0] * 37 % 50)).Then([&, batch] {
      pending.Add(-1);
      return batch;
    });
  };
  EXPECT_EQ(Numbers(runtime, test::NumberTable(64).MapBatchesAsync(delay), {.batch_rows = 4}),
            Range(64));
  EXPECT_EQ(pending.level(), 0);
}

TEST_ON_EVERY_BACKEND_WITH_SEEDS(Plan, EmptyInputIsAggregatedOnce, 200) {
  for (int which = 0; which < kStageKinds; ++which)
    EXPECT_EQ(Numbers(runtime, Stage(which, test::NumberTable(0)).Aggregate({Count()})),
              std::vector<std::int64_t>{0});
}

TEST_ON_EVERY_BACKEND_WITH_SEEDS(Plan, ALimitEndsAnEndlessSourceAndNoOther, 500) {
  NumberSource endless(NumberSource::kEndless);
  std::vector<std::int64_t> expected = Range(5);
  std::ranges::copy(Range(300), std::back_inserter(expected));
  EXPECT_THAT(Numbers(runtime, endless.Declare().Limit(5).UnionAll(test::NumberTable(300))),
              testing::UnorderedElementsAreArray(expected));
}

TEST(Plan, AStalledConsumerStopsTheSourceAndThenGetsEveryRow) {
  constexpr std::int64_t kBatches = 4000;
  for (const int which : {0, 6}) {
    const std::unique_ptr<Runtime> runtime = MakeSimRuntime(which);
    NumberSource source(kBatches, /*rows_per_batch=*/4096);
    std::int64_t pulls_while_stalled = -1;
    std::int64_t rows = 0;
    const auto consume = [&](const RecordBatchPtr& batch) {
      const bool is_first = std::exchange(rows, rows + batch->num_rows()) == 0;
      // Simulated time passes only when nothing else can run.
      return runtime->cpu().After(is_first ? 1h : 0h).Then([&, is_first] {
        if (is_first) pulls_while_stalled = source.pulls();
      });
    };
    EXPECT_OK(runtime->Wait(Consume(*runtime, Stage(which, source.Declare()), consume,
                                    {.memory_limit_bytes = 64 * kMiB})));
    EXPECT_LT(pulls_while_stalled, kBatches / 4);
    EXPECT_EQ(rows, kBatches * 4096);
  }
}

TEST_ON_EVERY_BACKEND_WITH_SEEDS(Plan, DroppingAStreamStopsItsPlan, 100) {
  NumberSource endless(NumberSource::kEndless, /*rows_per_batch=*/4096);
  StatusOr<std::unique_ptr<ResultStream>> stream =
      ResultStream::Open(runtime, endless.Declare(), {.memory_limit_bytes = 64 * kMiB});
  ASSERT_OK(stream);
  EXPECT_OK(runtime.Wait((*stream)->Next()));
  stream->reset();
  const std::int64_t pulls = endless.pulls();
  EXPECT_OK(runtime.Shutdown());
  EXPECT_EQ(endless.pulls(), pulls);
}

TEST_ON_EVERY_BACKEND_WITH_SEEDS(Plan, AConsumersErrorFailsThePlan, 100) {
  NumberSource endless(NumberSource::kEndless, /*rows_per_batch=*/4096);
  const auto refuse = [](const RecordBatchPtr&) -> Future<> { return absl::DataLossError("full"); };
  EXPECT_THAT(runtime.Wait(Consume(runtime, endless.Declare(), refuse)).message(),
              HasSubstr("full"));
}

TEST_ON_EVERY_BACKEND_WITH_SEEDS(Plan, ManyPlansShareARuntime, 20) {
  std::vector<Future<TablePtr>> tables;
  for (int which = 0; which < 2 * kStageKinds; ++which)
    tables.push_back(ToTable(runtime, Stage(which % kStageKinds, test::NumberTable(100 + which))));
  const StatusOr<std::vector<TablePtr>> done = runtime.Wait(All(std::move(tables)));
  ASSERT_OK(done);
  for (int which = 0; which < 2 * kStageKinds; ++which)
    EXPECT_EQ((*done)[which]->num_rows(), 100 + which);
}

TEST_ON_EVERY_BACKEND_WITH_SEEDS(Plan, RunsOnlyOnItsOwnRuntime, 1) {
  const std::unique_ptr<Runtime> other = MakeSimRuntime(0);
  std::atomic<int> strays = 0;
  const auto checked = [&](Runtime& own) {
    return test::NumberTable(500).MapBatches([&](RecordBatchPtr batch) {
      if (Executor::Current() != &own.cpu()) ++strays;
      return batch;
    });
  };
  Future<TablePtr> mine = ToTable(runtime, checked(runtime), {.batch_rows = 8});
  EXPECT_OK(other->Wait(ToTable(*other, checked(*other), {.batch_rows = 8})));
  EXPECT_OK(runtime.Wait(std::move(mine)));
  EXPECT_EQ(strays, 0);
}

// A random plan, in which a batch may fail or stop the query and any reservation may be refused,
// gives the right rows or that error, and leaves nothing running.
void CheckRandomPlan(Runtime& runtime, std::uint64_t seed) {
  SCOPED_TRACE(testing::Message() << "replay with --test_env=TANDEM_SEED=" << seed);
  std::mt19937_64 random(seed);
  enum Fault { kNone, kError, kStop };
  const auto fault = static_cast<Fault>(random() % 3);
  const auto rows = static_cast<std::int64_t>(1 + random() % 200);
  const auto victim = static_cast<std::int64_t>(random() % rows);
  const StopSource stop;
  std::atomic<bool> ended = false;
  const auto inject = [&](RecordBatchPtr batch) -> StatusOr<RecordBatchPtr> {
    EXPECT_FALSE(ended);
    if (std::ranges::count(test::NumbersIn(*batch), victim) == 0) return batch;
    if (fault == kError) return absl::DataLossError("injected");
    if (fault == kStop) stop.RequestStop();
    return batch;
  };
  Declaration plan = test::NumberTable(rows);
  const std::uint64_t faulty_stage = random() % 3;
  for (std::uint64_t stage = 0; stage < 3; ++stage) {
    plan = Stage(static_cast<int>(random() % kStageKinds), plan);
    if (stage == faulty_stage) plan = plan.MapBatches(inject);
  }
  std::atomic<std::uint64_t> reservations = random();
  const std::uint64_t refuse_one_in = 1 + random() % 40;
  const StatusOr<TablePtr> table = runtime.Wait(ToTable(
      runtime, plan.OrderBy({Col("n")}),
      {.batch_rows = static_cast<int>(8 + random() % 64),
       .stop = stop.token(),
       .stress = {.refuse_reservation = [&] { return ++reservations % refuse_one_in == 0; }}}));
  ended = true;
  if (fault == kNone) {
    ASSERT_OK(table);
    EXPECT_EQ(test::NumbersIn(**table), Range(rows));
  } else {
    EXPECT_EQ(table.status().code(),
              fault == kError ? absl::StatusCode::kDataLoss : absl::StatusCode::kCancelled)
        << table.status();
  }
}

TEST_ON_EVERY_BACKEND_WITH_SEEDS(Plan, RandomPlansSurviveFaults, 1) {
  for (const std::uint64_t seed : test::Seeds(20)) CheckRandomPlan(runtime, seed);
}

TEST(Plan, RandomPlansSurviveFaultsInAnyOrderOfTasks) {
  for (const std::uint64_t seed : test::Seeds(2000)) {
    CheckRandomPlan(*MakeSimRuntime(seed), seed);
    if (HasFailure()) return;
  }
}

}  // namespace
}  // namespace tandem::acero_lite
