#include "tools/cli/timing.h"

#include <algorithm>
#include <cmath>

namespace weir::cli {

std::vector<double> TimeCalls(std::optional<int> count, const Budget& budget,
                              const std::function<void()>& action) {
  const int least = count.value_or(budget.least);
  const int most = count.value_or(budget.most);
  std::vector<double> times;
  times.reserve(most);
  double spent_ms = 0;
  for (int call = 0; call < most && (call < least || spent_ms < budget.ms); ++call) {
    const Stopwatch watch;
    action();
    spent_ms += times.emplace_back(watch.ms());
  }
  std::ranges::sort(times);
  return times;
}

double Percentile(const std::vector<double>& sorted, double percent) {
  const double position = percent / 100 * static_cast<double>(sorted.size() - 1);
  const auto below = static_cast<size_t>(position);
  const size_t above = std::min(below + 1, sorted.size() - 1);
  return std::lerp(sorted[below], sorted[above], position - static_cast<double>(below));
}

}  // namespace weir::cli
