#pragma once

#include <algorithm>
#include <chrono>

namespace weir {

// Tells when to stop using threads for a while, because other processes have the cores.
//
// A team ends only when its last thread does. If that one must wait for a core, a job of
// microseconds takes a whole time slice, and a run can be fifty times slower than on one thread.
class ContentionGuard {
 public:
  using Clock = std::chrono::steady_clock;

  bool AllowsThreads(Clock::time_point now) const { return now >= alone_until_; }

  // Notes a job that took a team `taken`, and would have taken one thread `alone`.
  void Record(Clock::time_point now, Clock::duration taken, Clock::duration alone) {
    // What threads have saved pays for a rare stall, but not for ever.
    savings_ = std::min(savings_ + alone - taken, kMostSavings);
    if (savings_ >= Clock::duration::zero()) return;
    // Long enough that trying again costs a small share of the time.
    alone_until_ = now + std::min(-savings_ * 16, kLongestPause);
    savings_ = {};
  }

 private:
  static constexpr Clock::duration kMostSavings = std::chrono::milliseconds(20);
  static constexpr Clock::duration kLongestPause = std::chrono::milliseconds(200);

  Clock::duration savings_ = kMostSavings;
  Clock::time_point alone_until_;
};

}  // namespace weir
