#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <tuple>
#include <utility>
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

// The times of one run, which only its own thread touches.
class RunTimes {
 public:
  void Start();
  // `nested_ns` is the part that other rows have counted already.
  void Add(int row, int64_t start_ns, int64_t end_ns, int64_t nested_ns = 0);
  void Mark(Marker marker, int64_t now_ns);
  // The time in all rows so far.
  int64_t counted_ns() const { return counted_ns_; }

 private:
  friend class Profiler;
  struct Total {
    int64_t ns = 0;
    int64_t calls = 0;
    std::optional<Phase> phase;
  };

  // Ends the phase if it has begun.
  void End(Phase phase, int64_t now_ns);

  int64_t start_ns_ = 0;
  // The phases that have begun and not ended, with their starts. The last is the current one.
  std::vector<std::pair<Phase, int64_t>> open_phases_;
  bool phase_has_steps_ = false;
  PhaseTotals phase_ns_{};
  std::vector<TraceEvent> phase_events_;
  int64_t counted_ns_ = 0;
  std::vector<Total> totals_;
  std::vector<int> rows_in_order_;
  std::vector<TraceEvent> events_;
  int64_t dropped_events_ = 0;
};

// Sums up the runs of one Executor. Many threads may call it at once.
class Profiler {
 public:
  explicit Profiler(int warmup_runs) : warmup_left_(warmup_runs) {}

  // A step keeps its row from binding to binding while its kernel stays the same.
  int RowOf(uint64_t group, const StepInfo& step);
  void FinishRun(RunTimes& run);

  Profile Snapshot() const;
  void Reset();

 private:
  struct Row {
    StepInfo step;
    int64_t calls = 0;
    int64_t total_ns = 0;
    int64_t min_ns = 0;
    int64_t max_ns = 0;
    std::optional<Phase> phase;
  };
  void Clear();
  void AddPhases(Profile& profile, int64_t origin_ns) const;
  void AddEvents(const RunTimes& run, int64_t end_ns);

  mutable std::mutex mutex_;
  std::map<std::tuple<uint64_t, std::string, std::string>, int> row_by_step_;
  std::vector<Row> rows_;
  std::vector<int> rows_in_order_;
  std::map<std::thread::id, int> thread_numbers_;
  std::vector<TraceEvent> events_;
  int64_t dropped_events_ = 0;
  PhaseTotals phase_ns_{};
  std::vector<TraceEvent> phase_events_;
  int64_t runs_ = 0;
  int64_t run_ns_ = 0;
  int warmup_left_;
  bool holds_warmup_ = false;
};

}  // namespace weir
