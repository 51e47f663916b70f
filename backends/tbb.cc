#include "tandem/backends/tbb.h"

#include <algorithm>
#include <atomic>
#include <map>
#include <mutex>
#include <optional>

#include "oneapi/tbb/global_control.h"

#include "tandem/backends/internal/tbb_enqueue.h"

#ifdef __SANITIZE_THREAD__
#include <sanitizer/tsan_interface.h>
#else
// NOLINTBEGIN(bugprone-reserved-identifier)
#define __tsan_acquire(address)
#define __tsan_release(address)
// NOLINTEND(bugprone-reserved-identifier)
#endif

namespace tandem {
namespace {

constexpr auto kThreadLimit = tbb::global_control::max_allowed_parallelism;

class ArenaExecutor : public Executor {
 public:
  explicit ArenaExecutor(tbb::task_arena* arena) : arena_(arena) {}

  std::string_view name() const final { return kTbbBackend.name; }
  Capabilities capabilities() const override { return {.may_block = false}; }

  int capacity() const final {
    // The limit counts one thread that is not a worker, yet enqueued tasks always get a worker.
    const int workers = static_cast<int>(tbb::global_control::active_value(kThreadLimit)) - 1;
    return std::clamp(workers, 1, arena_.load()->max_concurrency());
  }

 protected:
  void UseArena(tbb::task_arena& arena) { arena_ = &arena; }

 private:
  void Enqueue(Task* task) noexcept final {
    __tsan_release(task);
    internal::EnqueueInArena(*arena_.load(std::memory_order_acquire), &RunTask, this, task);
  }

  static void RunTask(void* executor, void* task) {
    __tsan_acquire(task);
    static_cast<ArenaExecutor*>(executor)->Execute(static_cast<Task*>(task));
  }

  std::atomic<tbb::task_arena*> arena_;
};

class OwnArenaExecutor final : public ArenaExecutor {
 public:
  explicit OwnArenaExecutor(int capacity) : ArenaExecutor(nullptr) {
    Resize(capacity).IgnoreError();
  }

  Capabilities capabilities() const override { return {.resizable = true, .may_block = false}; }

 private:
  // A live arena cannot be resized, so new tasks go to another while the old one drains.
  absl::Status Resize(int capacity) override {
    const std::scoped_lock lock(mutex_);
    tbb::task_arena& arena =
        arenas_.try_emplace(capacity, capacity, /*reserved_slots=*/0).first->second;
    arena.initialize();
    UseArena(arena);
    return absl::OkStatus();
  }

  // The lowest live control wins, so one this high can only raise the limit. Threads still start
  // only as arenas ask for them.
  tbb::global_control lifted_limit_{kThreadLimit, kMaxCapacity + 1};
  std::mutex mutex_;  // Guards all below.
  std::map<int, tbb::task_arena> arenas_;
};

}  // namespace

MadeExecutor MakeTbbExecutor(const ExecutorOptions& options) {
  const absl::StatusOr<int> capacity = options.Capacity();
  if (!capacity.ok()) return capacity.status();
  return Executor::Make<OwnArenaExecutor>(*capacity);
}

std::shared_ptr<Executor> AdoptTbbArena(tbb::task_arena& arena) {
  arena.initialize();
  return Executor::Make<ArenaExecutor>(&arena);
}

constinit const Backend kTbbBackend = {
    .name = "tbb", .serves_cpu = true, .make_executor = MakeTbbExecutor};

}  // namespace tandem
