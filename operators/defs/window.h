#pragma once

#include <optional>
#include <vector>

#include "framework/ir/infer.h"
#include "framework/problem.h"
#include "operators/common/epilogue.h"
#include "operators/common/window.h"

namespace weir {

// For `conv`, `conv_grad_input` and `conv_grad_weights`.
ConvGeometry ConvGeometryOf(const Problem& problem);
// Nothing unless the residual, if there is one, has the convolution's own shape.
std::optional<Epilogue> ConvEpilogueOf(const Problem& problem);

// For `max_pool`, `average_pool`, `global_average_pool` and their backward ops.
PoolGeometry PoolGeometryOf(const Problem& problem);

// What the forward ops share with the backward ops.

// A list of `count` numbers, all `least` if the attribute is empty.
std::vector<int64_t> WindowNumbers(const OpView& view, const char* name, size_t count,
                                   int64_t least);
std::vector<AttributeDef> ConvAttributes();
// Each checks the inputs at these places, and gives the forward op's shape.
Dims InferConvProduct(const InferContext& context, size_t x, size_t weights);
Dims InferPooled(const InferContext& context, size_t x);
int64_t PoolFlops(const Problem& problem);

void ConvGradient(GradContext& context);
void PoolGradient(GradContext& context);
void AddWindowGradientOps(OpRegistry& ops);
void AddConvTransposeOp(OpRegistry& ops);

}  // namespace weir
