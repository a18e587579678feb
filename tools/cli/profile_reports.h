#pragma once

#include <string>
#include <string_view>

#include "executor/profiler/report_json.h"
#include "tools/cli/commands.h"

namespace weir::cli {

// Writes the trace, the page and the JSON as the options ask, and prints `preface`, the tables and
// the findings. `about` says what was run. `count_option` is the one that makes a trace shorter.
void PublishProfile(const Options& options, Profile profile, const JsonObject& about,
                    std::string_view count_option, const std::string& preface = "");

}  // namespace weir::cli
