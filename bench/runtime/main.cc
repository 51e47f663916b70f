// The cost of futures, tasks and schedulers in Tandem and its peers. See docs/benchmarks.md.

#include <thread>

#include "tandem/bench/runtime/workloads.h"

int main(int argc, char** argv) {
  // Until a process has had a second thread, libstdc++ skips the atomics that real programs pay.
  std::thread([] {}).join();
  tandem::bench::RegisterTandem();
  tandem::bench::RegisterArrow();
  tandem::bench::RegisterFolly();
  tandem::bench::RegisterBarePools();
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 1;
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
  return 0;
}
