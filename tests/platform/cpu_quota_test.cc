#include "platform/cpu_quota.h"

#include <gtest/gtest.h>

#include <map>

#include "tests/support/scratch_folder.h"

namespace weir {
namespace {

// The files are below /sys/fs/cgroup.
std::optional<double> QuotaWith(const std::string& memberships,
                                const std::map<std::string, std::string>& files) {
  const ScratchFolder root;
  const auto write = [&](const std::filesystem::path& name, const std::string& text) {
    std::filesystem::create_directories((root / name).parent_path());
    root.Write(name, text + "\n");
  };
  write("proc/self/cgroup", memberships);
  for (const auto& [name, text] : files) write("sys/fs/cgroup/" + name, text);
  return ReadCpuQuota(root.path());
}

TEST(CpuQuota, IsTheLeastOfAGroupAndItsAncestors) {
  EXPECT_EQ(QuotaWith("0::/", {{"cpu.max", "250000 100000"}}), 2.5);
  EXPECT_EQ(QuotaWith("0::/pods/a:b/main", {{"pods/cpu.max", "800000 100000"},
                                            {"pods/a:b/cpu.max", "25000 50000"},
                                            {"pods/a:b/main/cpu.max", "max 100000"},
                                            {"pods/other/cpu.max", "1000 100000"}}),
            0.5);
}

TEST(CpuQuota, Version1IsReadFromTheCpuController) {
  const std::map<std::string, std::string> files = {{"cpu/job/cpu.cfs_quota_us", "300000"},
                                                    {"cpu/job/cpu.cfs_period_us", "100000"}};
  EXPECT_EQ(QuotaWith("3:cpuset:/\n2:cpu,cpuacct:/job\n0::/", files), 3);
  EXPECT_EQ(QuotaWith("3:cpuset:/job\n2:cpu,cpuacct:/\n0::/", files), std::nullopt);
  // Without a namespace, a container sees the host's path but has only its own group mounted.
  EXPECT_EQ(QuotaWith("2:cpu:/docker/1f",
                      {{"cpu/cpu.cfs_quota_us", "200000"}, {"cpu/cpu.cfs_period_us", "100000"}}),
            2);
}

TEST(CpuQuota, IsAbsentWithoutALimit) {
  EXPECT_EQ(QuotaWith("0::/", {{"cpu.max", "max 100000"}}), std::nullopt);
  EXPECT_EQ(QuotaWith("0::/", {{"cpu.max", "100000"}}), std::nullopt);
  EXPECT_EQ(
      QuotaWith("1:cpu:/", {{"cpu/cpu.cfs_quota_us", "-1"}, {"cpu/cpu.cfs_period_us", "100000"}}),
      std::nullopt);
  EXPECT_EQ(ReadCpuQuota(ScratchFolder().path()), std::nullopt);
}

}  // namespace
}  // namespace weir
