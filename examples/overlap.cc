// Counts the lines of the files named on the command line. Reads wait on I/O threads while the CPU
// threads count what has already arrived, and a throttle bounds how many files are in memory.

#include <algorithm>
#include <atomic>
#include <fstream>
#include <iostream>
#include <span>
#include <sstream>
#include <string>

#include "tandem/backends/default.h"
#include "tandem/core/coroutine.h"
#include "tandem/scheduler/throttle.h"

namespace {

using tandem::AsyncTaskScheduler;
using tandem::Future;
using tandem::Runtime;
using tandem::ThrottledAsyncTaskScheduler;

absl::StatusOr<std::string> ReadFile(const std::string& path) {
  const std::ifstream file(path, std::ios::binary);
  if (!file) return absl::NotFoundError("cannot open " + path);
  return (std::ostringstream() << file.rdbuf()).str();
}

Future<long> CountLines(Runtime& runtime, std::string path) {
  Future<std::string> read = runtime.io().Submit([&path] { return ReadFile(path); });
  absl::StatusOr<std::string> text = co_await runtime.cpu().Transfer(std::move(read));
  if (!text.ok()) co_return text.status();
  co_return std::ranges::count(*text, '\n');
}

}  // namespace

int main(int argc, char** argv) {
  const std::span<char*> paths(argv + 1, argc - 1);
  Runtime& runtime = tandem::DefaultRuntime();
  std::atomic<long> total = 0;
  const absl::Status status = runtime.Wait(AsyncTaskScheduler::Make([&](AsyncTaskScheduler& job) {
    const auto four_at_once = ThrottledAsyncTaskScheduler::Make(job, 4);
    for (const char* path : paths) {
      four_at_once->AddSimpleTask([&, path] {
        return CountLines(runtime, path).Then([&](long lines) { total += lines; });
      });
    }
  }));
  if (!status.ok()) {
    std::cerr << status.message() << '\n';
    return 1;
  }
  std::cout << total << " lines on " << runtime.cpu().name() << '\n';
}
