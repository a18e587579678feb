#pragma once

#include <cstddef>
#include <vector>

#include "weir/training.h"

namespace weir {

// Sums the gradients of persistables over all ranks, and returns the sums in the same order. Each
// bucket of about `bucket_bytes` sets off as soon as the backward pass has filled it, and the ops
// that wait for them are appended.
std::vector<Gradient> AppendAllReduce(Program& program, std::vector<Gradient> gradients,
                                      size_t bucket_bytes = size_t{4} << 20);

}  // namespace weir
