// How plans start, pause, stop and fail, with sources in memory.

#include <atomic>
#include <mutex>
#include <ranges>

#include "tests/acero_lite/numbers.h"
#include "tests/acero_lite/scratch.h"
#include "tests/acero_lite/stages.h"

#include "tandem/acero_lite/plan/map_node.h"
#include "tandem/acero_lite/plan/producer_node.h"
#include "tandem/backends/sim.h"
#include "tandem/core/combinators.h"
#include "tandem/core/shared_future.h"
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

using test::kStageKinds;
using test::Stage;

TEST_ON_EVERY_BACKEND_WITH_SEEDS(Plan, MistakesAreRefusedBeforeAnyRowIsRead, 1) {
  NumberSource source(10);
  const Declaration numbers = source.Declare();
  const Declaration texts = numbers.Select({{Cast(Col("n"), arrow::utf8()), "n"}});
  for (const auto& [plan, stage] :
       {std::pair(numbers.Where(Col("m") > 0), "WHERE: unknown column 'm'"),
        {numbers.Where(Col("n")), "WHERE: "},
        {numbers.JoinUsing(texts, {"n"}), "JOIN: "},
        {numbers.UnionAll(texts), "UNION ALL: "}}) {
    EXPECT_THAT(
        runtime.Wait(ToTable(runtime, plan)),
        testing::AllOf(test::HasCode(absl::StatusCode::kInvalidArgument), test::FailsWith(stage)));
  }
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

template <class Node, class... Args>
NodeFactory FactoryOf(Args... args) {
  return [=](ExecPlan& plan, ExecNode* input, const auto&) -> StatusOr<ExecNode*> {
    return plan.Add<Node>(input, args...);
  };
}

TEST_ON_EVERY_BACKEND_WITH_SEEDS(Plan, AMalformedPlanNamesItsNode, 1) {
  NumberSource source(10);
  const auto fork = [](ExecPlan& plan, ExecNode* input, const auto&) -> StatusOr<ExecNode*> {
    plan.Add<Identity>(input, "branch");
    return input;
  };
  const auto add_stray = [](ExecPlan& plan, ExecNode* input, const auto&) -> StatusOr<ExecNode*> {
    plan.Add<ProducerNode>(NodeTraits{.label = "stray", .schema = input->schema()});
    return input;
  };
  EXPECT_THAT(runtime.Wait(ToTable(runtime, source.Declare().Apply(fork))),
              test::FailsWith("'pull_source' has more than one consumer"));
  EXPECT_THAT(runtime.Wait(ToTable(runtime, source.Declare().Apply(add_stray))),
              test::FailsWith("'stray' has no consumer"));
  EXPECT_EQ(source.pulls(), 0);
}

TEST_ON_EVERY_BACKEND_WITH_SEEDS(Plan, ConsumersStartBeforeProducers, 1) {
  class Announcing : public Identity {
   public:
    Announcing(ExecPlan& plan, ExecNode* input, const char* label, std::string* log)
        : Identity(plan, input, label), log_(log) {}
    Status StartProducing() override {
      *log_ += label();
      return Identity::StartProducing();
    }

   private:
    std::string* log_;
  };
  std::string log;
  Numbers(runtime, test::NumberTable(1)
                       .Apply(FactoryOf<Announcing>("a", &log))
                       .Apply(FactoryOf<Announcing>("b", &log)));
  EXPECT_EQ(log, "ba");
}

// Holds its batches back until it has announced their number, and then sends them in reverse,
// whether or not it has been stopped.
class Straggler : public ConsumerNode {
 public:
  Straggler(ExecPlan& plan, ExecNode* input)
      : ConsumerNode(plan, {.label = "straggler",
                            .inputs = {{input}},
                            .schema = input->schema(),
                            .ordered = true}) {}

 private:
  Future<> Consume(int /*input*/, Batch batch) override {
    const std::scoped_lock lock(mutex_);
    batches_.push_back(std::move(batch));
    return MakeReadyFuture();
  }

  Future<> Finish(int /*input*/) override {
    Status status = PushFinished(std::ssize(batches_));
    for (Batch& batch : batches_ | std::views::reverse) status.Update(Push(std::move(batch)));
    return status;
  }

  std::mutex mutex_;
  std::vector<Batch> batches_;
};

TEST_ON_EVERY_BACKEND_WITH_SEEDS(Plan, BatchesMayComeAfterTheirCountOutOfOrderAndAfterAStop, 50) {
  const Declaration late = test::NumberTable(40).Apply(FactoryOf<Straggler>());
  for (int which = 0; which < kStageKinds; ++which)
    EXPECT_THAT(Numbers(runtime, Stage(which, late), {.batch_rows = 8}),
                testing::UnorderedElementsAreArray(Range(40)));
  EXPECT_EQ(Numbers(runtime, late.Limit(3), {.batch_rows = 8}), Range(3));
  EXPECT_THAT(Numbers(runtime, late.Aggregate({Count()}).Limit(0), {.batch_rows = 8}),
              testing::IsEmpty());
  const Declaration shuffled = late.Apply(FactoryOf<Straggler>());
  EXPECT_EQ(Numbers(runtime, shuffled.Limit(3), {.batch_rows = 8}), Range(3));
}

// Sends its input a pause and a resume, the newer one first.
class Contrary : public Identity {
 public:
  Contrary(ExecPlan& plan, ExecNode* input, bool pause_is_newer)
      : Identity(plan, input, "contrary"), pause_is_newer_(pause_is_newer) {}

  Status StartProducing() override {
    pause_is_newer_ ? input().PauseProducing(1'000'002) : input().ResumeProducing(1'000'002);
    pause_is_newer_ ? input().ResumeProducing(1'000'001) : input().PauseProducing(1'000'001);
    return Identity::StartProducing();
  }

 private:
  bool pause_is_newer_;
};

TEST_ON_EVERY_BACKEND(Plan, ANewerResumeWins) {
  EXPECT_EQ(
      Numbers(runtime, test::NumberTable(40).Apply(FactoryOf<Contrary>(false)), {.batch_rows = 8}),
      Range(40));
}

// Under `sim`, time passes only when nothing else can run.
void RunUntilIdle(Runtime& sim) { ASSERT_OK(sim.Wait(sim.cpu().After(1h))); }

TEST(Plan, ANewerPauseWinsAndACancelStillCompletes) {
  const std::unique_ptr<Runtime> sim = MakeSimRuntime(0);
  NumberSource source(10);
  const StopSource stop;
  Future<TablePtr> table =
      ToTable(*sim, source.Declare().Apply(FactoryOf<Contrary>(true)), {.stop = stop.token()});
  RunUntilIdle(*sim);
  EXPECT_EQ(source.pulls(), 0);
  stop.RequestStop();
  EXPECT_THAT(sim->Wait(std::move(table)), test::HasCode(absl::StatusCode::kCancelled));
}

TEST(Plan, EveryNodeHonoursAPause) {
  constexpr std::int64_t kRows = 40'000;
  const Declaration numbers = test::NumberTable(kRows);
  std::vector<Declaration> plans = {
      numbers.Limit(kRows), numbers.Apply(FactoryOf<Contrary>(false)),
      numbers.Tee({.uri = test::ScratchPath("paused"), .mode = WriteMode::kOverwrite})};
  for (int which = 0; which < kStageKinds; ++which) plans.push_back(Stage(which, numbers));
  plans.push_back(numbers.OrderBy({Col("n")}).Limit(kRows));
  for (const Declaration& plan : plans) {
    for (const bool spills : {false, true}) {
      const std::unique_ptr<Runtime> sim = MakeSimRuntime(0);
      Promise<> released;
      const SharedFuture<> release = released.GetFuture().Share();
      std::int64_t rows = 0;
      const auto stall = [&](const RecordBatchPtr& batch) {
        rows += batch->num_rows();
        return release.Then([batch] { return batch; });
      };
      Future<TablePtr> table = ToTable(*sim, plan.MapBatchesAsync(stall, nullptr, 1),
                                       {.batch_rows = 500, .stress = {.spill = spills}});
      RunUntilIdle(*sim);
      EXPECT_THAT(rows, testing::AllOf(testing::Gt(0), testing::Lt(kRows / 4)))
          << &plan - plans.data();
      released.MarkFinished();
      EXPECT_OK(sim->Wait(std::move(table)));
      EXPECT_EQ(rows, kRows);
    }
  }
}

TEST(Plan, AFailureOrALimitCompletesAPausedPlan) {
  for (const std::uint64_t seed : test::Seeds(200)) {
    const std::unique_ptr<Runtime> sim = MakeSimRuntime(seed);
    const auto slowly = [&](const StatusOr<RecordBatchPtr>& outcome) {
      return sim->cpu().SpawnAfter(1h, [outcome] { return outcome; });
    };
    const auto fail = [&](const RecordBatchPtr&) { return slowly(absl::DataLossError("late")); };
    NumberSource endless(NumberSource::kEndless);
    EXPECT_EQ(Numbers(*sim, endless.Declare().MapBatchesAsync(slowly, nullptr, 1).Limit(3)),
              Range(3));
    EXPECT_THAT(sim->Wait(ToTable(*sim, endless.Declare().MapBatchesAsync(fail, nullptr, 1))),
                test::FailsWith("late"));
  }
}

TEST_ON_EVERY_BACKEND_WITH_SEEDS(Plan, AMapMustKeepToItsSchema, 1) {
  const auto same = [](RecordBatchPtr batch) { return batch; };
  const Declaration plan =
      test::NumberTable(3).MapBatches(same, arrow::schema({{"n", arrow::utf8()}}));
  EXPECT_THAT(runtime.Wait(ToTable(runtime, plan)), test::FailsWith("but declared"));
}

TEST_ON_EVERY_BACKEND_WITH_SEEDS(Plan, TheFluentStagesMeanWhatTheirTextDoes, 1) {
  const Declaration others = test::NumberTable(4).Rename({{Col("n"), "m"}});
  const Declaration plan = test::NumberTable(10)
                               .Extend({{Col("n") % 5, "k"}})
                               .Join(others, Col("k") == Col("m"), JoinType::kSemi)
                               .DistinctOn({Col("k")}, {Descending(Col("n"))})
                               .CrossJoin(others.Limit(1, 3))
                               .Set({{Col("n") * Col("m"), "n"}})
                               .Drop({Col("k"), Col("m")})
                               .OrderBy({Col("n")});
  EXPECT_THAT(Numbers(runtime, plan), testing::ElementsAre(15, 18, 21, 24));
}

TEST_ON_EVERY_BACKEND_WITH_SEEDS(Plan, ClosingAReaderStopsItsPlan, 100) {
  NumberSource endless(NumberSource::kEndless, /*rows_per_batch=*/4096);
  const auto reader =
      ToReader(runtime, endless.Declare(), {.memory_limit_bytes = 64 * kMiB}).value();
  EXPECT_EQ(test::NumbersIn(**reader->Next()), Range(4096));
  EXPECT_TRUE(reader->Close().ok());
  const std::int64_t pulls = endless.pulls();
  EXPECT_OK(runtime.Shutdown());
  EXPECT_EQ(endless.pulls(), pulls);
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
  EXPECT_EQ(Numbers(runtime, test::NumberTable(128).MapBatchesAsync(delay, nullptr, 2),
                    {.batch_rows = 2}),
            Range(128));
  // Other threads may deliver any number of batches while a pause is on its way.
  if (runtime.cpu().capacity() == 1) {
    EXPECT_LE(pending.peak(), 3);
  }
  EXPECT_EQ(pending.level(), 0);
}

TEST_ON_EVERY_BACKEND_WITH_SEEDS(Plan, EmptyInputIsAggregatedOnce, 200) {
  for (int which = 0; which < kStageKinds; ++which)
    EXPECT_EQ(Numbers(runtime, Stage(which, test::NumberTable(0)).Aggregate({Count()})),
              std::vector<std::int64_t>{0});
}

TEST_ON_EVERY_BACKEND_WITH_SEEDS(Plan, ALimitEndsAnEndlessSourceAndNoOther, 2000) {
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

}  // namespace
}  // namespace tandem::acero_lite
