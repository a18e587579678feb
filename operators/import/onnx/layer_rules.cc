// Matrix products, convolution, pooling and resizing.

#include <algorithm>
#include <cmath>

#include "operators/import/onnx/rules.h"
#include "platform/fail.h"
#include "platform/strings.h"

namespace weir::onnx_import {
namespace {

std::string Scaled(NodeContext& node, const std::string& value, float factor) {
  if (factor == 1) return value;
  if (IsInteger(node.dtype(0)) && factor != std::trunc(factor)) {
    Fail("that scales integers by a fraction");
  }
  return node.Call("mul", {value, node.Number(factor)});
}

std::string Gemm(NodeContext& node) {
  const bool transpose_a = node.flag("transA", false);
  const bool transpose_b = node.flag("transB", false);
  const float alpha = node.number("alpha", 1);
  const float beta = node.number("beta", 1);
  Names inputs = node.inputs(2, 1);
  // As in BLAS, C is not read then, so a NaN in it does not spread.
  if (beta == 0) inputs.resize(2);
  if (inputs.size() == 3) inputs[2] = Scaled(node, inputs[2], beta);
  if (!transpose_a && alpha == 1) {
    return node.Call("linear", inputs, {{"transpose_b", transpose_b}});
  }
  const std::string product =
      node.Call("matmul", {inputs[0], inputs[1]},
                {{"transpose_a", transpose_a}, {"transpose_b", transpose_b}});
  const std::string scaled = Scaled(node, product, alpha);
  return inputs.size() == 3 ? node.Call("add", {scaled, inputs[2]}) : scaled;
}

std::string Conv(NodeContext& node) {
  // It repeats the shape of the weights.
  node.Ignore("kernel_shape");
  return node.Call("conv", node.inputs(2, 1), WindowAttributes(node, "conv", {"group"}));
}

std::string ConvTranspose(NodeContext& node) {
  node.Ignore("kernel_shape");
  Attributes attributes = WindowAttributes(node, "conv_transpose", {"group", "output_padding"});
  if (node.has("output_shape")) {
    std::vector<int64_t> sizes = node.integers("output_shape");
    // Some exporters put the batch and the channels in front.
    if (node.rank(1) == std::ssize(sizes) && sizes.size() > 2) {
      sizes.erase(sizes.begin(), sizes.begin() + 2);
    }
    attributes["output_shape"] = sizes;
  }
  return node.Call("conv_transpose", node.inputs(2, 1), attributes);
}

// Also Resize in opset 10.
std::string Upsample(NodeContext& node) {
  const std::string mode = node.text("mode", "nearest");
  if (mode != "nearest" && mode != "linear" && mode != "bilinear") {
    Fail("with mode = {}", Quoted(mode));
  }
  const auto listed_scales = [&] {
    const std::vector<float> scales = node.numbers("scales");
    return node.Constant(Tensor::FromValues({std::ssize(scales)}, scales));
  };
  return node.Call("resize",
                   {node.input(0), "", node.opset() < 9 ? listed_scales() : node.input(1)},
                   {{"mode", mode == "nearest" ? "nearest" : "linear"},
                    {"coordinate_transformation_mode", "asymmetric"},
                    {"nearest_mode", "by_scale"}});
}

std::string Resize(NodeContext& node) {
  if (node.opset() < 11) return Upsample(node);
  Names names = {"mode",
                 "coordinate_transformation_mode",
                 "nearest_mode",
                 "cubic_coeff_a",
                 "exclude_outside",
                 "extrapolation_value"};
  if (node.opset() >= 18)
    names.insert(names.end(), {"antialias", "axes", "keep_aspect_ratio_policy"});
  Names inputs = node.inputs(1, 3);
  const bool crops = node.text("coordinate_transformation_mode", "") == "tf_crop_and_resize";
  if (!crops && inputs.size() > 1) inputs[1].clear();
  return node.Call("resize", inputs, CopyAttributes(node, "resize", names));
}

std::string MaxPool(NodeContext& node) {
  // It concerns only the indices.
  node.Ignore("storage_order");
  const Attributes attributes = WindowAttributes(node, "max_pool", {"kernel_shape", "ceil_mode"});
  if (node.output_is_read(1)) node.SetOutput(1, MaxPoolIndices(node, attributes));
  const DType dtype = node.facts(0).type.dtype;
  if (!IsInteger(dtype)) return node.Call("max_pool", {node.input(0)}, attributes);
  // The standard allows only 8-bit integers, all of which f32 holds exactly.
  const std::string floats = CastTo(node, node.input(0), DType::kF32);
  return CastTo(node, node.Call("max_pool", {floats}, attributes), dtype);
}

std::string AveragePool(NodeContext& node) {
  return node.Call(
      "average_pool", {node.input(0)},
      WindowAttributes(node, "average_pool", {"kernel_shape", "ceil_mode", "count_include_pad"}));
}

std::string GlobalMaxPool(NodeContext& node) {
  return node.Call("reduce_max", {node.input(0), AxesFrom(node, 2)},
                   {{"noop_with_empty_axes", true}});
}

}  // namespace

Attributes WindowAttributes(NodeContext& node, const std::string& type, Names names) {
  names.insert(names.end(), {"strides", "dilations", "pads"});
  Attributes attributes = CopyAttributes(node, type, names);
  const std::string auto_pad = node.text("auto_pad", "NOTSET");
  if (auto_pad == "NOTSET" || auto_pad.empty()) return attributes;
  const std::vector<int64_t> pads = node.integers("pads", std::vector<int64_t>{});
  if (std::ranges::any_of(pads, [](int64_t pad) { return pad != 0; })) {
    Fail("with both auto_pad and pads");
  }
  // The standard's sizes under auto_pad are the same with and without ceil_mode.
  attributes.erase("ceil_mode");
  attributes.erase("pads");
  if (auto_pad == "SAME_UPPER" || auto_pad == "SAME_LOWER") {
    attributes["auto_pad"] = ToLower(auto_pad);
  } else if (auto_pad != "VALID") {
    Fail("with auto_pad = {}", Quoted(auto_pad));
  }
  return attributes;
}

void AddLayerRules(Rules& rules) {
  rules["AveragePool"] = AveragePool;
  rules["Conv"] = Conv;
  rules["ConvTranspose"] = ConvTranspose;
  rules["Gemm"] = Gemm;
  rules["GlobalAveragePool"] = SameAs("global_average_pool", 1);
  rules["GlobalMaxPool"] = GlobalMaxPool;
  rules["MatMul"] = SameAs("matmul", 2);
  rules["MaxPool"] = MaxPool;
  rules["Resize"] = Resize;
  rules["Upsample"] = Upsample;
}

}  // namespace weir::onnx_import
