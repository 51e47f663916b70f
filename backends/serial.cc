#include "tandem/backends/serial.h"

#include "tandem/backends/internal/caller_loop.h"

namespace tandem {
namespace {

class InOrder final : public internal::LoopPolicy {
 public:
  std::string_view name() const override { return kSerialBackend.name; }
  bool starts_in_order() const override { return true; }
  TimePoint Now() const override { return Clock::now(); }
  std::size_t Pick(std::size_t /*queued*/) override { return 0; }

  absl::Status Idle(std::unique_lock<std::mutex>& lock, std::condition_variable& posted,
                    std::optional<TimePoint> due) override {
    if (due) {
      posted.wait_until(lock, *due);
    } else {
      posted.wait(lock);
    }
    return absl::OkStatus();
  }
};

}  // namespace

std::unique_ptr<Runtime> MakeSerialRuntime() {
  return internal::MakeCallerRuntime(std::make_unique<InOrder>());
}

constinit const Backend kSerialBackend = {
    .name = "serial", .serves_cpu = true, .make_runtime = []() -> MadeRuntime {
      return MakeSerialRuntime();
    }};

}  // namespace tandem
