#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "executor/profiler/report_json.h"
#include "executor/profiler/timing_tables.h"
#include "weir/profile.h"

namespace weir {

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
