#pragma once

// The tables of the Operator Timing Report. Compiled projects get a copy, so this uses no fmt.
#include <string>
#include <string_view>
#include <vector>

#include "weir/profile.h"

namespace weir {

inline constexpr std::string_view kReportTitle = "Operator Timing Report\n\n";

// One step, or the sum of several.
struct TimeRow {
  std::string name;
  std::vector<std::string> cells;
  int64_t steps = 0;
  double avg_ms = 0;
  double min_ms = 0;
  double max_ms = 0;

  void Add(const OpTiming& op) {
    ++steps;
    avg_ms += op.avg_ms;
    min_ms += op.min_ms;
    max_ms += op.max_ms;
  }
};

// In order of first execution.
std::vector<TimeRow> RowsByType(const Profile& profile);

// "op_name_021_mm", for one of `count` steps.
std::string StepLabel(size_t position, size_t count, const std::string& name);

// Two significant digits of the shortest time, down to the clock's nanosecond.
int DecimalsFor(const Profile& profile);

// The title, and the times by step, by op type and by phase.
std::string TimingTables(const Profile& profile, ProfileOrder order);

}  // namespace weir
