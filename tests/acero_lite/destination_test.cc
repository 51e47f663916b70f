// Writes to a store that fails or stalls.
#include <atomic>
#include <fstream>
#include <functional>
#include <latch>

#include "absl/strings/match.h"
#include "arrow/filesystem/localfs.h"
#include "arrow/io/interfaces.h"
#include "tests/acero_lite/numbers.h"
#include "tests/acero_lite/scratch.h"

#include "tandem/backends/backend.h"
#include "tandem/backends/sim.h"
#include "tandem/tests/support/status_matchers.h"

namespace tandem::acero_lite {
namespace {

// A directory that behaves as an object store: a file appears whole when it is closed. The hook
// sees each call that would change something, and may fail it.
class HookedStore : public arrow::fs::LocalFileSystem {
 public:
  using Hook = std::function<arrow::Status()>;
  explicit HookedStore(Hook hook) : hook_(std::move(hook)) {}

  std::string type_name() const override { return "hooked"; }

  arrow::Status DeleteFile(const std::string& path) override {
    ARROW_RETURN_NOT_OK(hook_());
    return LocalFileSystem::DeleteFile(path);
  }

  using LocalFileSystem::OpenOutputStream;
  arrow::Result<std::shared_ptr<arrow::io::OutputStream>> OpenOutputStream(
      const std::string& path,
      const std::shared_ptr<const arrow::KeyValueMetadata>& /*metadata*/) override {
    ARROW_RETURN_NOT_OK(hook_());
    return std::make_shared<Upload>(hook_, path);
  }

 private:
  class Upload : public arrow::io::OutputStream {
   public:
    Upload(Hook hook, std::string path) : hook_(std::move(hook)), path_(std::move(path)) {}

    using OutputStream::Write;
    arrow::Status Write(const void* data, std::int64_t size) override {
      bytes_.append(static_cast<const char*>(data), size);
      return hook_();
    }
    arrow::Status Close() override {
      closed_ = true;
      ARROW_RETURN_NOT_OK(hook_());
      std::ofstream(path_) << bytes_;
      return arrow::Status::OK();
    }
    arrow::Status Abort() override {
      closed_ = true;
      return arrow::Status::OK();
    }
    bool closed() const override { return closed_; }
    arrow::Result<std::int64_t> Tell() const override { return std::ssize(bytes_); }

   private:
    Hook hook_;
    std::string path_;
    std::string bytes_;
    bool closed_ = false;
  };

  Hook hook_;
};

// Fails one call, or every call from there on, as if the writer had been killed.
void CheckEachFault(const std::string& name, int old_count, WriteMode mode,
                    const std::vector<std::int64_t>& after, bool for_good) {
  const std::unique_ptr<Runtime> sim = MakeSimRuntime(0);
  const Declaration rows = test::NumberTable(2).Extend({{Col("n"), "k"}});
  const Declaration new_rows = rows.Set({{Col("n") + 10, "n"}, {Col("k") + 1, "k"}});
  const bool existed = mode != WriteMode::kError;
  int call = 0;
  for (bool struck = true; struck; ++call) {
    SCOPED_TRACE(testing::Message()
                 << name << " in mode " << static_cast<int>(mode) << ", call " << call);
    WriteOptions to{.uri = test::ScratchPath(name),
                    .filesystem = std::make_shared<HookedStore>(arrow::Status::OK)};
    if (!name.ends_with(".parquet")) to.partition_by = {"k"};
    if (existed) {
      ASSERT_OK(sim->Wait(Write(*sim, rows.Limit(old_count), to)));
    }
    to.mode = mode;
    const Declaration stored = Declaration::Scan(to.uri).Select({Col("n")}).OrderBy({Col("n")});

    int calls = 0;
    WriteOptions failing = to;
    failing.filesystem = std::make_shared<HookedStore>([&] {
      ++calls;
      return calls == call + 1 || (for_good && calls > call) ? arrow::Status::IOError("injected")
                                                             : arrow::Status::OK();
    });
    const bool written = sim->Wait(Write(*sim, new_rows, failing)).ok();
    struck = calls > call;
    if (!written) {
      // A scan sees the old rows, or is refused. It never sees a mixture.
      const StatusOr<TablePtr> seen = sim->Wait(ToTable(*sim, stored));
      EXPECT_TRUE(seen.ok() ? test::NumbersIn(**seen) == test::Range(old_count)
                            : !existed || absl::StrContains(seen.status().message(), "was killed"));
      ASSERT_OK(sim->Wait(Write(*sim, new_rows, to)));
    }
    EXPECT_EQ(test::Numbers(*sim, stored), after);
  }
  EXPECT_GT(call, 3);
}

TEST(Destination, AStoreHoldsTheOldRowsOrTheNewAndARerunSucceeds) {
  for (const bool for_good : {false, true}) {
    CheckEachFault("store", 0, WriteMode::kError, {10, 11}, for_good);
    CheckEachFault("store", 0, WriteMode::kAppend, {10, 11}, for_good);
    CheckEachFault("store", 2, WriteMode::kAppend, {0, 1, 10, 11}, for_good);
    CheckEachFault("store", 2, WriteMode::kOverwrite, {10, 11}, for_good);
    CheckEachFault("store", 2, WriteMode::kOverwritePartitions, {0, 10, 11}, for_good);
    CheckEachFault("store.parquet", 2, WriteMode::kOverwrite, {10, 11}, for_good);
  }
}

TEST(Destination, ASlowOnePausesTheSource) {
  constexpr std::int64_t kBatches = 2000;
  const std::unique_ptr<Runtime> runtime = MakeRuntime(kFifoBackend, kFifoBackend, {1, 8}).value();
  std::latch stalled(1);
  std::latch released(1);
  std::atomic_flag first;
  const auto store = std::make_shared<HookedStore>([&] {
    if (!first.test_and_set()) stalled.count_down();
    released.wait();
    return arrow::Status::OK();
  });
  test::NumberSource source(kBatches, /*rows_per_batch=*/4096);
  Future<WriteSummary> written = Write(
      *runtime, source.Declare(), {.uri = test::ScratchPath("slow.arrow"), .filesystem = store},
      {.memory_limit_bytes = 64 * kMiB});
  stalled.wait();
  // The one CPU thread takes tasks in order, so each trip lets all that is queued run. These are
  // more than enough for every batch.
  for (int trip = 0; trip < 4 * kBatches; ++trip)
    EXPECT_OK(runtime->Wait(runtime->cpu().Submit([] {})));
  EXPECT_LT(source.pulls(), kBatches / 4);
  released.count_down();
  EXPECT_EQ(runtime->Wait(std::move(written)).value().rows, kBatches * 4096);
}

}  // namespace
}  // namespace tandem::acero_lite
