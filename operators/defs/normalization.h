#pragma once

#include <cstdint>

#include "framework/problem.h"

namespace weir {

// A tensor as [outer, size, inner] around one axis.
struct AxisSplit {
  int64_t outer;
  int64_t size;
  int64_t inner;
};

// Splits the first input around the op's `axis`.
AxisSplit SplitAtAxis(const Problem& problem);

// Whether the scale and bias of `layer_norm` or `rms_norm`, where given, have one value for each
// element of a row. They may also broadcast, which only the decomposition handles.
bool HasRowWeights(const Problem& problem);

}  // namespace weir
