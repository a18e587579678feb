#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace weir {

// Gives each output position along one axis as a weighted sum of input positions.
struct AxisTaps {
  size_t axis = 0;
  int64_t inputs = 0;
  // Output i has the taps from starts[i] up to starts[i + 1], which may be none.
  std::vector<int64_t> starts = {0};
  std::vector<int64_t> positions;
  std::vector<double> weights;

  int64_t outputs() const { return std::ssize(starts) - 1; }
};

}  // namespace weir
