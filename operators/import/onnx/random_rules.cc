// Ops that draw random numbers, all from uniform ones in f64.

#include <bit>
#include <numbers>

#include "framework/tensor_values.h"
#include "operators/import/onnx/formula.h"
#include "operators/import/onnx/rules.h"
#include "platform/fail.h"

namespace weir::onnx_import {
namespace {

using enum DType;

Term Draw(const Term& shape, std::optional<int64_t> seed) {
  Attributes attributes;
  if (seed) attributes["seed"] = *seed;
  return {shape.emitter(), shape.Call("random_uniform", {}, attributes), kF64};
}

// Most ops give their seed as a float.
Term Draw(NodeContext& node, const Term& shape) {
  if (!node.has("seed")) return Draw(shape, std::nullopt);
  return Draw(shape, std::bit_cast<uint32_t>(node.number("seed")));
}

Term Uniform(NodeContext& node, const Term& shape) {
  const double low = node.number("low", 0);
  return Draw(node, shape) * (node.number("high", 1) - low) + low;
}

// The Box-Muller transform.
Term Normal(NodeContext& node, const Term& shape) {
  const Term pairs = Draw(node, Join({List(node, {2}), shape}));
  const Term radius = ((1 - At(pairs, 0, 0)).Call("log") * -2).Call("sqrt");
  const Term angle = At(pairs, 0, 1) * (2 * std::numbers::pi);
  return radius * angle.Call("cos") * node.number("scale", 1) + node.number("mean", 0);
}

using Distribution = Term (*)(NodeContext&, const Term& shape);

Rule OfShape(Distribution draw) {
  return [draw](NodeContext& node) {
    return Cast(draw(node, List(node, node.integers("shape"))), DTypeIn(node, "dtype", kF32))
        .name();
  };
}

Rule LikeInput(Distribution draw) {
  return [draw](NodeContext& node) {
    return Cast(draw(node, ShapeOf(Input(node, 0))), DTypeIn(node, "dtype", node.dtype(0))).name();
  };
}

Term Bernoulli(NodeContext& node, const Term& shape) {
  return {node, Less(Draw(node, shape), InputAs(node, 0, kF64)), kBool};
}

// A sample is the number of classes whose cumulative probability the draw has reached.
std::string Multinomial(NodeContext& node) {
  const Term shares = InputAs(node, 0, kF64).Call("softmax");
  const Term totals = Unsqueeze(shares.Call("cumsum", {node.Scalar(kI64, 1)}), {1});
  const Term samples = List(node, {node.integer("sample_size", 1), 1});
  const Term draws = Draw(node, Join({ShapeOf(shares, 0, 1), samples})) *
                     totals.Call("reduce_max", {node.Ints({2})});
  const Term reached(node, totals.Call("less_or_equal", {draws}), kBool);
  return Cast(SumOver(Cast(reached, kI64), {2}), DTypeIn(node, "dtype", kI32));
}

// The value of an input, if it is one constant number.
std::optional<double> FixedNumber(NodeContext& node, size_t index) {
  const Tensor& value = node.facts(index).constant;
  if (!value.defined() || value.size() != 1) return std::nullopt;
  return ValuesAs<double>(value)[0];
}

std::string TrainingDropout(NodeContext& node) {
  const Term x = WideInput(node, 0);
  const Term given =
      node.has_input(1) ? InputAs(node, 1, kF64) : Term(node, node.Scalar(kF64, 0.5), kF64);
  const Term ratio = given.Where(node.input(2));
  const Term draws =
      Draw(ShapeOf(x), node.has("seed") ? std::optional(node.integer("seed")) : std::nullopt);
  const std::string kept = ratio.Call("less_or_equal", {draws});
  node.SetOutput(1, kept);
  return Cast((x / Cast(1 - ratio, x.dtype())).Where(kept), node.dtype(0));
}

std::string Dropout(NodeContext& node) {
  node.Ignore("seed");
  std::optional<double> ratio = 0.5;
  if (node.opset() < 12) {
    ratio = node.number("ratio", 0.5F);
  } else {
    if (node.has_input(1)) ratio = FixedNumber(node, 1);
    if (node.has_input(2) && FixedNumber(node, 2) != 0 && ratio != 0) return TrainingDropout(node);
  }
  if (node.output_is_read(1)) {
    const Tensor kept = TensorOf<double>(node.opset() < 10 ? node.dtype(0) : kBool, {1}, {1});
    node.SetOutput(1, node.Call("constant_of_shape", {node.Call("shape", {node.input(0)})},
                                {{"value", kept}}));
    return node.input(0);  // Dropping anything would contradict that mask.
  }
  const bool can_drop = ratio && *ratio > 0 && *ratio <= 1;
  return can_drop ? node.Call("dropout", {node.input(0)}, {{"ratio", *ratio}}) : node.input(0);
}

}  // namespace

void AddRandomRules(Rules& rules) {
  rules["Bernoulli"] = LikeInput(Bernoulli);
  rules["Dropout"] = Dropout;
  rules["Multinomial"] = Multinomial;
  rules["RandomNormal"] = OfShape(Normal);
  rules["RandomNormalLike"] = LikeInput(Normal);
  rules["RandomUniform"] = OfShape(Uniform);
  rules["RandomUniformLike"] = LikeInput(Uniform);
}

}  // namespace weir::onnx_import
