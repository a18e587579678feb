#pragma once

#include <filesystem>
#include <optional>

namespace weir {

// How many cores' time this process's control groups allow it, if they limit it. `root` is where
// /proc and /sys are.
std::optional<double> ReadCpuQuota(const std::filesystem::path& root = "/");

// `cores`, or fewer if a container's quota cannot keep them busy and OMP_NUM_THREADS is not set.
// Threads beyond the quota would spin it away, and then all be stopped until the next period.
int WithinCpuQuota(int cores);

}  // namespace weir
