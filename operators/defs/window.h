#pragma once

#include <optional>

#include "framework/problem.h"
#include "operators/common/epilogue.h"
#include "operators/common/window.h"

namespace weir {

ConvGeometry ConvGeometryOf(const Problem& problem);
// Nothing unless the residual, if there is one, has the convolution's own shape.
std::optional<Epilogue> ConvEpilogueOf(const Problem& problem);

// For `max_pool`, `average_pool` and `global_average_pool`.
PoolGeometry PoolGeometryOf(const Problem& problem);

}  // namespace weir
