#pragma once

#include <vector>

#include "executor/run_state.h"

namespace weir {

// The steps of every block, in order, for the feeds with which the state has begun.
std::vector<StepInfo> ExplainSteps(const Plan& plan, RunState& state);

}  // namespace weir
