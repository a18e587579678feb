#include "operators/defs/normalization.h"

#include <numeric>

#include "framework/ir/emitter.h"
#include "framework/ir/infer.h"
#include "operators/defs/defs.h"
#include "operators/defs/gradients.h"
#include "operators/defs/rule_parts.h"

namespace weir {
namespace {

std::string DecomposeRowNorm(const Problem& p, Emitter& e, bool centered) {
  const std::vector<std::string>& in = p.op().inputs;
  const size_t rank = p.shape(0).rank();
  const size_t first = NormalizeAxis(p.integer("axis"), rank);
  std::vector<int64_t> axes(rank - first);
  std::iota(axes.begin(), axes.end(), static_cast<int64_t>(first));
  const auto mean = [&](const std::string& x) { return e.Call("reduce_mean", {x, e.Ints(axes)}); };

  const std::string x = centered ? e.Call("sub", {in[0], mean(in[0])}) : in[0];
  const std::string variance = mean(e.Call("mul", {x, x}));
  const std::string shifted = e.Call("add", {variance, e.Scalar(p.dtype(), p.number("epsilon"))});
  std::string y = e.Call("div", {x, e.Call("sqrt", {shifted})});
  if (p.has_input(1)) y = e.Call("mul", {y, in[1]});
  return p.has_input(2) ? e.Call("add", {y, in[2]}) : y;
}

// Normalises over the axes from `axis` on: by their deviation if `centered`, else by their root
// mean square.
OpDef RowNormOp(std::string name, bool centered) {
  std::vector<InputDef> inputs = {{"x"}, {.name = "scale", .optional = true, .weight = true}};
  if (centered) inputs.push_back({.name = "bias", .optional = true, .weight = true});
  return {
      .name = std::move(name),
      .inputs = inputs,
      .attributes = {{"axis", -1}, {"epsilon", 1e-5}},
      .infer =
          [](InferContext& c) {
            NormalizeAxis(c.integer("axis"), c.rank(0));
            Dims dims = c.dims(0);
            for (size_t i = 1; i < c.input_count(); ++i) {
              if (c.has_input(i)) dims = Broadcast(dims, c.dims(i));
            }
            c.SetOutput(c.CommonFloatDType(), dims);
          },
      .flops = PerElement(centered ? 7 : 4),
      .decompose = [centered](const Problem& p,
                              Emitter& e) { return DecomposeRowNorm(p, e, centered); },
      .gradient = [centered](GradContext& g) { RowNormGradient(g, centered); },
  };
}

OpDef SoftmaxOp() {
  return {
      .name = "softmax",
      .inputs = {{"x"}},
      .attributes = {{"axis", -1}},
      .infer =
          [](InferContext& c) {
            NormalizeAxis(c.integer("axis"), c.rank(0));
            c.SetOutput(c.CommonFloatDType(), c.dims(0));
          },
      .flops = PerElement(5),
      .gradient = SoftmaxGradient,
  };
}

OpDef LogSoftmaxOp() {
  OpDef def = SoftmaxOp();
  def.name = "log_softmax";
  def.gradient = LogSoftmaxGradient;
  return def;
}

}  // namespace

AxisSplit SplitAtAxis(const Problem& problem) {
  const Shape& x = problem.shape(0);
  const size_t axis = NormalizeAxis(problem.integer("axis"), x.rank());
  return {SizeOfAxes(x, 0, axis), x[axis], SizeOfAxes(x, axis + 1)};
}

bool HasRowWeights(const Problem& problem) {
  const Shape& x = problem.shape(0);
  const size_t row_rank = x.rank() - NormalizeAxis(problem.integer("axis"), x.rank());
  const AxisSplit split = SplitAtAxis(problem);
  for (size_t i = 1; i < problem.inputs.size(); ++i) {
    if (!problem.has_input(i)) continue;
    const Shape& weights = problem.shape(i);
    const size_t leading = weights.rank() - std::min(weights.rank(), row_rank);
    if (SizeOfAxes(weights, 0, leading) != 1) return false;
    if (problem.inputs[i].size() != split.size * split.inner) return false;
  }
  return problem.output().shape == x;
}

void AddNormalizationOps(OpRegistry& ops) {
  AddBatchNormOps(ops);
  ops.Add(RowNormOp("layer_norm", true));
  ops.Add(RowNormOp("rms_norm", false));
  AddRowNormGradOps(ops);
  ops.Add(SoftmaxOp());
  ops.Add(LogSoftmaxOp());
}

}  // namespace weir
