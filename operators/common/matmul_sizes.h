#pragma once

#include <cstdint>

#include "weir/shape.h"

namespace weir {

// A batch of products of [m, k] and [k, n] matrices, either of which may be stored transposed.
struct MatmulSizes {
  int64_t m = 1;
  int64_t n = 1;
  int64_t k = 1;
  bool transpose_a = false;
  bool transpose_b = false;
  // The three have equal rank, and the operands' broadcast to the output's.
  Shape a_batch;
  Shape b_batch;
  Shape batch;
};

}  // namespace weir
