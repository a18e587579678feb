#pragma once

#include <vector>

#include "executor/profiler/report_json.h"
#include "weir/profile.h"

namespace weir {

// The keys that the reports of a plan and of a profile share.
JsonObject StepJson(const StepInfo& step);
std::vector<JsonObject> StepsJson(const std::vector<StepInfo>& steps);

// What Profile::Json() prints, for callers who add keys.
JsonObject ProfileJson(const Profile& profile);

}  // namespace weir
