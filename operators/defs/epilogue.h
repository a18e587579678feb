#pragma once

#include <optional>
#include <string>

#include "framework/ir/emitter.h"
#include "framework/ir/grad_context.h"
#include "framework/ir/infer.h"
#include "framework/problem.h"
#include "operators/common/epilogue.h"

// What `conv` and `linear` have in common after their product.
namespace weir {

// Adds the bias and residual inputs, and the attributes that name the activation.
OpDef WithEpilogue(OpDef def);

// Sets the output, which a residual may broadcast to a larger shape than the product's.
void InferEpilogue(InferContext& context, const Dims& product);

std::optional<FunctionCall> ActivationOf(const OpView& view);
// The attributes that make `conv` or `linear` apply the function of this elementwise op.
Attributes ActivationAttributes(const OpView& function);

// The epilogue as a kernel can apply it, or nothing if the residual is broadcast or broadcasts.
std::optional<Epilogue> EpilogueOf(const Problem& problem, const Shape& product);

// Writes the residual and the activation as ops of their own.
std::string EmitEpilogue(const Problem& problem, std::string biased_product, Emitter& emitter);

// Gives the residual its gradient, and returns that of the product with its bias.
Term EpilogueGradient(GradContext& context);

}  // namespace weir
