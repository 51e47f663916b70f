// The runtime workloads, written once over any pool or future library.
//
// A pool is constructed from a thread count, and has `Spawn(function)`.
#pragma once

#include <atomic>
#include <latch>
#include <string>
#include <vector>

#include "benchmark/benchmark.h"

namespace tandem::bench {

inline constexpr int kWorkers = 2;
inline constexpr int kTasks = 1 << 19;
inline constexpr int kHops = 20'000;
inline constexpr int kChainLinks = 16;
inline constexpr int kThrottleCapacity = 8;

// Waits for numbered tasks. They are counted in blocks, so that no one counter is the bottleneck.
class Tally {
 public:
  explicit Tally(int tasks)
      : blocks_(tasks / kTasksPerBlock), open_blocks_(tasks / kTasksPerBlock) {}

  void Mark(int task) {
    if (++blocks_[task / kTasksPerBlock].marked == kTasksPerBlock) open_blocks_.count_down();
  }
  void Wait() const { open_blocks_.wait(); }

 private:
  static constexpr int kTasksPerBlock = 1024;
  struct alignas(64) Block {
    std::atomic<int> marked = 0;
  };

  std::vector<Block> blocks_;
  std::latch open_blocks_;
};

// Registers NAME, where each call of the function that `prepare` returns performs `items` items.
template <class Prepare>
void Register(const std::string& name, int items, Prepare prepare) {
  benchmark::RegisterBenchmark(name,
                               [=](benchmark::State& state) {
                                 auto round = prepare();
                                 for ([[maybe_unused]] auto iteration : state) round();
                                 state.SetItemsProcessed(state.iterations() * items);
                               })
      ->UseRealTime()
      ->MeasureProcessCPUTime();
}

// Runs `start(tally, i)` from this thread for every task, and waits until each has marked itself.
template <class Start>
void StartAllAndWait(Start start) {
  Tally tally(kTasks);
  for (int i = 0; i < kTasks; ++i) start(tally, i);
  tally.Wait();
}

// Covers `count` tasks from `first` by handing off the upper half until one is left.
template <class Pool>
void SplitInHalves(Pool& pool, Tally& tally, int first, int count) {
  for (int half = count / 2; half > 0; half /= 2) {
    pool.Spawn([&pool, &tally, first, half] { SplitInHalves(pool, tally, first + half, half); });
  }
  tally.Mark(first);
}

template <class Pool>
void Volley(Pool& next, Pool& other, int hops_left, std::latch& done) {
  if (hops_left == 0) return done.count_down();
  next.Spawn([&next, &other, hops_left, &done] { Volley(other, next, hops_left - 1, done); });
}

// `make(threads)` returns a pointer to a pool.
template <class Make>
void RegisterPoolWorkloads(const std::string& name, Make make) {
  Register("spawn_outside/" + name, kTasks, [=] {
    return [pool = make(kWorkers)] {
      StartAllAndWait([&](Tally& tally, int i) { pool->Spawn([&tally, i] { tally.Mark(i); }); });
    };
  });
  Register("spawn_tree/" + name, kTasks, [=] {
    return [pool = make(kWorkers)] {
      Tally tally(kTasks);
      pool->Spawn([&] { SplitInHalves(*pool, tally, 0, kTasks); });
      tally.Wait();
    };
  });
  Register("hop/" + name, kHops, [=] {
    return [left = make(1), right = make(1)] {
      std::latch done(1);
      Volley(*left, *right, kHops, done);
      done.wait();
    };
  });
}

// `chain(x)` attaches kChainLinks increments to a pending future, completes it with x, and returns
// the result. `ready(x)` attaches one increment to a ready future of x, and returns the result.
template <class Chain, class Ready>
void RegisterFutureWorkloads(const std::string& name, Chain chain, Ready ready) {
  const auto repeat = [](auto step, int times) {
    return [=] {
      return [=] {
        for (int i = 0; i < times; ++i) {
          int input = i;
          benchmark::DoNotOptimize(input);
          int output = step(input);
          benchmark::DoNotOptimize(output);
        }
      };
    };
  };
  Register("then_pending/" + name, kTasks, repeat(chain, kTasks / kChainLinks));
  Register("then_ready/" + name, kTasks, repeat(ready, kTasks));
}

void RegisterTandem();
void RegisterArrow();
void RegisterFolly();
void RegisterBarePools();

}  // namespace tandem::bench
