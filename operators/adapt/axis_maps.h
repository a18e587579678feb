#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "operators/adapt/model_facts.h"

namespace weir::adapt {

// The axes along which an op is a mere loop: cutting its inputs there, and joining the results of
// the pieces, gives the same as running it whole.
struct AxisMap {
  // For each input and each of its axes, the axis of the outputs that it runs along, if any.
  std::vector<std::vector<std::optional<size_t>>> inputs;
  // Whether an input of size 1 on such an axis serves every piece.
  bool broadcasts = true;
};

// The ranks of the op's operands must be known. Of an op that it does not know, no axis is listed.
AxisMap MapAxes(const Op& op, const ModelFacts& facts);

}  // namespace weir::adapt
