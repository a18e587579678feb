#pragma once

#include <cstdint>
#include <optional>

#include "framework/ir/infer.h"
#include "framework/problem.h"
#include "operators/common/epilogue.h"
#include "operators/common/matmul_sizes.h"

namespace weir {

// The result of `attention` on the inputs from `first` on.
Dims AttentionDims(const InferContext& context, size_t first);

// For `matmul` or `linear`. Where b is a single matrix and a is not transposed, a's batch axes are
// counted into m.
MatmulSizes MatmulSizesOf(const Problem& problem);

// None for `matmul`. For `linear`, nothing unless its bias is a row and its residual is whole.
std::optional<Epilogue> MatmulEpilogueOf(const Problem& problem);

}  // namespace weir
