#pragma once

#include <cstdint>
#include <optional>

#include "framework/problem.h"
#include "operators/common/epilogue.h"

namespace weir {

// A `matmul` or `linear` as a batch of products of [m, k] and [k, n] matrices. Where b is a single
// matrix and a is not transposed, a's batch axes are counted into m.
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

MatmulSizes MatmulSizesOf(const Problem& problem);

// None for `matmul`. For `linear`, nothing unless its bias is a row and its residual is whole.
std::optional<Epilogue> MatmulEpilogueOf(const Problem& problem);

}  // namespace weir
