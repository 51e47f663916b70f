// Scans and writes on a filesystem that is slow, flaky or stuck.

#include <filesystem>
#include <latch>

#include "arrow/filesystem/localfs.h"
#include "arrow/io/interfaces.h"
#include "arrow/io/slow.h"
#include "tests/acero_lite/numbers.h"

#include "tandem/backends/backend.h"
#include "tandem/backends/sim.h"
#include "tandem/tests/support/every_backend.h"
#include "tandem/tests/support/status_matchers.h"

namespace tandem::acero_lite {
namespace {

using namespace std::chrono_literals;
using test::Numbers;
using test::Range;
using ::testing::HasSubstr;

constexpr std::int64_t kFiles = 40;
constexpr std::int64_t kRowsPerFile = 50;

std::string ScratchPath(const std::string& name) {
  const std::string path = testing::TempDir() + name;
  std::filesystem::remove_all(path);
  return path;
}

const std::string& NumberFiles() {
  static const std::string kPath = [] {
    const std::unique_ptr<Runtime> runtime = MakeSimRuntime(0);
    const WriteOptions files{.uri = ScratchPath("numbers"), .max_rows_per_file = kRowsPerFile};
    EXPECT_OK(runtime->Wait(Write(*runtime, test::NumberTable(kFiles * kRowsPerFile), files)));
    return files.uri;
  }();
  return kPath;
}

// The local disk, with a hook that may fail a read or shorten it.
class HookedFileSystem : public arrow::fs::LocalFileSystem {
 public:
  using Hook = std::function<arrow::Status(const std::string& path, std::int64_t& bytes)>;

  static Declaration Scan(Hook hook) {
    const auto filesystem = std::make_shared<HookedFileSystem>();
    filesystem->hook_ = std::move(hook);
    return Declaration::Scan({.uri = NumberFiles(), .filesystem = filesystem});
  }

  using LocalFileSystem::OpenInputFile;
  arrow::Result<std::shared_ptr<arrow::io::RandomAccessFile>> OpenInputFile(
      const std::string& path) override {
    ARROW_ASSIGN_OR_RAISE(auto file, LocalFileSystem::OpenInputFile(path));
    return std::make_shared<File>(std::move(file), std::bind_front(hook_, path));
  }

 private:
  class File : public arrow::io::SlowRandomAccessFile {
   public:
    File(std::shared_ptr<RandomAccessFile> file, std::function<arrow::Status(std::int64_t&)> hook)
        : SlowRandomAccessFile(std::move(file), 0.0), hook_(std::move(hook)) {}

    using SlowRandomAccessFile::ReadAt;
    arrow::Result<std::int64_t> ReadAt(std::int64_t offset, std::int64_t bytes, bool allow_short,
                                       void* out) override {
      ARROW_RETURN_NOT_OK(hook_(bytes));
      return stream_->ReadAt(offset, bytes, allow_short, out);
    }
    arrow::Result<std::int64_t> ReadAt(std::int64_t offset, std::int64_t bytes,
                                       void* out) override {
      return ReadAt(offset, bytes, true, out);
    }

   private:
    std::function<arrow::Status(std::int64_t&)> hook_;
  };

  Hook hook_;
};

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

TEST(Storage, ArrowsOwnPoolsStartNoThread) {
  const auto thread_count = [] {
    return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {});
  };
  const auto before = thread_count();
  const std::unique_ptr<Runtime> runtime = MakeSimRuntime(0);
  for (const std::string name : {"a.parquet", "a.arrow", "a.csv.gz", "a.jsonl"}) {
    const std::string path = ScratchPath(name);
    EXPECT_OK(runtime->Wait(Write(*runtime, test::NumberTable(100), {.uri = path})));
    EXPECT_EQ(Numbers(*runtime, Declaration::Scan(path), {.stress = {.library_parquet = true}}),
              Range(100));
  }
  EXPECT_LE(thread_count(), before);
}

}  // namespace
}  // namespace tandem::acero_lite
