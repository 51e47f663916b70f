// How each backend responds to task size, thread count, storage latency and idleness. The CPU
// column is the whole process's, so it shows what spinning costs. See docs/backends.md.

#include <algorithm>
#include <chrono>
#include <latch>
#include <memory>
#include <thread>
#include <vector>

#include "absl/strings/str_cat.h"
#include "benchmark/benchmark.h"

#include "tandem/backends/backend.h"
#include "tandem/scheduler/throttle.h"

namespace tandem::bench {
namespace {

using namespace std::chrono_literals;
using benchmark::State;

void Churn(std::int64_t steps) {
  std::uint64_t x = 1;
  for (std::int64_t i = 0; i < steps; ++i)
    benchmark::DoNotOptimize(x = x * 6364136223846793005 + 1);
}

// A fixed amount of work rather than a wait on the clock, which would run on while descheduled.
void Compute(Duration length) {
  static const double kStepsPerNanosecond = [] {
    constexpr int kSteps = 1'000'000;
    Duration best = Duration::max();
    for (int trial = 0; trial < 20; ++trial) {
      const TimePoint start = Clock::now();
      Churn(kSteps);
      best = std::min(best, Clock::now() - start);
    }
    return kSteps / static_cast<double>(best.count());
  }();
  Churn(static_cast<std::int64_t>(kStepsPerNanosecond * static_cast<double>(length.count())));
}

void Check(const absl::Status& status) {
  if (!status.ok()) throw absl::BadStatusOrAccess(status);
}

// Tasks of one length, in batches that each come from a task of their own.
void RunTasks(State& state, const Backend& backend, int threads, Duration length) {
  constexpr int kBatches = 8;
  const int per_batch = static_cast<int>(std::clamp<std::int64_t>(5ms / length, 4, 4096));
  const auto pool = backend.make_executor({.threads = threads}).value();
  Compute(0ns);
  for ([[maybe_unused]] auto iteration : state) {
    std::latch done(std::ptrdiff_t{kBatches} * per_batch);
    const auto task = [&] {
      Compute(length);
      done.count_down();
    };
    for (int batch = 0; batch < kBatches; ++batch) {
      Check(pool->Spawn([&, task] {
        for (int i = 0, count = per_batch; i < count; ++i) Check(pool->Spawn(task));
      }));
    }
    done.wait();
  }
  state.SetItemsProcessed(state.iterations() * kBatches * per_batch);
}

// Blocks that each take `latency` to read and 250 microseconds to decode.
void RunBlocks(State& state, const Backend& io, int threads, Duration latency) {
  constexpr int kBlocks = 512;
  const RuntimeOptions options = &io == &kInlineBackend ? RuntimeOptions{.cpu_threads = threads}
                                                        : RuntimeOptions{.io_threads = threads};
  const auto runtime = MakeRuntime(kStealingBackend, io, options).value();
  const auto load = [&] {
    return runtime->cpu()
        .Transfer(runtime->io().Submit([=] { std::this_thread::sleep_for(latency); }))
        .Then([] { Compute(250us); });
  };
  Compute(0ns);
  for ([[maybe_unused]] auto iteration : state) {
    Check(runtime->Wait(AsyncTaskScheduler::Make([&](AsyncTaskScheduler& scheduler) {
      const auto throttle = ThrottledAsyncTaskScheduler::Make(scheduler, 2 * std::int64_t{threads});
      for (int i = 0; i < kBlocks; ++i) throttle->AddSimpleTask(load);
    })));
  }
  state.SetItemsProcessed(state.iterations() * kBlocks);
}

// The time from Submit to the task's first line, after the pool has been idle for `gap`.
void RunWakeUps(State& state, const Backend& backend, Duration gap) {
  const auto pool = backend.make_executor({}).value();
  std::vector<Duration> delays;
  for ([[maybe_unused]] auto iteration : state) {
    std::this_thread::sleep_for(gap);
    delays.push_back(
        pool->Submit([start = Clock::now()] { return Clock::now() - start; }).Wait().value());
  }
  std::ranges::sort(delays);
  for (const int percent : {50, 90, 99}) {
    state.counters[absl::StrCat("p", percent, "_us")] =
        std::chrono::duration<double, std::micro>(delays[delays.size() * percent / 100]).count();
  }
}

template <class Run>
void Register(std::string_view sweep, std::int64_t point, const Backend& backend, Run run) {
  benchmark::RegisterBenchmark(absl::StrCat(sweep, ":", point, "/", backend.name), run)
      ->UseRealTime()
      ->MeasureProcessCPUTime()
      ->Unit(benchmark::kMicrosecond);
}

void RegisterSweeps() {
  for (const Backend* cpu : {&kFifoBackend, &kStealingBackend, &kTbbBackend, &kAsioBackend}) {
    for (Duration length = 100ns; length <= 1ms; length *= 10) {
      Register("task_ns", length.count(), *cpu, [=](State& s) { RunTasks(s, *cpu, 2, length); });
    }
    for (int threads = 1; threads <= 16; threads *= 2) {
      Register("threads", threads, *cpu, [=](State& s) { RunTasks(s, *cpu, threads, 1us); });
    }
    for (const std::chrono::microseconds gap : {100us, 5000us}) {
      Register("wake_latency_idle_us", gap.count(), *cpu,
               [=](State& s) { RunWakeUps(s, *cpu, gap); });
    }
  }
  for (const Backend* io : {&kFifoBackend, &kAsioBackend, &kInlineBackend}) {
    for (const int threads : {2, 8, 64}) {
      for (const std::chrono::microseconds latency : {0us, 1000us, 10000us}) {
        Register(absl::StrCat("readers:", threads, "/storage_us"), latency.count(), *io,
                 [=](State& s) { RunBlocks(s, *io, threads, latency); });
      }
    }
  }
}

}  // namespace
}  // namespace tandem::bench

int main(int argc, char** argv) {
  tandem::bench::RegisterSweeps();
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 1;
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
  return 0;
}
