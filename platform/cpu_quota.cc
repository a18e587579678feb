#include "platform/cpu_quota.h"

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <string>

namespace weir {
namespace {

namespace fs = std::filesystem;

// Version 2 has "QUOTA PERIOD" in one file, with "max" for no limit. Version 1 has two files, and
// -1.
std::optional<double> QuotaOfGroup(const fs::path& group) {
  double quota = 0;
  double period = 0;
  if (!(std::ifstream(group / "cpu.max") >> quota >> period)) {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  if (quota > 0 && period > 0) return quota / period;
  return std::nullopt;
}

}  // namespace

std::optional<double> ReadCpuQuota(const fs::path& root) {
  std::optional<double> least;
  const auto visit = [&](const fs::path& group) {
    const std::optional<double> quota = QuotaOfGroup(group);
    if (quota && (!least || *quota < *least)) least = quota;
  };
  std::ifstream memberships(root / "proc/self/cgroup");
  for (std::string line; std::getline(memberships, line);) {
    // A line is "NUMBER:CONTROLLERS:PATH". Version 2 names no controllers.
    std::istringstream fields(line);
    std::string controllers;
    std::string path;
    std::getline(std::getline(fields, controllers, ':'), controllers, ':');
    std::getline(fields, path);
    if (!controllers.empty() && ("," + controllers + ",").find(",cpu,") == std::string::npos) {
      continue;
    }
    // Every ancestor's limit applies. A container may have its own group mounted as the top.
    fs::path group = root / (controllers.empty() ? "sys/fs/cgroup" : "sys/fs/cgroup/cpu");
    visit(group);
    for (const fs::path& part : fs::path(path).relative_path()) visit(group /= part);
  }
  return least;
}

int WithinCpuQuota(int cores) {
  static const std::optional<double> quota = ReadCpuQuota();
  const char* chosen = std::getenv("OMP_NUM_THREADS");
  if (!quota || (chosen != nullptr && *chosen != '\0')) return cores;
  return static_cast<int>(std::clamp<double>(*quota, 1, cores));
}

}  // namespace weir
