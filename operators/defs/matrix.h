#pragma once

#include <cstdint>
#include <optional>

#include "framework/ir/infer.h"
#include "framework/problem.h"
#include "operators/common/epilogue.h"
#include "operators/common/matmul_sizes.h"

namespace weir {

// Goes between attention's [batch, heads, length, size] and the [batch, length, heads, size] that
// it takes and gives with `interleaved_heads`.
inline std::vector<int64_t> HeadPermutation() { return {0, 2, 1, 3}; }
// That transpose of the variable if the op has `interleaved_heads`, else the variable itself.
std::string SwapHeads(const OpView& attention, const std::string& variable, Emitter& emitter);
// The number of scores, for a result of the shape `y`.
int64_t AttentionScores(const OpView& attention, const Shape& k, const Shape& y);

// The result of `attention` on the inputs from `first` on.
Dims AttentionDims(const InferContext& context, size_t first);

// For `matmul` or `linear`. Where b is a single matrix and a is not transposed, a's batch axes are
// counted into m.
MatmulSizes MatmulSizesOf(const Problem& problem);

// None for `matmul`. For `linear`, nothing unless its bias is a row and its residual is whole.
std::optional<Epilogue> MatmulEpilogueOf(const Problem& problem);

}  // namespace weir
