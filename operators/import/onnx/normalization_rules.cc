#include <utility>

#include "operators/import/onnx/formula.h"
#include "operators/import/onnx/rules.h"
#include "platform/fail.h"

namespace weir::onnx_import {
namespace {

constexpr float kDefaultEpsilon = 1e-5F;
constexpr int64_t kFloatCode = 1;

// The input as `dtype`, since ONNX lets some operands differ where Weir's ops take one dtype.
std::string OperandAs(NodeContext& node, size_t index, DType dtype) {
  const DType own = node.facts(index).type.dtype;
  const bool differs = own != dtype && own != DType::kUnknown && dtype != DType::kUnknown;
  return differs ? CastTo(node, node.input(index), dtype) : node.input(index);
}

// Weir keeps statistics in f32, or in f64 for f64 input, so only a wish for more can go unmet.
DType StashType(NodeContext& node) {
  const int64_t code = node.integer("stash_type", kFloatCode);
  const DType stash = DTypeOfCode(code);
  if (!IsFloat(stash) || (stash == DType::kF64 && node.dtype(0) != DType::kF64)) {
    Fail("with stash_type = {}", NameOfCode(code));
  }
  return stash;
}

// Before opset 9, every position could have statistics of its own.
std::string NormalizePositions(NodeContext& node) {
  const Term x = WideInput(node, 0);
  const auto spread = [&](size_t input) {
    const Term values = WideInput(node, input);
    const Term missing = Count(ShapeOf(x)) - 1 - Count(ShapeOf(values));
    return Reshape(values, {ShapeOf(values), Filled(missing, DType::kI64, 1)});
  };
  const Term deviation = (spread(4) + node.number("epsilon", kDefaultEpsilon)).Call("sqrt");
  const Term centered = x - spread(3);
  const Term scaled = centered / deviation * spread(1);
  return Cast(scaled + spread(2), node.dtype(0));
}

std::string NormalizeByBatch(NodeContext& node) {
  const Term x = WideInput(node, 0);
  const Names results = node.CallForMany(
      3, "batch_norm_training", {x, InputAs(node, 1, x.dtype()), InputAs(node, 2, x.dtype())},
      CopyAttributes(node, "batch_norm_training", {"epsilon"}));
  const double momentum = node.number("momentum", 0.9F);
  for (const size_t i : {1, 2}) {
    const Term kept = InputAs(node, i + 2, x.dtype()) * momentum;
    node.SetOutput(i, Cast(kept + x.Named(results[i]) * (1 - momentum), node.dtype(i + 2)));
  }
  return Cast(x.Named(results[0]), node.dtype(0));
}

std::string BatchNormalization(NodeContext& node) {
  node.Ignore("momentum");
  // Before the attribute existed, listing the statistics as outputs selected training.
  bool training = node.flag("training_mode", false);
  for (size_t i = 1; i < node.output_count() && node.opset() < 14; ++i) {
    training |= node.has_output(i);
  }
  if (!node.flag("spatial", true)) {
    if (training) Fail("in training mode with spatial = 0");
    return NormalizePositions(node);
  }
  if (training) return NormalizeByBatch(node);
  Names inputs = node.inputs(5);
  for (size_t i = 1; i < inputs.size() && node.opset() >= 14; ++i) {
    inputs[i] = OperandAs(node, i, node.facts(0).type.dtype);
  }
  return node.Call("batch_norm", inputs, CopyAttributes(node, "batch_norm", {"epsilon"}));
}

std::string LayerNormalization(NodeContext& node) {
  const DType stash = StashType(node);
  if (node.output_is_read(1) || node.output_is_read(2)) {
    const std::string x = OperandAs(node, 0, stash);
    const std::string axes = AxesFrom(node, node.integer("axis", -1));
    const std::string mean = node.Call("reduce_mean", {x, axes});
    node.SetOutput(1, mean);
    if (node.output_is_read(2)) {
      const std::string centered = node.Call("sub", {x, mean});
      const std::string variance =
          node.Call("reduce_mean", {node.Call("mul", {centered, centered}), axes});
      const std::string epsilon = node.Scalar(stash, node.number("epsilon", kDefaultEpsilon));
      const std::string deviation = node.Call("sqrt", {node.Call("add", {variance, epsilon})});
      node.SetOutput(2, node.Call("reciprocal", {deviation}));
    }
  }
  return node.Call("layer_norm", node.inputs(2, 1),
                   CopyAttributes(node, "layer_norm", {"axis", "epsilon"}));
}

std::string RmsNormalization(NodeContext& node) {
  StashType(node);
  const Attributes attributes = CopyAttributes(node, "rms_norm", {"axis", "epsilon"});
  const DType result = node.facts(1).type.dtype;
  const DType own = node.facts(0).type.dtype;
  if (own == result || own == DType::kUnknown || result == DType::kUnknown) {
    return node.Call("rms_norm", node.inputs(2), attributes);
  }
  const std::string normalized = node.Call("rms_norm", {node.input(0)}, attributes);
  return node.Call("mul", {CastTo(node, normalized, result), node.input(1)});
}

// Normalises x as [batch, groups, rest], then scales and shifts it as [batch, weights, rest].
// For either count, 0 stands for the number of channels.
std::string NormalizeGroups(NodeContext& node, int64_t groups, int64_t weights) {
  const auto grouped = [&](const std::string& value, int64_t count) {
    return node.Call("reshape", {value, node.Ints({0, count, -1})});
  };
  const auto column = [&](size_t index) {
    return node.Call("reshape", {node.input(index), node.Ints({-1, 1})});
  };
  const std::string shape = node.Call("shape", {node.input(0)});
  std::string y = node.Call("layer_norm", {grouped(node.input(0), groups)},
                            CopyAttributes(node, "layer_norm", {"epsilon"}));
  if (weights != groups) y = grouped(node.Call("reshape", {y, shape}), weights);
  y = node.Call("add", {node.Call("mul", {y, column(1)}), column(2)});
  return node.Call("reshape", {y, shape});
}

std::string GroupNormalization(NodeContext& node) {
  StashType(node);
  const int64_t groups = node.integer("num_groups");
  if (groups < 1) Fail("with num_groups = {}", groups);
  // Opset 21 changed the scale and the bias from one for each group to one for each channel.
  return NormalizeGroups(node, groups, node.opset() < 21 ? groups : 0);
}

// The mean of squares over neighbouring channels is a pooling, once they form a spatial axis.
std::string Lrn(NodeContext& node, const std::string& x, DType dtype) {
  const int64_t size = node.integer("size");
  if (size < 1) Fail("with size = {}", size);
  const std::string rows = node.Call("reshape", {node.Call("mul", {x, x}), node.Ints({0, 0, -1})});
  const std::string pooled =
      node.Call("average_pool", {node.Call("unsqueeze", {rows, node.Ints({1})})},
                {{"kernel_shape", {size, 1}},
                 {"pads", {(size - 1) / 2, 0, size / 2, 0}},
                 {"count_include_pad", true}});
  const std::string mean = node.Call("reshape", {pooled, node.Call("shape", {x})});
  const std::string scaled =
      node.Call("mul", {mean, node.Scalar(dtype, node.number("alpha", 1e-4F))});
  const std::string base = node.Call("add", {scaled, node.Scalar(dtype, node.number("bias", 1))});
  return node.Call("div",
                   {x, node.Call("pow", {base, node.Scalar(dtype, node.number("beta", 0.75F))})});
}

// Before opset 13, all the axes from `axis` on were normalised as one.
Rule SoftmaxRule(std::string type) {
  return [type = std::move(type)](NodeContext& node) {
    const std::string x = node.input(0);
    const int64_t axis = node.integer("axis", node.opset() < 13 ? 1 : -1);
    if (node.opset() >= 13 || axis == -1 || (node.rank(0) && axis == *node.rank(0) - 1)) {
      return node.Call(type, {x}, {{"axis", axis}});
    }
    const std::string rows = node.Call(type, {node.Call("flatten", {x}, {{"axis", axis}})});
    return node.Call("reshape", {rows, node.Call("shape", {x})}, {{"allowzero", true}});
  };
}

}  // namespace

void AddNormalizationRules(Rules& rules) {
  rules["BatchNormalization"] = BatchNormalization;
  rules["GroupNormalization"] = GroupNormalization;
  rules["InstanceNormalization"] = [](NodeContext& node) { return NormalizeGroups(node, 0, 0); };
  rules["LRN"] = InFloats(Lrn);
  rules["LayerNormalization"] = LayerNormalization;
  rules["LogSoftmax"] = SoftmaxRule("log_softmax");
  rules["RMSNormalization"] = RmsNormalization;
  rules["Softmax"] = SoftmaxRule("softmax");
}

}  // namespace weir::onnx_import
