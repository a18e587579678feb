#pragma once

#include <cstdint>
#include <vector>

#include "framework/problem.h"

namespace weir {

// For each axis of the output of `transpose`, the input's axis.
std::vector<int64_t> PermutationOf(const OpView& view, size_t rank);

// What `slice` takes from one axis.
struct SliceRange {
  int64_t start = 0;
  int64_t step = 1;
  int64_t count = 0;
};

// One for each axis of the input.
std::vector<SliceRange> SliceRangesOf(const Problem& problem);

// What `pad` adds in front of each axis of the input, and then behind each. Negative amounts crop.
std::vector<int64_t> PadsOf(const Problem& problem);

}  // namespace weir
