// The backward ops of `layer_norm` and `rms_norm`. They compute each row's statistics again, which
// costs little while the row is in the cache.

#include <algorithm>
#include <numeric>

#include "framework/problem.h"
#include "operators/defs/defs.h"
#include "operators/defs/gradients.h"

namespace weir {
namespace {

void InferRowNormGrad(InferContext& c) {
  const Dims& x = c.dims(1);
  const Dims row(x.begin() + static_cast<ptrdiff_t>(NormalizeAxis(c.integer("axis"), x.size())),
                 x.end());
  const auto require_dims = [&](size_t input, const Dims& dims, std::string_view what) {
    c.RequireRank(input, dims.size(), dims.size());
    for (size_t i = 0; i < dims.size(); ++i) RequireEqual(c.dims(input)[i], dims[i], what);
  };
  require_dims(0, x, "the sizes of dy and x");
  if (c.has_input(2)) require_dims(2, row, "the sizes of the scale and a row");
  const DType dtype = c.CommonFloatDType();
  for (size_t i = 0; i < c.op().outputs.size(); ++i) c.SetOutput(dtype, i == 0 ? x : row, i);
}

std::string DecomposeRowNormGrad(const Problem& p, Emitter& e, bool centered) {
  std::vector<int64_t> axes(p.shape(0).rank());
  std::iota(axes.begin(), axes.end(), 0);
  const auto split =
      axes.begin() + static_cast<ptrdiff_t>(NormalizeAxis(p.integer("axis"), axes.size()));
  const auto mean = [&](const Term& term) {
    return term.Call("reduce_mean", {e.Ints({split, axes.end()})});
  };
  const auto over_rows = [&](const Term& term) {
    return term.Call("reduce_sum", {e.Ints({axes.begin(), split})},
                     {{"keepdims", false}, {"noop_with_empty_axes", true}});
  };
  const Term dy(e, p.op().inputs[0], p.dtype());
  Term x = dy.Named(p.op().inputs[1]);
  if (centered) x = x - mean(x);
  const Term inverse = (mean(x * x) + p.number("epsilon")).Call("sqrt").Call("reciprocal");
  const Term normalized = x * inverse;
  e.SetOtherOutput(1, over_rows(dy * normalized));
  if (centered) e.SetOtherOutput(2, over_rows(dy));

  const Term scaled = p.has_input(2) ? dy * dy.Named(p.op().inputs[2]) : dy;
  const Term across = scaled - normalized * mean(scaled * normalized);
  return (centered ? across - mean(scaled) : across) * inverse;
}

OpDef RowNormGradOp(std::string name, bool centered) {
  return {
      .name = std::move(name),
      .inputs = {{"dy"}, {"x"}, {.name = "scale", .optional = true}},
      .outputs = centered ? 3 : 2,
      .attributes = {{"axis", -1}, {"epsilon", 1e-5}},
      .infer = InferRowNormGrad,
      .flops = [centered](const Problem& p) { return (centered ? 16 : 11) * p.output().size(); },
      .decompose = [centered](const Problem& p,
                              Emitter& e) { return DecomposeRowNormGrad(p, e, centered); },
  };
}

// Whether the scale and the bias, where given, are sure to have the shape of a row.
bool WeightsAreRows(const GradContext& g) {
  const std::optional<Dims>& x = g.input_facts(0).type.dims;
  if (!x) return false;
  const Dims row(x->begin() + static_cast<ptrdiff_t>(NormalizeAxis(g.integer("axis"), x->size())),
                 x->end());
  for (size_t i = 1; i < g.input_count(); ++i) {
    if (g.has_input(i) && g.input_facts(i).type.dims != row) return false;
  }
  return std::ranges::none_of(row, &Dim::is_unknown);
}

}  // namespace

void RowNormGradient(GradContext& g, bool centered) {
  const Attributes attributes = {{"axis", g.integer("axis")}, {"epsilon", g.number("epsilon")}};
  const Term x = g.input(0);
  const Term dy = g.output_grad();
  const auto backward = [&](const std::string& gradient, const std::string& scale) {
    return g.emitter().CallForMany(centered ? 3 : 2, g.op().type + "_grad", {gradient, x, scale},
                                   attributes);
  };
  if (WeightsAreRows(g)) {
    const std::vector<std::string> gradients = backward(dy, g.input(1));
    for (size_t i = 0; i < gradients.size(); ++i) g.Accumulate(i, gradients[i]);
    return;
  }
  g.AccumulateBroadcast(1, dy * x.Call(g.op().type, {}, attributes));
  g.AccumulateBroadcast(2, dy);
  const Term scaled = g.has_input(1) ? dy * g.input(1) : dy;
  g.Accumulate(0, backward(scaled.Call("sum_to", {g.ShapeOf(x)}), "")[0]);
}

void AddRowNormGradOps(OpRegistry& ops) {
  ops.Add(RowNormGradOp("layer_norm_grad", true));
  ops.Add(RowNormGradOp("rms_norm_grad", false));
}

}  // namespace weir
