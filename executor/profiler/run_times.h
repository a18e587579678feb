#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <optional>
#include <vector>

#include "framework/ir/marker.h"
#include "weir/profile.h"

namespace weir {

inline int64_t NowNs() {
  const auto now = std::chrono::steady_clock::now().time_since_epoch();
  return std::chrono::duration_cast<std::chrono::nanoseconds>(now).count();
}

// The events that a run, and a whole profile, keep for the trace. Timings count all of them.
inline constexpr size_t kMaxTraceEvents = 500'000;

// Nanoseconds by phase; nothing for a phase that never began.
using PhaseTotals = std::array<std::optional<int64_t>, kPhaseNames.size()>;

// What a run does outside its steps, as far as it is timed.
struct Overheads {
  int64_t copying_ns = 0;
  int64_t binding_ns = 0;
  int64_t recording_ns = 0;
};

// A step's row in the profile, and the work of one call. Steps of several shapes share a row.
struct ProfiledStep {
  int row = 0;
  double flops = 0;
  double bytes = 0;
};

// The times of one run, which only its own thread touches.
class RunTimes {
 public:
  void Start();
  // `nested_ns` is the part that has been counted already.
  void Add(const ProfiledStep& step, int64_t start_ns, int64_t end_ns, int64_t nested_ns = 0);
  void AddOverhead(int64_t Overheads::* kind, int64_t ns) {
    overheads_.*kind += ns;
    counted_ns_ += ns;
  }
  void Mark(Marker marker, int64_t now_ns);

  int64_t start_ns() const { return start_ns_; }
  // The time in all rows and overheads so far.
  int64_t counted_ns() const { return counted_ns_; }
  const Overheads& overheads() const { return overheads_; }

  // What it costs to read the clock and Add a step, as measured once in the process.
  static double NsPerStep();

 private:
  friend class Profiler;
  struct Total {
    int64_t ns = 0;
    int64_t calls = 0;
    double flops = 0;
    double bytes = 0;
    std::optional<Phase> phase;
  };

  struct OpenPhase {
    Phase phase;
    int64_t start_ns;
    // The time to record memory belongs to no phase.
    int64_t recording_ns_before;
  };

  // Ends the phase if it has begun.
  void End(Phase phase, int64_t now_ns);

  int64_t start_ns_ = 0;
  // The phases that have begun and not ended. The last is the current one.
  std::vector<OpenPhase> open_phases_;
  bool phase_has_steps_ = false;
  PhaseTotals phase_ns_{};
  std::vector<TraceEvent> phase_events_;
  int64_t counted_ns_ = 0;
  Overheads overheads_;
  std::vector<Total> totals_;
  std::vector<int> rows_in_order_;
  std::vector<TraceEvent> events_;
  int64_t dropped_events_ = 0;
};

}  // namespace weir
