#include <cmath>
#include <numbers>
#include <numeric>

#include "framework/tensor_values.h"
#include "operators/defs/matrix.h"
#include "operators/fusions/fusions.h"

namespace weir {
namespace {

using pattern::Any;
using pattern::Call;
using pattern::Constant;
using pattern::Either;
using pattern::Number;
using pattern::Scalar;

Rewrite Unary(const char* type, Pattern match) {
  return {.name = type, .match = std::move(match), .replace = [type](const Match& m, Emitter& e) {
            return e.Call(type, {m["x"]});
          }};
}

// 0.5 * x * (1 + curve), with the factors in any grouping.
Pattern HalfTimesXTimesOnePlus(const Pattern& curve) {
  const Pattern x = Any("x");
  const Pattern half = Number(0.5);
  const Pattern sum = Call("add", {curve, Number(1)});
  return Either({Call("mul", {Call("mul", {x, sum}), half}),
                 Call("mul", {Call("mul", {x, half}), sum}),
                 Call("mul", {Call("mul", {sum, half}), x})});
}

Rewrite FuseGelu() {
  const Pattern x = Any("x");
  const Pattern scaled = Either({Call("div", {x, Number(std::numbers::sqrt2)}),
                                 Call("mul", {x, Number(std::numbers::sqrt2 / 2)})});
  return Unary("gelu", HalfTimesXTimesOnePlus(Call("erf", {scaled})));
}

Rewrite FuseGeluTanh() {
  const Pattern x = Any("x");
  const Pattern cube = Either({Call("pow", {x, Number(3)}), Call("mul", {Call("mul", {x, x}), x})});
  const Pattern cubic = Call("add", {x, Call("mul", {cube, Number(0.044715)})});
  const Pattern scaled = Call("mul", {cubic, Number(std::sqrt(2 / std::numbers::pi))});
  return Unary("gelu_tanh", HalfTimesXTimesOnePlus(Call("tanh", {scaled})));
}

Rewrite FuseSilu() { return Unary("silu", Call("mul", {Any("x"), Call("sigmoid", {Any("x")})})); }

Pattern MeanOf(const Pattern& x, const std::string& label) {
  return Call("reduce_mean", {x, Constant(label + " axes")}).As(label);
}

// The first of the last axes over which the labelled mean runs, counted backwards; 0 if it runs
// over others or drops them.
int64_t FirstTrailingAxis(const Match& m, const std::string& label) {
  const int64_t rank = RankOf(m, "x");
  if (rank < 0 || RankOf(m, label) < 0 || !m.op(label).flag("keepdims")) return 0;
  const std::vector<bool> reduced =
      MarkAxes(ValuesAs<int64_t>(m.facts(label + " axes").constant), rank);
  return std::ranges::is_sorted(reduced) ? -std::ranges::count(reduced, true) : 0;
}

// x / sqrt(mean(x * x) + epsilon). If x is itself centred, the next rewrite makes it a layer norm.
Rewrite FuseRmsNorm() {
  const Pattern x = Any("x");
  const Pattern root =
      Call("sqrt", {Call("add", {MeanOf(Call("mul", {x, x}), "mean"), Scalar("epsilon")})});
  const Pattern inverse = Either({Call("reciprocal", {root}), Call("div", {Number(1), root})});
  return {
      .name = "rms_norm",
      .match = Either({Call("div", {x, root}), Call("mul", {x, inverse})}),
      .require = [](const Match& m) { return FirstTrailingAxis(m, "mean") < 0; },
      .needs = "a mean over the last axes, with keepdims",
      .replace =
          [](const Match& m, Emitter& e) {
            return e.Call(
                "rms_norm", {m["x"]},
                {{"axis", FirstTrailingAxis(m, "mean")}, {"epsilon", m.number("epsilon")}});
          },
  };
}

Rewrite FuseLayerNorm() {
  const Pattern x = Any("x");
  return {
      .name = "layer_norm",
      .match = Call("rms_norm", {Call("sub", {x, MeanOf(x, "mean")})}).As("norm"),
      .require =
          [](const Match& m) {
            const int64_t axis = FirstTrailingAxis(m, "mean");
            return axis < 0 && m.op("norm").integer("axis") == axis;
          },
      .replace =
          [](const Match& m, Emitter& e) {
            return e.Call("layer_norm", InputsWith(m, "norm", 0, m["x"]),
                          m.op("norm").op().attributes);
          },
  };
}

// Takes the weight of a following `mul` as the scale, or of an `add` as the bias.
Rewrite FuseNormWeights(const char* norm_type, const char* op_type, size_t input) {
  return {
      .name = std::string(norm_type) + "_" + op_type,
      .match = Call(op_type, {Call(norm_type, {Any("x")}).As("norm"), pattern::Weight("weights")}),
      .anchor = "norm",
      .require =
          [input](const Match& m) {
            const OpView norm = m.op("norm");
            const std::optional<Dims>& x = m.facts("x").type.dims;
            if (norm.has_input(input) || norm.has_input(2) || !x || RankOf(m, "norm") < 0)
              return false;
            const auto first =
                static_cast<ptrdiff_t>(NormalizeAxis(norm.integer("axis"), x->size()));
            const Dims row(x->begin() + first, x->end());
            const Shape weights = m.facts("weights").type.shape().value_or(Shape{});
            return std::ranges::equal(row, weights, [](const Dim& dim, int64_t size) {
              return dim == size || (dim.is_named() && size > 1);
            });
          },
      .replace =
          [input](const Match& m, Emitter& e) {
            return EmitLike(m, "norm", e, InputsWith(m, "norm", input, m["weights"]));
          },
  };
}

// The variable, or the variable times or over a scalar with this label.
Pattern MaybeScaled(const Pattern& x, const std::string& label) {
  return Either({Call("mul", {x, Scalar(label + " factor")}),
                 Call("div", {x, Scalar(label + " divisor")}), x});
}

double ScaleOf(const Match& m, const std::string& label) {
  if (m.has(label + " factor")) return m.number(label + " factor");
  return m.has(label + " divisor") ? 1 / m.number(label + " divisor") : 1;
}

double AttentionScale(const Match& m) {
  return ScaleOf(m, "q") * ScaleOf(m, "k") * ScaleOf(m, "scores");
}

bool IsAttention(const Match& m) {
  const int64_t axis = m.op("softmax").integer("axis");
  const bool over_keys = axis == -1 || (axis >= 0 && axis == RankOf(m, "softmax") - 1);
  return RankOf(m, "q") >= 2 && RankOf(m, "k") >= 2 && RankOf(m, "v") >= 2 && over_keys &&
         !m.op("scores").flag("transpose_a") && !m.op("mix").flag("transpose_a") &&
         !m.op("mix").flag("transpose_b") && std::isnormal(static_cast<float>(AttentionScale(m)));
}

std::string EmitAttention(const Match& m, Emitter& e) {
  std::string k = m["k"];
  if (!m.op("scores").flag("transpose_b")) {
    // This merges with the transpose that the model has there.
    std::vector<int64_t> permutation(RankOf(m, "k"));
    std::iota(permutation.begin(), permutation.end(), 0);
    std::swap(permutation.back(), permutation[permutation.size() - 2]);
    k = e.Call("transpose", {k}, {{"perm", permutation}});
  }
  return e.Call("attention", {m["q"], k, m["v"], m.has("mask") ? m["mask"] : ""},
                {{"scale", AttentionScale(m)}, {"zero_nan_weights", m.has("guard")}});
}

Rewrite FuseAttention() {
  const Pattern product =
      Call("matmul", {MaybeScaled(Any("q"), "q"), MaybeScaled(Any("k"), "k")}).As("scores");
  const Pattern scores = MaybeScaled(product, "scores");
  const Pattern softmax =
      Call("softmax", {Either({Call("add", {scores, Any("mask")}), scores})}).As("softmax");
  const Pattern guarded =
      Call("where", {Call("is_nan", {softmax}), Number(0), softmax}).As("guard");
  return {
      .name = "attention",
      .match = Call("matmul", {Either({guarded, softmax}), Any("v")}).As("mix"),
      .anchor = "softmax",
      .require = IsAttention,
      .needs = "a softmax over the keys, and operands of known rank",
      .replace = EmitAttention,
  };
}

// Takes in the transposes that bring the heads to the front, and the one that puts them back.
Rewrite FuseHeadTransposes() {
  const auto moved = [](const std::string& label) {
    return Call("transpose", {Any(label)}).As(label + "_moved");
  };
  const Pattern attention = Call("attention", {moved("q"), moved("k"), moved("v")}).As("attention");
  return {
      .name = "interleaved_heads",
      .match = Call("transpose", {attention}).As("y"),
      .anchor = "attention",
      .require =
          [](const Match& m) {
            const auto moves_heads = [&](const char* label) {
              return m.op(label).integers("perm") == HeadPermutation();
            };
            return !m.op("attention").flag("interleaved_heads") &&
                   std::ranges::all_of(std::array{"q_moved", "k_moved", "v_moved", "y"},
                                       moves_heads);
          },
      .replace =
          [](const Match& m, Emitter& e) {
            std::vector<std::string> inputs = m.op("attention").op().inputs;
            std::ranges::copy(std::array{m["q"], m["k"], m["v"]}, inputs.begin());
            return EmitLike(m, "attention", e, inputs, {{"interleaved_heads", true}});
          },
  };
}

}  // namespace

void AddCompositeFusions(Fusions& fusions) {
  for (Rewrite rewrite :
       {FuseGelu(), FuseGeluTanh(), FuseSilu(), FuseRmsNorm(), FuseLayerNorm(),
        FuseNormWeights("rms_norm", "mul", 1), FuseNormWeights("layer_norm", "mul", 1),
        FuseNormWeights("layer_norm", "add", 2), FuseAttention(), FuseHeadTransposes()}) {
    fusions.rewrites.push_back(AidingGradients(std::move(rewrite)));
  }
}

}  // namespace weir
