#pragma once

#include <cstdint>
#include <vector>

#include "framework/problem.h"

namespace weir {

// The elements of the output of `shape`, `size` or `dimensions`.
std::vector<int64_t> SizesOf(const Problem& problem);

}  // namespace weir
