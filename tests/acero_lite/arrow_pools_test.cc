// Arrow reaches for its own thread pools by default, and the engine must never let it.
#include <filesystem>

#include "tests/acero_lite/numbers.h"
#include "tests/acero_lite/scratch.h"
#include "tests/acero_lite/stages.h"

#include "tandem/backends/sim.h"
#include "tandem/tests/support/status_matchers.h"

namespace tandem::acero_lite {
namespace {

std::int64_t ThreadCount() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {});
}

// It runs in a process of its own, where no other test has started them already.
TEST(ArrowPools, StartNoThread) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto run_everything = [] {
    const std::int64_t before = ThreadCount();
    const std::unique_ptr<Runtime> sim = MakeSimRuntime(0);
    bool right = true;
    for (const std::string name : {"a.parquet", "a.arrow", "a.csv.gz", "a.jsonl"}) {
      const std::string path = test::ScratchPath(name);
      right &= sim->Wait(Write(*sim, test::NumberTable(100), {.uri = path})).ok();
      for (int which = 0; which < test::kStageKinds; ++which) {
        const QueryOptions options{.stress = {.spill = true, .library_parquet = true}};
        right &=
            test::Numbers(*sim, test::Stage(which, Declaration::Scan(path)), options).size() == 100;
      }
    }
    std::_Exit(right && ThreadCount() <= before ? 0 : 1);
  };
  EXPECT_EXIT(run_everything(), testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace tandem::acero_lite
