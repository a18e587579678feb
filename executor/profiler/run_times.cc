#include "executor/profiler/run_times.h"

#include <algorithm>

namespace weir {

void RunTimes::Start() {
  for (const int row : rows_in_order_) totals_[row] = {};
  rows_in_order_.clear();
  events_.clear();
  dropped_events_ = 0;
  counted_ns_ = 0;
  overheads_ = {};
  open_phases_.clear();
  phase_ns_ = {};
  phase_events_.clear();
  start_ns_ = NowNs();
}

void RunTimes::Mark(Marker marker, int64_t now_ns) {
  // A phase that is marked in a sub-block as well would be counted twice.
  End(marker.phase, now_ns);
  End(Phase::kOptimize, now_ns);
  if (marker.begins) {
    open_phases_.push_back({marker.phase, now_ns, overheads_.recording_ns});
  } else if (marker.phase == Phase::kBackward && open_phases_.empty()) {
    open_phases_.push_back({Phase::kOptimize, now_ns, overheads_.recording_ns});
  }
  phase_has_steps_ = false;
}

void RunTimes::End(Phase phase, int64_t now_ns) {
  const auto open = std::ranges::find(open_phases_, phase, &OpenPhase::phase);
  if (open == open_phases_.end()) return;
  const int64_t start_ns = open->start_ns;
  const int64_t recording_ns = overheads_.recording_ns - open->recording_ns_before;
  open_phases_.erase(open);
  if (phase == Phase::kOptimize && !phase_has_steps_) return;
  std::optional<int64_t>& total = phase_ns_[static_cast<size_t>(phase)];
  total = total.value_or(0) + now_ns - start_ns - recording_ns;
  if (phase_events_.size() < kMaxTraceEvents) {
    phase_events_.push_back(
        {.op = static_cast<int>(phase), .start_ns = start_ns, .duration_ns = now_ns - start_ns});
  }
}

void RunTimes::Add(const ProfiledStep& step, int64_t start_ns, int64_t end_ns, int64_t nested_ns) {
  const int row = step.row;
  if (row >= std::ssize(totals_)) totals_.resize(row + 1);
  Total& total = totals_[row];
  if (total.calls++ == 0) rows_in_order_.push_back(row);
  if (!open_phases_.empty()) total.phase = open_phases_.back().phase;
  phase_has_steps_ = true;
  total.flops += step.flops;
  total.bytes += step.bytes;
  total.ns += end_ns - start_ns - nested_ns;
  counted_ns_ += end_ns - start_ns - nested_ns;
  if (events_.size() < kMaxTraceEvents) {
    events_.push_back({.op = row, .start_ns = start_ns, .duration_ns = end_ns - start_ns});
  } else {
    ++dropped_events_;
  }
}

double RunTimes::NsPerStep() {
  static const double ns = [] {
    constexpr int kSteps = 200;
    RunTimes trial;
    int64_t best_ns = INT64_MAX;
    for (int attempt = 0; attempt < 5; ++attempt) {
      trial.Start();
      for (int row = 0; row < kSteps; ++row) trial.Add({row}, 0, NowNs() - trial.start_ns_);
      best_ns = std::min(best_ns, NowNs() - trial.start_ns_);
    }
    return static_cast<double>(best_ns) / kSteps;
  }();
  return ns;
}

}  // namespace weir
