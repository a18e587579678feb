#include "executor/profiler/time_series.h"

#include <algorithm>
#include <cmath>

namespace weir {
namespace {

// A random number below `count`, by SplitMix64's mixing. Series of one length get the same.
size_t RandomPlace(int64_t count) {
  uint64_t bits = static_cast<uint64_t>(count) * 0x9e3779b97f4a7c15U;
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9U;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebU;
  const double uniform = static_cast<double>(bits >> 11) * 0x1p-53;
  return static_cast<size_t>(uniform * static_cast<double>(count));
}

}  // namespace

void TimeSeries::Add(size_t series, int64_t ns) {
  if (series >= sums_.size()) sums_.resize(series + 1);
  Sums& sums = sums_[series];
  sums.total_ns += ns;
  sums.min_ns = std::min(sums.min_ns, ns);
  sums.max_ns = std::max(sums.max_ns, ns);
  // Reservoir sampling.
  const size_t place = ++sums.count <= kSampleSize ? sums.count - 1 : RandomPlace(sums.count);
  if (place >= kSampleSize) return;
  if (place == samples_ns_.size()) samples_ns_.emplace_back();
  std::vector<float>& times = samples_ns_[place];
  if (series >= times.size()) times.resize(sums_.size());
  times[series] = static_cast<float>(ns);
}

TimeSeries::Percentiles TimeSeries::PercentilesOf(size_t series) const {
  const Sums& sums = sums_.at(series);
  std::vector<double> sorted(std::min(sums.count, kSampleSize));
  for (size_t place = 0; place < sorted.size(); ++place) sorted[place] = samples_ns_[place][series];
  std::ranges::sort(sorted);
  const auto at = [&](double fraction) {
    const double position = fraction * static_cast<double>(sorted.size() - 1);
    const double ns = std::lerp(sorted[static_cast<size_t>(position)],
                                sorted[static_cast<size_t>(std::ceil(position))],
                                position - std::floor(position));
    // A float may have rounded beyond them.
    return std::clamp(ns, static_cast<double>(sums.min_ns), static_cast<double>(sums.max_ns)) / 1e6;
  };
  return {at(0.5), at(0.9), at(0.99)};
}

}  // namespace weir
