#include "tandem/backends/stealing.h"

#include <atomic>
#include <cstdint>
#include <utility>

#include "tandem/backends/internal/shared_queue.h"
#include "tandem/backends/internal/stealing_deque.h"
#include "tandem/backends/internal/worker_pool.h"

namespace tandem {
namespace {

// Deeper than any divide-and-conquer goes. The overflow joins the shared queue.
constexpr std::int64_t kDequeSlots = 256;

// How often a busy worker serves the shared queue, and its own oldest task, ahead of its newest.
// These bound starvation by a task that keeps respawning. Both are guesses.
constexpr std::uint32_t kTasksPerSharedTurn = 32;
constexpr std::uint32_t kTasksPerOldestTurn = 1024;

class StealingPool final : public internal::WorkerPool {
 public:
  using WorkerPool::WorkerPool;

  ~StealingPool() override {
    for (Local* local = newest_local_; local != nullptr;) delete std::exchange(local, local->older);
  }

  std::string_view name() const override { return kStealingBackend.name; }
  Capabilities capabilities() const override { return {.exact_capacity = true, .resizable = true}; }

 private:
  struct Local {
    const StealingPool* pool;
    Local* older;
    internal::StealingDeque<Task, kDequeSlots> deque;
    std::uint32_t turn = 0;
  };

  void OnWorkerStart() override {
    own_ = new Local{.pool = this, .older = newest_local_};
    while (!newest_local_.compare_exchange_weak(own_->older, own_)) {
    }
  }

  void Enqueue(Task* task) noexcept override {
    Local* own = own_;
    if (own == nullptr || own->pool != this || !own->deque.TryPush(task)) shared_.Push(task);
    NotifyWork();
  }

  Task* TryTake() override {
    Local& own = *own_;
    if (++own.turn % kTasksPerSharedTurn == 0) [[unlikely]] {
      Task* overdue = own.turn % kTasksPerOldestTurn == 0 ? own.deque.TrySteal() : shared_.TryPop();
      if (overdue != nullptr) return overdue;
    }
    if (Task* task = own.deque.TryPop()) return task;
    if (Task* task = shared_.TryPop()) return task;
    return TrySteal(own);
  }

  // Goes round the workers from its own place, so that thieves spread over the victims.
  Task* TrySteal(const Local& thief) {
    for (Local* victim = thief.older;; victim = victim->older) {
      if (victim == nullptr) victim = newest_local_;
      if (victim == &thief) return nullptr;
      if (Task* task = victim->deque.TrySteal()) return task;
    }
  }

  bool HasWork() const override {
    for (const Local* local = newest_local_; local != nullptr; local = local->older) {
      if (!local->deque.empty()) return true;
    }
    return !shared_.empty();
  }

  static inline constinit thread_local Local* own_ = nullptr;

  internal::SharedQueue<Task> shared_;
  alignas(internal::kCacheLineBytes) std::atomic<Local*> newest_local_ = nullptr;  // Only grows.
};

}  // namespace

MadeExecutor MakeStealingExecutor(const ExecutorOptions& options) {
  return internal::WorkerPool::Start<StealingPool>(options);
}

constinit const Backend kStealingBackend = {
    .name = "stealing", .serves_cpu = true, .make_executor = MakeStealingExecutor};

}  // namespace tandem
