#pragma once

#include <vector>

#include "framework/problem.h"

namespace weir {

// For each axis of the input of a `reduce_*` op, whether it is reduced.
std::vector<bool> ReducedAxes(const Problem& problem);

}  // namespace weir
