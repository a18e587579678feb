#pragma once

#include <string>
#include <vector>

#include "tools/cli/job.h"

namespace weir::cli {

// The plan in Graphviz's language: the feeds, steps and fetches, with a box around each sub-block.
std::string PlanAsDot(const Job& job, const std::vector<StepInfo>& steps);

}  // namespace weir::cli
