#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <vector>

namespace weir::cli {

class Stopwatch {
 public:
  double ms() const {
    return std::chrono::duration<double, std::milli>(Clock::now() - start_).count();
  }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

// How often to repeat something when the user has not said: until the time is spent, within bounds.
struct Budget {
  int least;
  int most;
  double ms;
};

inline constexpr Budget kMeasuringBudget{.least = 3, .most = 1000, .ms = 2000};

// Calls `action` `count` times, or as the budget allows, and returns the sorted times in ms.
std::vector<double> TimeCalls(std::optional<int> count, const Budget& budget,
                              const std::function<void()>& action);

// Interpolates between the two nearest times, as NumPy does. There must be at least one.
double Percentile(const std::vector<double>& sorted, double percent);

}  // namespace weir::cli
