#include "tandem/backends/sim.h"

#include <random>

#include "absl/strings/str_cat.h"

#include "tandem/backends/internal/caller_loop.h"

namespace tandem {
namespace {

class Shuffled final : public internal::LoopPolicy {
 public:
  explicit Shuffled(std::uint64_t seed) : seed_(seed), random_(seed) {}

  std::string_view name() const override { return kSimBackend.name; }
  bool starts_in_order() const override { return false; }
  TimePoint Now() const override { return now_; }

  // The standard fixes this engine's output but not a distribution's, so seeds replay anywhere.
  std::size_t Pick(std::size_t queued) override { return random_() % queued; }

  absl::Status Idle(std::unique_lock<std::mutex>& /*lock*/, std::condition_variable& /*posted*/,
                    std::optional<TimePoint> due) override {
    if (!due) {
      return absl::InternalError(absl::StrCat(
          "deadlock: the future is pending, and no task or timer is left (sim seed ", seed_, ")"));
    }
    now_ = *due;
    return absl::OkStatus();
  }

 private:
  std::uint64_t seed_;
  std::mt19937_64 random_;
  TimePoint now_;
};

}  // namespace

std::unique_ptr<Runtime> MakeSimRuntime(std::uint64_t seed) {
  return internal::MakeCallerRuntime(std::make_unique<Shuffled>(seed));
}

constinit const Backend kSimBackend = {
    .name = "sim", .serves_cpu = true, .make_runtime = []() -> MadeRuntime {
      return MakeSimRuntime(/*seed=*/0);
    }};

}  // namespace tandem
