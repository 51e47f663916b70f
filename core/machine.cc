#include "tandem/core/machine.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <string>
#include <string_view>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/str_split.h"

namespace tandem {
namespace {

using std::filesystem::path;

// The process's cgroups for `controller` and all their ancestors, each of which may set a limit.
std::vector<path> CgroupFolders(const path& root, std::string_view controller) {
  std::vector<path> folders;
  std::ifstream memberships(root / "proc/self/cgroup");
  for (std::string line; std::getline(memberships, line);) {
    const std::vector<std::string_view> fields = absl::StrSplit(line, absl::MaxSplits(':', 2));
    if (fields.size() != 3) continue;
    path folder = root / "sys/fs/cgroup";
    if (!fields[1].empty()) {  // Version 1 has a tree per controller.
      if (!absl::c_linear_search(absl::StrSplit(fields[1], ','), controller)) continue;
      folder /= controller;
    }
    folders.push_back(folder);
    for (const path& step : path(fields[2]).relative_path()) folders.push_back(folder /= step);
  }
  return folders;
}

// Up to two leading numbers of a file. Zero stands for a missing one, and for "max".
std::array<std::int64_t, 2> ReadNumbers(const path& file) {
  std::array<std::int64_t, 2> numbers{};
  std::ifstream(file) >> numbers[0] >> numbers[1];
  return numbers;
}

int AffinityCores() {
  std::array<cpu_set_t, 8> mask{};  // One set holds only 1,024 processors.
  if (sched_getaffinity(0, sizeof(mask), mask.data()) != 0) return 1;
  return CPU_COUNT_S(sizeof(mask), mask.data());
}

}  // namespace

int AvailableCores(const path& root) {
  std::int64_t cores = AffinityCores();
  const auto apply = [&](std::int64_t quota, std::int64_t period) {
    if (quota > 0 && period > 0) cores = std::min(cores, (quota + period - 1) / period);
  };
  for (const path& folder : CgroupFolders(root, "cpu")) {
    const auto [quota, period] = ReadNumbers(folder / "cpu.max");
    apply(quota, period);
    apply(ReadNumbers(folder / "cpu.cfs_quota_us")[0],
          ReadNumbers(folder / "cpu.cfs_period_us")[0]);
  }
  return static_cast<int>(cores);
}

std::int64_t ResidentBytes() { return ReadNumbers("/proc/self/statm")[1] * sysconf(_SC_PAGESIZE); }

std::int64_t AvailableMemoryBytes(const path& root) {
  std::int64_t bytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  for (const path& folder : CgroupFolders(root, "memory")) {
    for (const char* file : {"memory.max", "memory.limit_in_bytes"}) {
      const std::int64_t limit = ReadNumbers(folder / file)[0];
      if (limit > 0) bytes = std::min(bytes, limit);
    }
  }
  return bytes;
}

}  // namespace tandem
