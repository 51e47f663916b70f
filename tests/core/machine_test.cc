#include "tandem/core/machine.h"

#include <sched.h>

#include <algorithm>
#include <fstream>
#include <map>
#include <string>
#include <thread>

#include "gtest/gtest.h"

namespace tandem {
namespace {

std::filesystem::path FakeRoot(const std::map<std::string, std::string>& files) {
  const std::filesystem::path root = std::filesystem::path(::testing::TempDir()) / "root";
  std::filesystem::remove_all(root);
  for (const auto& [name, text] : files) {
    std::filesystem::create_directories((root / name).parent_path());
    std::ofstream(root / name) << text << '\n';
  }
  return root;
}

int CoresUnderV2(const std::string& parent_quota, const std::string& own_quota) {
  return AvailableCores(FakeRoot({{"proc/self/cgroup", "0::/pod/box"},
                                  {"sys/fs/cgroup/pod/cpu.max", parent_quota},
                                  {"sys/fs/cgroup/pod/box/cpu.max", own_quota}}));
}

TEST(Machine, CoresFollowTheTightestCgroupV2Quota) {
  const int all = AvailableCores(FakeRoot({}));
  EXPECT_EQ(CoresUnderV2("max 100000", "max 100000"), all);
  EXPECT_EQ(CoresUnderV2("max 100000", "150000 100000"), std::min(all, 2));
  EXPECT_EQ(CoresUnderV2("50000 100000", "800000 100000"), 1);
  EXPECT_EQ(CoresUnderV2("max 100000", "50000 100000"), 1);
}

TEST(Machine, CoresFollowACgroupV1Quota) {
  const auto cores = [](const std::string& quota) {
    return AvailableCores(FakeRoot({{"proc/self/cgroup", "5:cpuset:/\n4:cpu,cpuacct:/hidden/box"},
                                    {"sys/fs/cgroup/cpu/cpu.cfs_quota_us", quota},
                                    {"sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000"}}));
  };
  EXPECT_EQ(cores("100000"), 1);
  EXPECT_EQ(cores("-1"), AvailableCores(FakeRoot({})));
}

TEST(Machine, CoresFollowAffinity) {
  std::thread([] {
    cpu_set_t one{};
    CPU_SET(sched_getcpu(), &one);
    ASSERT_EQ(sched_setaffinity(0, sizeof(one), &one), 0);
    EXPECT_EQ(AvailableCores(), 1);
  }).join();
}

TEST(Machine, MemoryFollowsTheCgroupLimit) {
  EXPECT_EQ(AvailableMemoryBytes(FakeRoot(
                {{"proc/self/cgroup", "0::/box"}, {"sys/fs/cgroup/box/memory.max", "1048576"}})),
            1 << 20);
  EXPECT_EQ(
      AvailableMemoryBytes(FakeRoot({{"proc/self/cgroup", "3:memory:/"},
                                     {"sys/fs/cgroup/memory/memory.limit_in_bytes", "4096"}})),
      4096);
}

}  // namespace
}  // namespace tandem
