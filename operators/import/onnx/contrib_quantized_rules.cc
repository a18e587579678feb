// The quantised ops of the domain com.microsoft. They compute in floats.

#include "framework/tensor_values.h"
#include "operators/import/onnx/formula.h"
#include "operators/import/onnx/rules.h"
#include "platform/fail.h"

namespace weir::onnx_import {
namespace {

using enum DType;

// Its scale and its zero point are the next two inputs.
Term Dequantized(NodeContext& node, size_t input) {
  Term x = InputAs(node, input, kF32);
  if (node.has_input(input + 2)) x = x - AsScalar(InputAs(node, input + 2, kF32));
  return x * AsScalar(InputAs(node, input + 1, kF32));
}

// The zero point follows the scale.
std::string Quantized(NodeContext& node, const Term& y, size_t scale) {
  const Term steps = (y / AsScalar(InputAs(node, scale, kF32))).Call("round");
  if (!node.has_input(scale + 1)) return Cast(steps, node.dtype(0));
  return Cast(steps + AsScalar(InputAs(node, scale + 1, kF32)), node.dtype(scale + 1));
}

Rule Unary(Term (*function)(NodeContext&, const Term&)) {
  return [function](NodeContext& node) {
    return Quantized(node, function(node, Dequantized(node, 0)), 3);
  };
}

Rule Binary(const char* type) {
  return [type](NodeContext& node) {
    const Term a = Dequantized(node, 0);
    return Quantized(node, a.Call(type, {Dequantized(node, 3)}), 6);
  };
}

Term Sigmoid(NodeContext& /*node*/, const Term& x) { return x.Call("sigmoid"); }

Term LeakyRelu(NodeContext& node, const Term& x) {
  return x.Call("leaky_relu", {}, CopyAttributes(node, "leaky_relu", {"alpha"}));
}

Term Softmax(NodeContext& node, const Term& x) {
  const Attributes axis = {{"axis", node.integer("axis", -1)}};
  if (node.integer("opset") >= 13) return x.Call("softmax", {}, axis);
  return Reshape(x.Call("flatten", {}, axis).Call("softmax"), {ShapeOf(x)});
}

Term GlobalAveragePool(NodeContext& node, const Term& x) {
  if (node.flag("channels_last", false)) Fail("with channels_last = 1");
  return x.Call("global_average_pool");
}

Term AveragePool(NodeContext& node, const Term& x) {
  if (node.flag("channels_last", false)) Fail("with channels_last = 1");
  return x.Call(
      "average_pool", {},
      WindowAttributes(node, "average_pool", {"kernel_shape", "ceil_mode", "count_include_pad"}));
}

std::string QLinearConcat(NodeContext& node) {
  std::vector<Term> parts = {Dequantized(node, 2)};
  for (size_t i = 5; i < node.input_count(); i += 3) parts.push_back(Dequantized(node, i));
  return Quantized(node, Join(parts, node.integer("axis")), 0);
}

std::string QGemm(NodeContext& node) {
  const auto factor = [&](size_t input, const char* flag) {
    const Term x = Input(node, input);
    return Centered(node, node.flag(flag, false) ? Transpose(x, {1, 0}) : x, input + 2);
  };
  const Term a = factor(0, "transA");
  Term sums = a.Call("matmul", {factor(3, "transB")});
  if (node.has_input(6)) sums = sums + Input(node, 6);
  const Term y = Cast(sums, kF32) * (Input(node, 1) * Input(node, 4) * node.number("alpha", 1));
  return node.has_input(7) ? Quantized(node, y, 7) : y.name();
}

Term ScaledProduct(NodeContext& node, const Term& a, const Term& scales, size_t zero_point,
                   size_t bias) {
  const Term sums = a.Call("matmul", {Centered(node, Input(node, 1), zero_point)});
  const Term y = Cast(sums, kF32) * scales;
  return node.has_input(bias) ? y + InputAs(node, bias, kF32) : y;
}

std::string MatMulIntegerToFloat(NodeContext& node) {
  const Term scales = InputAs(node, 2, kF32) * InputAs(node, 3, kF32);
  return Cast(ScaledProduct(node, Centered(node, Input(node, 0), 4), scales, 5, 6), node.dtype(2));
}

std::string DynamicQuantizeMatMul(NodeContext& node) {
  const auto [steps, scale, zero_point] = QuantizeByRange(Input(node, 0));
  return ScaledProduct(node, Cast(steps, kI32) - Cast(zero_point, kI32), scale * Input(node, 2), 3,
                       4);
}

int64_t BitsOf(NodeContext& node) {
  const int64_t bits = node.integer("bits", 4);
  if (bits != 2 && bits != 4 && bits != 8) Fail("with bits = {}", bits);
  return bits;
}

// The numbers in each byte, lowest bits first, along a new last axis. A table keeps the chain of
// ops short enough for its folded result to be deferred.
Term Unpacked(const Term& bytes, int64_t bits, DType dtype) {
  const int64_t per_byte = 8 / bits;
  std::vector<double> numbers(256 * per_byte);
  for (int64_t i = 0; i < std::ssize(numbers); ++i) {
    numbers[i] = static_cast<double>(i / per_byte >> i % per_byte * bits & ((1 << bits) - 1));
  }
  Emitter& e = bytes.emitter();
  return Gather({e, e.Constant(TensorOf(dtype, {256, per_byte}, numbers)), dtype},
                Cast(bytes, kI32));
}

Term FirstColumns(const Term& x, const Term& count) {
  return Slice(x, -1, List(x.emitter(), {0}), count);
}

// Gives [rows, blocks * size] from the rows' bytes, and from scales of the shape [rows, blocks].
Term DequantizedBlocks(NodeContext& node, const Term& bytes, const Term& scales,
                       const std::optional<Term>& zero_points) {
  const int64_t bits = BitsOf(node);
  const Term rows = ShapeOf(scales, 0, 1);
  const Term blocks = ShapeOf(scales, 1);
  const Term size = List(node, {Positive(node, "block_size")});
  Term zero = scales.Number(1 << (bits - 1));
  if (zero_points && zero_points->dtype() == kU8) {
    const Term per_byte = List(node, {8 / bits});
    const Term padded = (blocks + per_byte - 1) / per_byte * per_byte;
    const Term all = Reshape(Unpacked(*zero_points, bits, scales.dtype()), {rows, padded});
    zero = Unsqueeze(FirstColumns(all, blocks), {2});
  } else if (zero_points) {
    zero = Reshape(Cast(*zero_points, scales.dtype()), {rows, blocks, List(node, {1})});
  }
  const Term steps = Reshape(Unpacked(bytes, bits, scales.dtype()), {rows, blocks, size});
  return Reshape((steps - zero) * Unsqueeze(scales, {2}), {rows, blocks * size});
}

std::string MatMulNBits(NodeContext& node) {
  // It allows a loss of accuracy, and asks for none.
  node.Ignore("accuracy_level");
  if (node.flag("weight_prepacked", false)) Fail("with weights that are packed for a GPU");
  const int64_t depth = Positive(node, "K");
  const Term scales = Reshape(WideInput(node, 2), {List(node, {Positive(node, "N"), -1})});
  Term weights =
      DequantizedBlocks(node, Input(node, 1), scales,
                        node.has_input(3) ? std::optional(Input(node, 3)) : std::nullopt);
  if (depth % Positive(node, "block_size") != 0)
    weights = FirstColumns(weights, List(node, {depth}));
  Names others = {weights.name()};
  if (node.has_input(5)) others.push_back(WideInput(node, 5));
  return Cast(WideInput(node, 0).Call("linear", others, {{"transpose_b", true}}), node.dtype(0));
}

// An embedding, of which only the gathered rows are unpacked.
std::string GatherBlockQuantized(NodeContext& node) {
  const int64_t blocked = node.integer("quantize_axis", 1);
  if (node.dtype(0) != kU8 || node.rank(0) != 2 || node.integer("gather_axis", 0) != 0 ||
      (blocked != 1 && blocked != -1)) {
    Fail("of anything but a matrix of bytes with blocks in its rows");
  }
  const Term indices = Input(node, 1);
  const auto rows = [&](size_t input) { return Gather(Input(node, input), Flat(indices)); };
  const Term width = ShapeOf(Input(node, 0), 1);
  const Term per_byte = List(node, {8 / BitsOf(node)});
  const Term padded =
      ShapeOf(Input(node, 2), 1) * List(node, {Positive(node, "block_size")}) / per_byte;
  const Term bytes = rows(0).Call("pad", {Join({List(node, {0, 0, 0}), padded - width})});
  const Term y = DequantizedBlocks(node, bytes, rows(2),
                                   node.has_input(3) ? std::optional(rows(3)) : std::nullopt);
  return Reshape(FirstColumns(y, width * per_byte), {ShapeOf(indices), width * per_byte});
}

}  // namespace

Term Centered(NodeContext& node, const Term& x, size_t zero_point) {
  const Term wide = Cast(x, kI32);
  return node.has_input(zero_point) ? wide - InputAs(node, zero_point, kI32) : wide;
}

void AddContribQuantizedRules(Rules& rules) {
  for (const std::string type : {"DequantizeLinear", "QuantizeLinear"}) {
    rules["com.microsoft." + type] = [type](NodeContext& node) { return Apply(type, node); };
  }
  rules["com.microsoft.DynamicQuantizeMatMul"] = DynamicQuantizeMatMul;
  rules["com.microsoft.GatherBlockQuantized"] = GatherBlockQuantized;
  rules["com.microsoft.MatMulIntegerToFloat"] = MatMulIntegerToFloat;
  rules["com.microsoft.MatMulNBits"] = MatMulNBits;
  rules["com.microsoft.QGemm"] = QGemm;
  rules["com.microsoft.QLinearAdd"] = Binary("add");
  rules["com.microsoft.QLinearAveragePool"] = Unary(AveragePool);
  rules["com.microsoft.QLinearConcat"] = QLinearConcat;
  rules["com.microsoft.QLinearGlobalAveragePool"] = Unary(GlobalAveragePool);
  rules["com.microsoft.QLinearLeakyRelu"] = Unary(LeakyRelu);
  rules["com.microsoft.QLinearMul"] = Binary("mul");
  rules["com.microsoft.QLinearSigmoid"] = Unary(Sigmoid);
  rules["com.microsoft.QLinearSoftmax"] = Unary(Softmax);
}

}  // namespace weir::onnx_import
