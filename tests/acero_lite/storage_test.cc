// Scans and writes on a filesystem that is slow, flaky or stuck.

#include <array>
#include <filesystem>
#include <latch>
#include <map>

#include "absl/strings/match.h"
#include "tests/acero_lite/hooked_file_system.h"
#include "tests/acero_lite/numbers.h"

#include "tandem/backends/backend.h"
#include "tandem/backends/sim.h"
#include "tandem/core/combinators.h"
#include "tandem/tests/support/every_backend.h"
#include "tandem/tests/support/status_matchers.h"

namespace tandem::acero_lite {
namespace {

using namespace std::chrono_literals;
using test::Numbers;
using test::Range;
using ::testing::HasSubstr;

using test::HookedFileSystem;
using test::kFiles;
using test::kRowsPerFile;
using test::NumberFiles;
using test::ScratchPath;

TEST_ON_EVERY_BACKEND_WITH_SEEDS(Storage, ReadsNeverRunOnTheCpuExecutorAndRowsKeepTheirOrder, 200) {
  std::atomic<int> reads = 0;
  const Declaration scan = HookedFileSystem::Scan([&](const std::string&, std::int64_t&) {
    EXPECT_EQ(Executor::Current(), &runtime.io());
    ++reads;
    return arrow::Status::OK();
  });
  EXPECT_EQ(Numbers(runtime, scan), Range(kFiles * kRowsPerFile));
  EXPECT_GE(reads, kFiles);
}

TEST_ON_EVERY_BACKEND_WITH_SEEDS(Storage, AFailedReadNamesItsFile, 50) {
  std::atomic<int> reads = 0;
  const Declaration scan = HookedFileSystem::Scan([&](const std::string&, std::int64_t&) {
    return ++reads > 9 ? arrow::Status::Invalid("no such block") : arrow::Status::OK();
  });
  EXPECT_THAT(runtime.Wait(ToTable(runtime, scan)).status().message(),
              testing::AllOf(HasSubstr(".parquet"), HasSubstr("no such block")));
}

TEST_ON_EVERY_BACKEND_WITH_SEEDS(Storage, AShortReadIsContinued, 50) {
  std::atomic<int> reads = 0;
  const Declaration scan = HookedFileSystem::Scan([&](const std::string&, std::int64_t& bytes) {
    if (++reads == 9) bytes /= 2;
    return arrow::Status::OK();
  });
  const StatusOr<TablePtr> table = runtime.Wait(ToTable(runtime, scan));
  EXPECT_GE(reads, 9);
  ASSERT_OK(table);
  EXPECT_EQ(test::NumbersIn(**table), Range(kFiles * kRowsPerFile));
}

TEST(Storage, OneCpuThreadKeepsSeveralReadsInFlight) {
  const std::unique_ptr<Runtime> runtime =
      MakeRuntime(kStealingBackend, kFifoBackend, {1, 8}).value();
  std::atomic<int> reads = 0;
  std::latch all_in_flight(4);
  const Declaration scan = HookedFileSystem::Scan([&](const std::string&, std::int64_t&) {
    if (const int index = reads++; index >= 10 && index < 14) all_in_flight.arrive_and_wait();
    return arrow::Status::OK();
  });
  EXPECT_EQ(Numbers(*runtime, scan), Range(kFiles * kRowsPerFile));
}

TEST_ON_EVERY_BACKEND_WITH_SEEDS(Storage, ATeeWritesEveryRowPastALimitAndOnlyOnSuccess, 20) {
  const std::string copy = ScratchPath("copy");
  const Declaration teed = Declaration::Scan(NumberFiles()).Tee({.uri = copy});
  const auto fail = [](const RecordBatchPtr&) { return absl::DataLossError("injected"); };
  EXPECT_FALSE(runtime.Wait(ToTable(runtime, teed.MapBatches(fail))).ok());
  EXPECT_FALSE(std::filesystem::exists(copy));

  EXPECT_EQ(Numbers(runtime, teed.Limit(3)), Range(3));
  EXPECT_EQ(Numbers(runtime, Declaration::Scan(copy)), Range(kFiles * kRowsPerFile));
}

TEST(Storage, AStalledConsumerStopsTheReading) {
  const std::unique_ptr<Runtime> runtime = MakeSimRuntime(0);
  const WriteOptions files{.uri = ScratchPath("large"), .compression = "none"};
  test::NumberSource source(/*batches=*/1000, /*rows_per_batch=*/4096);
  ASSERT_OK(runtime->Wait(Write(*runtime, source.Declare(), files)));

  const auto stats = std::make_shared<QueryStats>();
  const StatusOr<std::unique_ptr<ResultStream>> stream = ResultStream::Open(
      *runtime, Declaration::Scan(files.uri), {.memory_limit_bytes = 16 * kMiB, .stats = stats});
  ASSERT_OK(stream);
  std::int64_t rows = runtime->Wait((*stream)->Next()).value()->num_rows();
  // Simulated time passes only when nothing else can run.
  ASSERT_OK(runtime->Wait(runtime->cpu().After(1h)));
  EXPECT_LT(stats->bytes_read, stats->input_bytes / 3);
  while (const RecordBatchPtr batch = runtime->Wait((*stream)->Next()).value())
    rows += batch->num_rows();
  EXPECT_EQ(rows, 1000 * 4096);
}

TEST_ON_EVERY_BACKEND_WITH_SEEDS(Storage, DecodingRunsOnTheCpuExecutor, 20) {
  const auto check = [&](RecordBatchPtr batch) {
    EXPECT_EQ(Executor::Current(), &runtime.cpu());
    return batch;
  };
  for (const std::string name : {"d.parquet", "d.arrow", "d.csv.gz", "d.jsonl"}) {
    const std::string path = ScratchPath(name);
    ASSERT_OK(runtime.Wait(Write(runtime, test::NumberTable(100), {.uri = path})));
    EXPECT_EQ(Numbers(runtime, Declaration::Scan(path).MapBatches(check)), Range(100));
  }
}

TEST(Storage, TwoPlansReadOnlyOnTheirOwnRuntimes) {
  const std::array runtimes = {MakeRuntime(kFifoBackend, kFifoBackend).value(),
                               MakeRuntime(kFifoBackend, kFifoBackend).value()};
  std::vector<Future<TablePtr>> tables;
  for (const std::unique_ptr<Runtime>& own : runtimes) {
    tables.push_back(
        ToTable(*own, HookedFileSystem::Scan([&own](const std::string&, std::int64_t&) {
          EXPECT_EQ(Executor::Current(), &own->io());
          return arrow::Status::OK();
        })));
  }
  EXPECT_OK(All(std::move(tables)).Wait());
}

TEST(Storage, TransientFailuresAreRetriedWithBackoffAndOthersAreNot) {
  const arrow::Status throttled = arrow::Status::IOError("AWS Error SLOW_DOWN during GetObject");
  const arrow::Status dropped = ToArrowStatus(absl::UnavailableError("connection reset"));
  const arrow::Status denied = arrow::Status::IOError("AWS Error ACCESS_DENIED during GetObject");
  // The times at which one file was asked for its footer, if that fails `failures` times.
  const auto attempts = [](const arrow::Status& error, std::size_t failures, bool succeeds) {
    const std::unique_ptr<Runtime> sim = MakeSimRuntime(0);
    std::vector<TimePoint> times;
    const Declaration scan = HookedFileSystem::Scan([&](const std::string& path, std::int64_t&) {
      if (!path.ends_with("part-7.parquet") || times.size() > failures) return arrow::Status::OK();
      times.push_back(sim->cpu().Now());
      return times.size() <= failures ? error : arrow::Status::OK();
    });
    // With latency, as on S3, no footer is first tried in a group.
    const StatusOr<TablePtr> table = sim->Wait(ToTable(*sim, scan, {.read_latency = 1ns}));
    EXPECT_EQ(table.ok() && test::NumbersIn(**table) == Range(kFiles * kRowsPerFile), succeeds);
    EXPECT_EQ(absl::StrContains(table.status().message(), "part-7.parquet"), !succeeds);
    return times;
  };
  for (const arrow::Status& error : {throttled, dropped}) {
    const std::vector<TimePoint> times = attempts(error, 2, true);
    ASSERT_EQ(times.size(), 3);
    EXPECT_GT(times[2] - times[1], times[1] - times[0]);
    EXPECT_EQ(attempts(error, 99, false).size(), 5);
  }
  EXPECT_EQ(attempts(denied, 99, false).size(), 1);
}

TEST_ON_EVERY_BACKEND_WITH_SEEDS(Storage, AFileThatEndsEarlyOrChangesIsAnError, 5) {
  const Declaration cut = HookedFileSystem::Scan([](const std::string& path, std::int64_t& bytes) {
    if (path.ends_with("part-7.parquet")) bytes = 0;
    return arrow::Status::OK();
  });
  EXPECT_THAT(runtime.Wait(ToTable(runtime, cut)), test::FailsWith("truncated"));

  const WriteOptions file{.uri = ScratchPath("changing.parquet"), .mode = WriteMode::kOverwrite};
  ASSERT_OK(runtime.Wait(Write(runtime, test::NumberTable(5), file)));
  const auto stream = ResultStream::Open(runtime, Declaration::Scan(file.uri)).value();
  ASSERT_OK(runtime.Wait(Write(runtime, test::NumberTable(500), file)));
  EXPECT_THAT(runtime.Wait(stream->Next()), test::FailsWith("changed while"));
}

TEST(Storage, ASlowFirstFileHoldsTheOthersBack) {
  const std::unique_ptr<Runtime> sim = MakeSimRuntime(0);
  std::map<std::string, int> reads;
  std::int64_t others_started = 0;
  int refusals = 0;
  const Declaration scan = HookedFileSystem::Scan([&](const std::string& path, std::int64_t&) {
    // The first read of each is for its footer. Backing off is how a read takes simulated time.
    if (++reads[path] == 1 || refusals == 3) return arrow::Status::OK();
    if (!path.ends_with("part-0.parquet")) return ++others_started, arrow::Status::OK();
    return ++refusals, ToArrowStatus(absl::UnavailableError("busy"));
  });
  const auto stream = ResultStream::Open(*sim, scan, {.stress = {.spill = true}}).value();
  std::vector<std::int64_t> numbers;
  while (const RecordBatchPtr batch = sim->Wait(stream->Next()).value())
    std::ranges::copy(test::NumbersIn(*batch), std::back_inserter(numbers));
  EXPECT_EQ(numbers, Range(kFiles * kRowsPerFile));
  EXPECT_EQ(refusals, 3);
  EXPECT_LT(others_started, kFiles / 4);
}

}  // namespace
}  // namespace tandem::acero_lite
