#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "executor/profiler/report_json.h"
#include "weir/profile.h"

namespace weir {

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

inline double BillionsPerSecond(double work, double ms) { return ms > 0 ? work / ms / 1e6 : 0; }

inline std::string_view NameOf(MemoryCategory category) {
  return kMemoryCategoryNames.at(static_cast<size_t>(category));
}

// The keys that the reports of a plan and of a profile share.
JsonObject StepJson(const StepInfo& step);
std::vector<JsonObject> StepsJson(const std::vector<StepInfo>& steps);

// What Profile::Json() prints, for callers who add keys.
JsonObject ProfileJson(const Profile& profile);

}  // namespace weir
