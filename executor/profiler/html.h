#pragma once

#include <string>

#include "executor/profiler/report_json.h"
#include "weir/profile.h"

namespace weir {

// What Profile::Html() gives, for callers who know `model`, `place`, `opt_level` or `inputs`.
std::string HtmlPage(const Profile& profile, const JsonObject& about);

}  // namespace weir
