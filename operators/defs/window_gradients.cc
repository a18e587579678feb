// The backward ops of convolution and pooling, and the rules that write them. Each takes the
// forward op's attributes, and the gradient of its output as the first input.

#include <numeric>

#include "framework/ir/grad_context.h"
#include "operators/defs/defs.h"
#include "operators/defs/epilogue.h"
#include "operators/defs/rule_parts.h"
#include "operators/defs/window.h"

namespace weir {
namespace {

// The gradient of the last input, of which only the shape is read.
OpDef ConvGradOp(std::string name, std::string factor, std::string target) {
  const size_t x = target == "x" ? 2 : 1;
  const size_t weights = 3 - x;
  return {
      .name = std::move(name),
      .inputs = {{"dy"}, {std::move(factor)}, {.name = std::move(target), .shape_only = true}},
      .attributes = ConvAttributes(),
      .infer =
          [=](InferContext& c) {
            RequireGradientOf(c, InferConvProduct(c, x, weights));
            c.SetOutput(c.CommonFloatDType(), c.dims(2));
          },
      .flops =
          [=](const Problem& p) {
            return 2 * p.inputs[0].size() * SizeOfAxes(p.shape(weights), 1);
          },
  };
}

OpDef PoolGradOp(const OpDef& pool) {
  return {
      .name = pool.name + "_grad",
      .inputs = {{"dy"}, {.name = "x", .shape_only = pool.name != "max_pool"}},
      .attributes = pool.attributes,
      .infer =
          [](InferContext& c) {
            RequireGradientOf(c, InferPooled(c, 1));
            c.SetOutput(c.CommonFloatDType(), c.dims(1));
          },
      .flops = PoolFlops,
  };
}

}  // namespace

void ConvGradient(GradContext& c) {
  const Term dy = EpilogueGradient(c);
  Attributes attributes = c.op().attributes;
  std::erase_if(attributes,
                [](const auto& entry) { return entry.first.starts_with("activation"); });
  // The weights come first, so that x's memory is free by the time that its gradient needs some.
  if (c.wants(1))
    c.Accumulate(1, dy.Call("conv_grad_weights", {c.input(0), c.input(1)}, attributes));
  if (c.wants(Epilogue::kBiasInput)) {
    std::vector<int64_t> axes(c.rank(1) - 1);
    std::iota(axes.begin() + 1, axes.end(), 2);
    c.Accumulate(Epilogue::kBiasInput,
                 dy.Call("reduce_sum", {c.Ints(axes)}, {{"keepdims", false}}));
  }
  if (c.wants(0)) c.Accumulate(0, dy.Call("conv_grad_input", {c.input(1), c.input(0)}, attributes));
}

void PoolGradient(GradContext& c) {
  c.Accumulate(0, c.output_grad().Call(c.op().type + "_grad", {c.input(0)}, c.op().attributes));
}

void AddWindowGradientOps(OpRegistry& ops) {
  ops.Add(ConvGradOp("conv_grad_input", "weights", "x"));
  ops.Add(ConvGradOp("conv_grad_weights", "x", "weights"));
  for (const char* pool : {"max_pool", "average_pool", "global_average_pool"}) {
    ops.Add(PoolGradOp(ops.Get(pool)));
  }
}

}  // namespace weir
