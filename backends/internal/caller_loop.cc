#include "tandem/backends/internal/caller_loop.h"

#include <deque>
#include <map>
#include <utility>

namespace tandem::internal {
namespace {

class LoopExecutor;

struct Loop {
  std::mutex mutex;  // Guards all below.
  std::condition_variable changed;
  std::unique_ptr<LoopPolicy> policy;
  std::deque<std::pair<LoopExecutor*, Task*>> queue;
  std::multimap<TimePoint, absl::AnyInvocable<void() &&>> alarms;
  bool running = false;  // Several callers may wait at once; they take turns.
};

class LoopExecutor final : public Executor {
 public:
  explicit LoopExecutor(std::shared_ptr<Loop> loop) : loop_(std::move(loop)) {}

  std::string_view name() const override { return loop_->policy->name(); }
  int capacity() const override { return 1; }

  Capabilities capabilities() const override {
    return {.starts_in_order = loop_->policy->starts_in_order(),
            .exact_capacity = true,
            .has_threads = false};
  }

  TimePoint Now() const override {
    const std::scoped_lock lock(loop_->mutex);
    return loop_->policy->Now();
  }

 private:
  void Enqueue(Task* task) noexcept override {
    const std::scoped_lock lock(loop_->mutex);
    loop_->queue.emplace_back(this, task);
    loop_->changed.notify_all();
  }

  void SetAlarm(TimePoint due, absl::AnyInvocable<void() &&> ring) override {
    const std::scoped_lock lock(loop_->mutex);
    loop_->alarms.emplace(due, std::move(ring));
    loop_->changed.notify_all();
  }

  absl::Status RunUntil(absl::FunctionRef<bool()> done) override {
    std::unique_lock lock(loop_->mutex);
    while (!done()) {
      if (loop_->running) {
        loop_->changed.wait(lock);
      } else if (!TryStep(lock)) {
        std::optional<TimePoint> due;
        if (!loop_->alarms.empty()) due = loop_->alarms.begin()->first;
        if (absl::Status idled = loop_->policy->Idle(lock, loop_->changed, due); !idled.ok()) {
          return idled;
        }
      }
    }
    return absl::OkStatus();
  }

  void AssistShutdown() override {
    std::unique_lock lock(loop_->mutex);
    while (!loop_->running && TryStep(lock)) {
    }
  }

  // Rings one alarm or runs one task, if there is one.
  bool TryStep(std::unique_lock<std::mutex>& lock) {
    Loop& loop = *loop_;
    absl::AnyInvocable<void() &&> step;
    if (!loop.alarms.empty() && loop.alarms.begin()->first <= loop.policy->Now()) {
      step = std::move(loop.alarms.extract(loop.alarms.begin()).mapped());
    } else if (!loop.queue.empty()) {
      std::swap(loop.queue.front(), loop.queue[loop.policy->Pick(loop.queue.size())]);
      step = [next = loop.queue.front()] { next.first->Execute(next.second); };
      loop.queue.pop_front();
    } else {
      return false;
    }
    loop.running = true;
    lock.unlock();
    std::exchange(step, nullptr)();
    lock.lock();
    loop.running = false;
    loop.changed.notify_all();
    return true;
  }

  std::shared_ptr<Loop> loop_;
};

}  // namespace

std::unique_ptr<Runtime> MakeCallerRuntime(std::unique_ptr<LoopPolicy> policy) {
  auto loop = std::make_shared<Loop>();
  loop->policy = std::move(policy);
  return *Runtime::Make(Executor::Make<LoopExecutor>(loop), Executor::Make<LoopExecutor>(loop));
}

}  // namespace tandem::internal
