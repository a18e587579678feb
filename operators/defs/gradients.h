#pragma once

#include "framework/ir/grad_context.h"
#include "operators/common/elementwise_functions.h"

// The gradient rules that are too long to stand in their op's definition.
namespace weir {

// The gradient of the input of y = f(x). It reads y in place of x where it can, so that f may still
// be fused into the op before it.
Term UnaryGradient(const FunctionCall& f, const Term& x, const Term& y, const Term& dy);
void ElementwiseGradient(GradContext& g);

void MatmulGradient(GradContext& g);
void LinearGradient(GradContext& g);
void AttentionGradient(GradContext& g);

void RowNormGradient(GradContext& g, bool centered);
void SoftmaxGradient(GradContext& g);
void LogSoftmaxGradient(GradContext& g);

void ReduceGradient(GradContext& g);

// For any op whose output holds only elements of its first input.
void MovedElementsGradient(GradContext& g);
void TransposeGradient(GradContext& g);
void ConcatGradient(GradContext& g);
void SplitGradient(GradContext& g);
void SliceGradient(GradContext& g);
void PadGradient(GradContext& g);
void GatherGradient(GradContext& g);
void ScatterNdGradient(GradContext& g);

}  // namespace weir
