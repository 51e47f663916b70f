// What this process may use of the machine, containers included.
#pragma once

#include <cstdint>
#include <filesystem>

namespace tandem {

// The cores that the affinity mask and the cgroup v1 or v2 CPU quota allow. A quota is rounded up.
// `root` is where /proc and /sys are found.
int AvailableCores(const std::filesystem::path& root = "/");

// The lower of physical memory and the cgroup's limit.
std::int64_t AvailableMemoryBytes(const std::filesystem::path& root = "/");

// How much of this process is in memory now.
std::int64_t ResidentBytes();

}  // namespace tandem
