// Random plans over files. A read or a batch may fail or cancel the query, any reservation may be
// refused, and the consumer pauses at random. Each gives the right rows or that error, and leaves
// nothing running or open.
#include <atomic>
#include <filesystem>
#include <random>

#include "tests/acero_lite/hooked_file_system.h"
#include "tests/acero_lite/stages.h"

#include "tandem/tests/support/every_backend.h"

namespace tandem::acero_lite {
namespace {

class RandomPlan {
 public:
  explicit RandomPlan(std::uint64_t seed) : random_(seed) {}

  void Check(Runtime& runtime) {
    const std::int64_t descriptors = OpenDescriptors();
    std::vector<std::int64_t> numbers;
    const Status outcome = runtime.Wait(Consume(
        runtime, Declare(),
        [&](const RecordBatchPtr& batch) {
          std::ranges::copy(test::NumbersIn(*batch), std::back_inserter(numbers));
          return Below(3) == 0 ? runtime.cpu().After(std::chrono::microseconds(50))
                               : MakeReadyFuture();
        },
        Options()));
    ended_ = true;

    EXPECT_EQ(test::HookedFileSystem::open_files, 0);
    EXPECT_EQ(OpenDescriptors(), descriptors);
    if (!struck_ || fault_ == Fault::kShortRead) {
      ASSERT_OK(outcome);
      EXPECT_EQ(numbers, test::Range(rows_));
    } else {
      EXPECT_THAT(outcome, test::FailsWith("injected"));
      EXPECT_EQ(numbers, test::Range(std::ssize(numbers)));
    }
  }

 private:
  enum class Fault {
    kNone,
    kShortRead,
    kFailedRead,
    kCancelInRead,
    kFailedBatch,
    kCancelInBatch,
    kCount
  };

  static std::int64_t OpenDescriptors() {
    return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
  }

  std::int64_t Below(std::int64_t bound) { return static_cast<std::int64_t>(random_() % bound); }

  Status Strike(Fault failing, Fault cancelling) {
    EXPECT_FALSE(ended_);
    if (fault_ != failing && fault_ != cancelling) return absl::OkStatus();
    if (calls_left_-- != 0) return absl::OkStatus();
    struck_ = true;
    if (fault_ == failing) return absl::DataLossError("injected");
    stop_.RequestStop(absl::CancelledError("injected"));
    return absl::OkStatus();
  }

  Declaration Declare() {
    const auto on_read = [this](const std::string&, std::int64_t& bytes) {
      if (fault_ == Fault::kShortRead) bytes = (bytes + 1) / 2;
      return ToArrowStatus(Strike(Fault::kFailedRead, Fault::kCancelInRead));
    };
    const auto on_batch = [this](RecordBatchPtr batch) -> StatusOr<RecordBatchPtr> {
      TANDEM_RETURN_IF_ERROR(Strike(Fault::kFailedBatch, Fault::kCancelInBatch));
      return batch;
    };
    Declaration plan = test::HookedFileSystem::Scan(
        on_read, absl::StrCat("/part-[0-", rows_ / test::kRowsPerFile - 1, "].parquet"));
    const bool in_batch = fault_ == Fault::kFailedBatch || fault_ == Fault::kCancelInBatch;
    const std::int64_t faulty_stage = in_batch ? Below(2) : -1;
    for (int stage = 0; stage < 2; ++stage) {
      plan = test::Stage(static_cast<int>(Below(test::kStageKinds)), plan);
      if (stage == faulty_stage) plan = plan.MapBatches(on_batch);
    }
    return plan.OrderBy({Col("n")});
  }

  QueryOptions Options() {
    const auto refuse = [this, one_in = 1 + Below(40)] { return ++reservations_ % one_in == 0; };
    // Spilling everything also makes each batch that the consumer has not taken pause the plan.
    return {.batch_rows = static_cast<int>(16 + Below(64)),
            .stop = stop_.token(),
            .stress = {.spill = Below(4) == 0, .refuse_reservation = refuse}};
  }

  std::mt19937_64 random_;
  const Fault fault_ = static_cast<Fault>(Below(static_cast<int>(Fault::kCount)));
  const std::int64_t rows_ = (1 + Below(3)) * test::kRowsPerFile;
  std::atomic<std::int64_t> calls_left_ = Below(6);
  std::atomic<std::int64_t> reservations_ = Below(40);
  const StopSource stop_;
  std::atomic<bool> struck_ = false;
  std::atomic<bool> ended_ = false;
};

// $TANDEM_PLANS is how many run under `sim`. As many again are shared among the other backends.
void CheckRandomPlans(int share, const std::function<void(RandomPlan&, std::uint64_t)>& check) {
  const char* const wanted = std::getenv("TANDEM_PLANS");
  const char* const replayed = std::getenv("TANDEM_SEED");
  const std::uint64_t first = replayed == nullptr ? 0 : std::stoull(replayed);
  const std::uint64_t count =
      replayed != nullptr ? 1 : (wanted == nullptr ? 10'000 : std::stoi(wanted)) / share;
  test::NumberFiles();
  for (std::uint64_t seed = first; seed < first + count && !testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE(testing::Message() << "replay with --test_env=TANDEM_SEED=" << seed);
    RandomPlan plan(seed);
    check(plan, seed);
  }
}

TEST_ON_EVERY_BACKEND_WITH_SEEDS(RandomPlans, SurviveFaults, 1) {
  constexpr int kOtherVariants = 16;
  if (runtime.cpu().name() == "sim") return;
  CheckRandomPlans(kOtherVariants, [&](RandomPlan& plan, std::uint64_t) { plan.Check(runtime); });
}

TEST(RandomPlans, SurviveFaultsInAnyOrderOfTasks) {
  CheckRandomPlans(1,
                   [](RandomPlan& plan, std::uint64_t seed) { plan.Check(*MakeSimRuntime(seed)); });
}

}  // namespace
}  // namespace tandem::acero_lite
