#include <algorithm>

#include "framework/storage.h"
#include "operators/defs/elementwise.h"
#include "operators/defs/epilogue.h"
#include "operators/defs/movement.h"
#include "operators/fusions/fusions.h"

namespace weir {
namespace {

using pattern::Any;
using pattern::Call;
using pattern::Constant;
using pattern::Either;
using pattern::Weight;

constexpr size_t kBias = Epilogue::kBiasInput;
constexpr size_t kResidual = Epilogue::kResidualInput;

Pattern Conv(const Pattern& weights) { return Call("conv", {Any("x"), weights}).As("product"); }
Pattern Linear() { return Call("linear", {Any("x"), Weight("weights")}).As("product"); }
Pattern AnyProduct() { return Either({Call("conv", {}), Call("linear", {})}).As("product"); }

// Of a weight; a scalar's if it is not known.
Shape ShapeOf(const Match& m, std::string_view label) {
  return m.facts(label).type.shape().value_or(Shape{});
}

bool HasActivation(const Match& m) { return !m.op("product").text("activation").empty(); }

// Whether the op ends with its bias, so that more can be folded into that or into its weights.
bool EndsWithBias(const Match& m) {
  return !HasActivation(m) && !m.op("product").has_input(kResidual);
}

std::string BiasOf(const Match& m) {
  return m.op("product").has_input(kBias) ? m.op("product").op().inputs[kBias] : "";
}

Rewrite MatmulAsLinear() {
  return {
      .name = "linear",
      .match = Call("matmul", {Any("x"), Weight("weights")}).As("product"),
      .require =
          [](const Match& m) {
            return RankOf(m, "weights") == 2 && IsFloat(m.facts("weights").type.dtype) &&
                   !m.op("product").flag("transpose_a");
          },
      .replace =
          [](const Match& m, Emitter& e) {
            return e.Call("linear", {m["x"], m["weights"]},
                          {{"transpose_b", m.op("product").flag("transpose_b")}});
          },
  };
}

// The matrix of which the weights are the folded transpose; absent if there is none.
Tensor UntransposedWeights(const Match& m) {
  const Tensor& weights = m.facts("weights").constant;
  const auto origin = Storage::OriginOf(weights);
  if (origin == nullptr || origin->op.type != "transpose") return {};
  const Tensor& matrix = origin->inputs[0];
  // A view of another shape has the same origin.
  const bool swaps = matrix.shape().rank() == 2 &&
                     PermutationOf(m.graph().ops->View(origin->op), 2)[0] == 1 &&
                     weights.shape() == Shape{matrix.shape()[1], matrix.shape()[0]};
  return swaps ? matrix : Tensor();
}

// Folding has turned transpose(w) into a constant, which would be made whole before it is packed.
// w itself is read piece by piece, and may be in use elsewhere, as a tied embedding is.
Rewrite ReadWeightsUntransposed() {
  return {
      .name = "untransposed_weights",
      .match = Call("linear", {Any("x"), Constant("weights")}).As("product"),
      .require = [](const Match& m) { return UntransposedWeights(m).defined(); },
      .replace =
          [](const Match& m, Emitter& e) {
            return EmitLike(m, "product", e,
                            InputsWith(m, "product", 1, e.Constant(UntransposedWeights(m))),
                            {{"transpose_b", !m.op("product").flag("transpose_b")}});
          },
  };
}

Rewrite FuseLinearBias() {
  return {
      .name = "linear_bias",
      .match = Call("add", {Linear(), Weight("bias")}),
      .anchor = "product",
      .require =
          [](const Match& m) {
            const Shape weights = ShapeOf(m, "weights");
            return EndsWithBias(m) && BiasOf(m).empty() && weights.rank() == 2 &&
                   ShapeOf(m, "bias") ==
                       Shape{weights[m.op("product").flag("transpose_b") ? 0 : 1]};
          },
      .replace =
          [](const Match& m, Emitter& e) {
            return EmitLike(m, "product", e, InputsWith(m, "product", kBias, m["bias"]));
          },
  };
}

// Whether a constant that is broadcast against a convolution's output has one value per filter.
bool IsPerFilter(const Match& m, std::string_view label) {
  const Shape weights = ShapeOf(m, "weights");
  const Shape shape = ShapeOf(m, label);
  if (weights.rank() < 3 || shape.rank() > weights.rank() || shape.rank() + 1 < weights.rank())
    return false;
  return shape[shape.rank() + 1 - weights.rank()] == weights[0] &&
         shape.element_count() == weights[0];
}

// Folding rounds the weights, which in half precision would show.
bool CanFoldIntoConv(const Match& m) {
  const std::string bias = BiasOf(m);
  return EndsWithBias(m) && SizeOf(m.facts("weights").type.dtype) >= sizeof(float) &&
         RankOf(m, "weights") >= 3 && (bias.empty() || m.graph().FactsOf(bias).constant.defined());
}

Rewrite FuseConvBias() {
  return {
      .name = "conv_bias",
      .match = Call("add", {Conv(Weight("weights")), Weight("bias")}),
      .anchor = "product",
      .require = [](const Match& m) { return CanFoldIntoConv(m) && IsPerFilter(m, "bias"); },
      .replace =
          [](const Match& m, Emitter& e) {
            std::string bias = e.Call("reshape", {m["bias"], e.Ints({-1})});
            if (!BiasOf(m).empty()) bias = e.Call("add", {bias, BiasOf(m)});
            return EmitLike(m, "product", e, {m["x"], m["weights"], bias});
          },
  };
}

// The new weights and bias are written as ops on constants, which folding then computes. The
// originals stay as they are for any other op that shares them.
std::string EmitFoldedBatchNorm(const Match& m, Emitter& e) {
  const std::string epsilon =
      e.Scalar(m.facts("weights").type.dtype, m.op("norm").number("epsilon"));
  const std::string factor =
      e.Call("div", {m["scale"], e.Call("sqrt", {e.Call("add", {m["variance"], epsilon})})});
  std::vector<int64_t> per_filter(RankOf(m, "weights"), 1);
  per_filter[0] = -1;
  const std::string weights =
      e.Call("mul", {m["weights"], e.Call("reshape", {factor, e.Ints(per_filter)})});
  const std::string centered =
      BiasOf(m).empty() ? e.Call("neg", {m["mean"]}) : e.Call("sub", {BiasOf(m), m["mean"]});
  const std::string bias = e.Call("add", {e.Call("mul", {centered, factor}), m["bias"]});
  return EmitLike(m, "product", e, {m["x"], weights, bias});
}

Rewrite FuseConvBatchNorm() {
  return {
      .name = "conv_batch_norm",
      .match = Call("batch_norm", {Conv(Constant("weights")), Constant("scale"), Constant("bias"),
                                   Constant("mean"), Constant("variance")})
                   .As("norm"),
      .anchor = "product",
      .require = [](const Match& m) { return CanFoldIntoConv(m) && RankOf(m, "norm") >= 0; },
      .needs = "f32 or f64 weights, and nothing but a bias between the two ops",
      .replace = EmitFoldedBatchNorm,
  };
}

// Named dimensions may still turn out to broadcast. A kernel then declines, and the op decomposes.
bool MayHaveOneShape(const Match& m) {
  const std::optional<Dims>& a = m.facts("product").type.dims;
  const std::optional<Dims>& b = m.facts("residual").type.dims;
  const auto may_agree = [](const Dim& x, const Dim& y) {
    return x == y || (x.is_named() && y != 1) || (y.is_named() && x != 1);
  };
  return a && b && std::ranges::equal(*a, *b, may_agree);
}

Rewrite FuseResidual() {
  return {
      .name = "residual",
      .match = Either({Call("add", {AnyProduct(), Any("residual")}),
                       Call("sum", {AnyProduct(), Any("residual")})}),
      .anchor = "product",
      .require =
          [](const Match& m) {
            return m.root().op.inputs.size() == 2 && EndsWithBias(m) && MayHaveOneShape(m);
          },
      .replace =
          [](const Match& m, Emitter& e) {
            return EmitLike(m, "product", e, InputsWith(m, "product", kResidual, m["residual"]));
          },
  };
}

Rewrite FuseActivation() {
  std::vector<Pattern> activations;
  for (const FunctionInfo& info : kFunctions) {
    if (IsActivation(info.function))
      activations.push_back(Call(std::string(info.name), {AnyProduct()}));
  }
  return {
      .name = "activation",
      .match = Either(activations).As("activation"),
      .anchor = "product",
      .require =
          [](const Match& m) {
            return !HasActivation(m) &&
                   IsFloat(m.graph().FactsOf(m.op("product").op().inputs[1]).type.dtype);
          },
      .replace =
          [](const Match& m, Emitter& e) {
            return EmitLike(m, "product", e, m.op("product").op().inputs,
                            ActivationAttributes(m.op("activation")));
          },
  };
}

}  // namespace

void AddEpilogueFusions(Fusions& fusions) {
  fusions.rewrites.insert(fusions.rewrites.end(),
                          {MatmulAsLinear(), ReadWeightsUntransposed(), FuseLinearBias(),
                           FuseConvBias(), FuseConvBatchNorm(), FuseResidual(), FuseActivation()});
}

}  // namespace weir
