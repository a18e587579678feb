// The backward op of `attention`. It computes the weights again, so that nothing need keep them.

#include <array>

#include "framework/problem.h"
#include "operators/defs/defs.h"
#include "operators/defs/gradients.h"
#include "operators/defs/matrix.h"
#include "operators/defs/rule_parts.h"

namespace weir {
namespace {

Term SumTo(const Term& term, const Term& like) { return term.Call("sum_to", {like.Call("shape")}); }

// The gradients of q, k and v, then that of the masked scores. `operands` are those of `attention`.
std::array<Term, 4> WriteGradients(const OpView& view, Emitter& e, const Term& given_dy,
                                   std::span<const std::string> operands) {
  const auto swapped = [&](const std::string& name) {
    return given_dy.Named(SwapHeads(view, name, e));
  };
  const Term dy = swapped(given_dy);
  const Term q = swapped(operands[0]);
  const Term k = swapped(operands[1]);
  const Term v = swapped(operands[2]);
  const double scale = view.number("scale");
  const Term product = MatrixProduct(q, k, false, true);
  Term scores = product * scale;
  if (operands.size() > 3 && !operands[3].empty()) scores = scores + dy.Named(operands[3]);
  Term weights = scores.Call("softmax");
  if (view.flag("zero_nan_weights")) weights = weights.Where(weights > 0);

  const Term by_weights = MatrixProduct(dy, v, false, true);
  const Term mean = (weights * by_weights).Call("reduce_sum", {e.Ints({-1})});
  const Term by_scores = weights * (by_weights - mean);
  const Term by_product = SumTo(by_scores * scale, product);
  return {swapped(SumTo(MatrixProduct(by_product, k, false, false), q)),
          swapped(SumTo(MatrixProduct(by_product, q, true, false), k)),
          swapped(SumTo(MatrixProduct(weights, dy, true, false), v)), by_scores};
}

void InferAttentionGrad(InferContext& c) {
  RequireGradientOf(c, AttentionDims(c, 1), "the sizes of dy and of the result");
  for (size_t i = 0; i < 3; ++i) c.SetOutput(c.CommonFloatDType(), c.dims(i + 1), i);
}

int64_t AttentionGradFlops(const Problem& p) {
  const Shape& dy = p.shape(0);
  const Shape& k = p.shape(2);
  return 2 * AttentionScores(p, k, dy) * (3 * k[k.rank() - 1] + 2 * dy[dy.rank() - 1]);
}

std::string DecomposeAttentionGrad(const Problem& p, Emitter& e) {
  const std::span<const std::string> inputs = p.op().inputs;
  const std::array<Term, 4> gradients =
      WriteGradients(p, e, Term(e, inputs[0], p.dtype()), inputs.subspan(1));
  e.SetOtherOutput(1, gradients[1]);
  e.SetOtherOutput(2, gradients[2]);
  return gradients[0];
}

}  // namespace

void AttentionGradient(GradContext& g) {
  const Term dy = g.output_grad();
  const std::vector<std::string> inputs = {dy, g.input(0), g.input(1), g.input(2), g.input(3)};
  if (g.wants(3)) {
    const std::array<Term, 4> terms =
        WriteGradients(g, g.emitter(), dy, std::span(inputs).subspan(1));
    for (size_t i = 0; i < 3; ++i) g.Accumulate(i, terms[i]);
    g.AccumulateSummed(3, terms[3]);
    return;
  }
  const std::vector<std::string> gradients =
      g.emitter().CallForMany(3, "attention_grad", inputs, g.op().attributes);
  for (size_t i = 0; i < 3; ++i) g.Accumulate(i, gradients[i]);
}

void AddAttentionGradOp(OpRegistry& ops) {
  ops.Add({.name = "attention_grad",
           .inputs = {{"dy"}, {"q"}, {"k"}, {"v"}, {.name = "mask", .optional = true}},
           .outputs = 3,
           .attributes = {{"scale", 1.0, true},
                          {"zero_nan_weights", false},
                          {"interleaved_heads", false}},
           .infer = InferAttentionGrad,
           .flops = AttentionGradFlops,
           .decompose = DecomposeAttentionGrad});
}

}  // namespace weir
