// oneTBB, Asio and Taskflow, with nothing of Tandem's in between.

#include <memory>

#include "boost/asio/post.hpp"
#include "boost/asio/thread_pool.hpp"
#include "oneapi/tbb/global_control.h"
#include "oneapi/tbb/task_arena.h"
#include "oneapi/tbb/task_group.h"
#include "taskflow/taskflow.hpp"

#include "tandem/bench/runtime/workloads.h"

namespace tandem::bench {
namespace {

struct AsioPool {
  explicit AsioPool(int threads) : pool(threads) {}

  template <class Fn>
  void Spawn(Fn fn) {
    boost::asio::post(pool, std::move(fn));
  }
  boost::asio::thread_pool pool;
};

struct TaskflowPool {
  explicit TaskflowPool(int threads) : executor(threads) {}

  template <class Fn>
  void Spawn(Fn fn) {
    executor.silent_async(std::move(fn));
  }
  tf::Executor executor;
};

struct TbbArena {
  explicit TbbArena(int threads) : arena(threads, /*reserved_slots=*/0) {}

  template <class Fn>
  void Spawn(Fn fn) {
    arena.enqueue(std::move(fn));
  }
  // The default limit counts the main thread, and so would leave a two-core machine one worker.
  tbb::global_control limit{tbb::global_control::max_allowed_parallelism, kWorkers + 1};
  tbb::task_arena arena;
};

struct TbbGroup {
  template <class Fn>
  void Spawn(Fn fn) {
    group.run(std::move(fn));
  }
  tbb::task_group group;
};

template <class Pool>
void RegisterPool(const std::string& name) {
  RegisterPoolWorkloads(name, [](int threads) { return std::make_shared<Pool>(threads); });
}

}  // namespace

void RegisterBarePools() {
  RegisterPool<AsioPool>("asio");
  RegisterPool<TaskflowPool>("taskflow");
  RegisterPool<TbbArena>("tbb");
  // The calling thread is one of the two workers, as oneTBB intends for fork-join work.
  Register("spawn_tree/tbb_task_group", kTasks, [] {
    return [arena = std::make_shared<tbb::task_arena>(kWorkers)] {
      Tally tally(kTasks);
      arena->execute([&] {
        TbbGroup pool;
        SplitInHalves(pool, tally, 0, kTasks);
        pool.group.wait();
      });
    };
  });
}

}  // namespace tandem::bench
