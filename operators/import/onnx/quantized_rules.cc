// Quantised ops. Their products are exact, in i32 or f64, and no faster than those of floats.

#include "operators/import/onnx/formula.h"
#include "operators/import/onnx/rules.h"
#include "platform/fail.h"

namespace weir::onnx_import {
namespace {

using enum DType;

bool IsOneNumber(NodeContext& node, size_t input) {
  const std::optional<Dims>& dims = node.facts(input).type.dims;
  return dims && (dims->empty() || *dims == Dims{1});
}

// A scale or zero point for the whole tensor, or for each position along one axis of it.
Term PerAxis(NodeContext& node, size_t input, DType dtype, const Term& x, int64_t axis) {
  const Term values = InputAs(node, input, dtype);
  return IsOneNumber(node, input) ? AsScalar(values) : Along(values, x, axis);
}

// The same by the node's attributes, which may also ask for one in each block.
Term Spread(NodeContext& node, size_t input, DType dtype, const Term& x) {
  const int64_t axis = node.integer("axis", 1);
  const int64_t block = node.integer("block_size", 0);
  if (block < 0) Fail("with block_size = {}", block);
  if (block == 0 || IsOneNumber(node, input)) return PerAxis(node, input, dtype, x, axis);
  return Gather(InputAs(node, input, dtype), Iota(Extent(x, axis)) / List(node, {block}), axis);
}

std::string QuantizeLinear(NodeContext& node) {
  // It concerns only 8-bit floats, which are refused.
  node.Ignore("saturate");
  const DType result = DTypeIn(node, "output_dtype", node.has_input(2) ? node.dtype(2) : kU8);
  const Term x = InputAs(node, 0, DTypeIn(node, "precision", node.dtype(1)));
  const Term steps = Cast(x / Spread(node, 1, x.dtype(), x), kF32).Call("round");
  return Cast(node.has_input(2) ? steps + Spread(node, 2, kF32, x) : steps, result);
}

std::string DequantizeLinear(NodeContext& node) {
  const Term x = InputAs(node, 0, kF32);
  const Term steps = node.has_input(2) ? x - Spread(node, 2, kF32, x) : x;
  return Cast(steps * Spread(node, 1, kF32, x), DTypeIn(node, "output_dtype", node.dtype(1)));
}

std::string DynamicQuantizeLinear(NodeContext& node) {
  const auto [steps, scale, zero_point] = QuantizeByRange(Input(node, 0));
  node.SetOutput(1, scale);
  node.SetOutput(2, zero_point);
  return steps;
}

// A vector that belongs to the left factor has one number for each of its rows.
Term OfFactor(NodeContext& node, size_t input, DType dtype, bool is_left) {
  Term values = InputAs(node, input, dtype);
  if (IsOneNumber(node, input)) return AsScalar(values);
  if (!is_left) return values;
  const Term shape = ShapeOf(values);
  const Term is_vector = Cast({node, Equal(Count(shape), shape.Number(1)), kBool}, kI64);
  // A single number needs no second axis, which would add one to the product of a vector.
  return Reshape(values,
                 {shape, Filled(is_vector.Where((Count(values) - 1).Call("abs") > 0), kI64, 1)});
}

// These two take the places of the inputs. Each zero point may be left out.
struct Factors {
  size_t left;
  size_t left_zero;
  size_t right;
  size_t right_zero;
};

Term IntegerProduct(NodeContext& node, const Factors& f) {
  Term a = InputAs(node, f.left, kI32);
  Term b = InputAs(node, f.right, kI32);
  if (node.has_input(f.left_zero)) a = a - OfFactor(node, f.left_zero, kI32, true);
  if (node.has_input(f.right_zero)) b = b - OfFactor(node, f.right_zero, kI32, false);
  return a.Call("matmul", {b});
}

Term IntegerConv(NodeContext& node, const Factors& f) {
  node.Ignore("kernel_shape");
  Term x = InputAs(node, f.left, kF64);
  Term w = InputAs(node, f.right, kF64);
  if (node.has_input(f.left_zero)) x = x - AsScalar(InputAs(node, f.left_zero, kF64));
  if (node.has_input(f.right_zero)) w = w - PerAxis(node, f.right_zero, kF64, w, 0);
  return x.Call("conv", {w}, WindowAttributes(node, "conv", {"group"}));
}

// What QLinearMatMul and QLinearConv share: the places of their inputs, and the last step.
constexpr Factors kScaledFactors = {0, 2, 3, 5};

std::string Requantize(NodeContext& node, const Term& sums, const Term& scales) {
  const Term factor = scales / AsScalar(InputAs(node, 6, kF32));
  const Term steps = (Cast(sums, kF64) * Cast(factor, kF64)).Call("round");
  return Cast(steps + AsScalar(InputAs(node, 7, kF64)), node.dtype(7));
}

std::string QLinearMatMul(NodeContext& node) {
  const Term scales = OfFactor(node, 1, kF32, true) * OfFactor(node, 4, kF32, false);
  return Requantize(node, IntegerProduct(node, kScaledFactors), scales);
}

std::string QLinearConv(NodeContext& node) {
  Term sums = IntegerConv(node, kScaledFactors);
  if (node.has_input(8)) sums = sums + PerAxis(node, 8, kF64, sums, 1);
  return Requantize(node, sums, AsScalar(InputAs(node, 1, kF32)) * PerAxis(node, 4, kF32, sums, 1));
}

}  // namespace

Quantization QuantizeByRange(const Term& x) {
  const Term low = Min(x.Call("reduce_min", {}, {{"keepdims", false}}), x.Number(0));
  const Term high = Max(x.Call("reduce_max", {}, {{"keepdims", false}}), x.Number(0));
  const Term scale = Select(Equal(low, high), x.Number(1), (high - low) / 255);
  const Term zero_point = Cast((-low / scale).Call("round"), kU8);
  return {Cast((x / scale).Call("round") + Cast(zero_point, x.dtype()), kU8), scale, zero_point};
}

void AddQuantizedRules(Rules& rules) {
  static constexpr Factors kPlainFactors = {0, 2, 1, 3};
  rules["ConvInteger"] = [](NodeContext& node) {
    return Cast(IntegerConv(node, kPlainFactors), kI32).name();
  };
  rules["DequantizeLinear"] = DequantizeLinear;
  rules["DynamicQuantizeLinear"] = DynamicQuantizeLinear;
  rules["MatMulInteger"] = [](NodeContext& node) {
    return IntegerProduct(node, kPlainFactors).name();
  };
  rules["QLinearConv"] = QLinearConv;
  rules["QLinearMatMul"] = QLinearMatMul;
  rules["QuantizeLinear"] = QuantizeLinear;
}

}  // namespace weir::onnx_import
