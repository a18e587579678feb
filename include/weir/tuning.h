#pragma once

#include <filesystem>
#include <memory>
#include <string>

namespace weir {

// The kernels that Tune found to be faster than the automatic rule's, by problem, on one kind of
// machine and one number of threads. It does not change, and copies share their contents.
class Tuning {
 public:
  // Leaves every choice to the automatic rule.
  Tuning() = default;

  static Tuning Load(const std::filesystem::path& path);
  void Save(const std::filesystem::path& path) const;

  // What differs from when it was measured, for an executor with this `threads` option; empty if
  // nothing does. An executor ignores a tuning that is stale.
  std::string WhyStale(int threads = 0) const;

 private:
  friend struct TuningTable;
  std::shared_ptr<const struct TuningTable> table_;
};

}  // namespace weir
