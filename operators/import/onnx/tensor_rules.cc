// Ops that make, reshape, cut and index tensors.

#include <utility>

#include "framework/tensor_values.h"
#include "operators/import/onnx/rules.h"
#include "platform/fail.h"
#include "platform/strings.h"

namespace weir::onnx_import {
namespace {

std::string Constant(NodeContext& node) {
  if (node.has("value_int")) return node.Constant(Tensor::Scalar(node.integer("value_int")));
  if (node.has("value_ints")) return node.Ints(node.integers("value_ints"));
  if (node.has("value_float")) return node.Constant(Tensor::Scalar(node.number("value_float")));
  if (node.has("value_floats")) {
    const std::vector<float> values = node.numbers("value_floats");
    return node.Constant(Tensor::FromValues({std::ssize(values)}, values));
  }
  if (node.has("value_string") || node.has("value_strings")) Fail("that holds strings");
  if (node.has("sparse_value")) Fail("that holds a sparse tensor");
  return node.Constant(node.tensor("value"));
}

std::string Range(NodeContext& node) {
  // It asks for 16-bit floats to be summed in f32, as Weir always does.
  node.Ignore("stash_type");
  return node.Call("range", node.inputs(3));
}

std::string EyeLike(NodeContext& node) {
  const DType dtype = node.has("dtype") ? DTypeOfCode(node.integer("dtype")) : node.dtype(0);
  if (dtype == DType::kUnknown) Fail("of {}", NameOfCode(node.integer("dtype")));
  const std::string ones = node.Call("constant_of_shape", {node.Call("shape", {node.input(0)})},
                                     {{"value", TensorOf<double>(dtype, {1}, {1})}});
  const std::string diagonal = node.Constant(Tensor::Scalar(node.integer("k", 0)));
  return node.Call("trilu", {node.Call("trilu", {ones, diagonal}), diagonal}, {{"upper", false}});
}

std::string Concat(NodeContext& node) {
  return node.Call("concat", node.all_inputs(), {{"axis", node.integer("axis")}});
}

std::string Squeeze(NodeContext& node) {
  if (node.opset() >= 13) return node.Call("squeeze", node.inputs(1, 1));
  const std::vector<int64_t> axes = node.integers("axes", std::vector<int64_t>{});
  if (axes.empty()) return node.Call("squeeze", {node.input(0)});
  return node.Call("squeeze", {node.input(0), node.Ints(axes)});
}

std::string Unsqueeze(NodeContext& node) {
  const std::string axes = node.opset() >= 13 ? node.input(1) : node.Ints(node.integers("axes"));
  return node.Call("unsqueeze", {node.input(0), axes});
}

std::string Slice(NodeContext& node) {
  if (node.opset() >= 10) return node.Call("slice", node.inputs(3, 2));
  Names inputs = {node.input(0), node.Ints(node.integers("starts")),
                  node.Ints(node.integers("ends"))};
  if (node.has("axes")) inputs.push_back(node.Ints(node.integers("axes")));
  return node.Call("slice", inputs);
}

std::string Split(NodeContext& node) {
  Names inputs = node.inputs(1, node.opset() >= 13 ? 1 : 0);
  if (node.opset() < 13) {
    const std::vector<int64_t> sizes = node.integers("split", std::vector<int64_t>{});
    if (!sizes.empty()) inputs.push_back(node.Ints(sizes));
  }
  const auto count = static_cast<int64_t>(node.output_count());
  if (node.integer("num_outputs", count) != count) {
    Fail("whose num_outputs is not its number of outputs");
  }
  const Names parts = node.CallMany(
      {.type = "split", .inputs = inputs, .attributes = CopyAttributes(node, "split", {"axis"})},
      node.output_count());
  for (size_t i = 1; i < parts.size(); ++i) node.SetOutput(i, parts[i]);
  return parts[0];
}

std::string Pad(NodeContext& node) {
  const std::string mode = node.text("mode", "constant");
  if (mode != "constant" && mode != "reflect" && mode != "edge" && mode != "wrap") {
    Fail("with mode = {}", Quoted(mode));
  }
  if (node.opset() >= 11) return node.Call("pad", node.inputs(2, 2), {{"mode", mode}});
  Names inputs = {node.input(0), node.Ints(node.integers("pads"))};
  if (const float value = node.number("value", 0); value != 0) inputs.push_back(node.Number(value));
  return node.Call("pad", inputs, {{"mode", mode}});
}

// What DepthToSpace and SpaceToDepth share.
struct Blocks {
  explicit Blocks(NodeContext& node) : size(node.integer("blocksize")) {
    const std::string mode = node.text("mode", "DCR");
    if (mode != "DCR" && mode != "CRD") Fail("with mode = {}", Quoted(mode));
    if (size < 1 || size > INT32_MAX) Fail("with blocksize = {}", size);
    depth_first = mode == "DCR";
  }

  int64_t size;
  // Whether the position within a block varies more slowly than the channel.
  bool depth_first;
};

// A shape, of which each size is one of the input's, times a factor and over a divisor. The input
// has four axes, and axis 4 stands for a size of 1.
struct Resizing {
  std::vector<int64_t> axes;
  std::vector<int64_t> factors;
  std::vector<int64_t> divisors;
};

// Reshapes the input to six axes, permutes them, and reshapes the result to four.
std::string Rearrange(NodeContext& node, const Resizing& split, const std::vector<int64_t>& perm,
                      const Resizing& joined) {
  const std::string sizes =
      node.Call("concat", {node.Call("shape", {node.input(0)}), node.Ints({1})}, {{"axis", 0}});
  const auto reshape = [&](const std::string& value, const Resizing& to) {
    std::string shape = node.Call("gather", {sizes, node.Ints(to.axes)});
    shape = node.Call("div",
                      {node.Call("mul", {shape, node.Ints(to.factors)}), node.Ints(to.divisors)});
    return node.Call("reshape", {value, shape}, {{"allowzero", true}});
  };
  return reshape(node.Call("transpose", {reshape(node.input(0), split)}, {{"perm", perm}}), joined);
}

std::string DepthToSpace(NodeContext& node) {
  const auto [b, depth_first] = Blocks(node);
  const Resizing joined = {{0, 1, 2, 3}, {1, 1, b, b}, {1, b * b, 1, 1}};
  if (depth_first) {
    return Rearrange(node, {{0, 4, 4, 1, 2, 3}, {1, b, b, 1, 1, 1}, {1, 1, 1, b * b, 1, 1}},
                     {0, 3, 4, 1, 5, 2}, joined);
  }
  return Rearrange(node, {{0, 1, 4, 4, 2, 3}, {1, 1, b, b, 1, 1}, {1, b * b, 1, 1, 1, 1}},
                   {0, 1, 4, 2, 5, 3}, joined);
}

std::string SpaceToDepth(NodeContext& node) {
  const auto [b, depth_first] = Blocks(node);
  using Perm = std::vector<int64_t>;
  return Rearrange(node, {{0, 1, 2, 4, 3, 4}, {1, 1, 1, b, 1, b}, {1, 1, b, 1, b, 1}},
                   depth_first ? Perm{0, 3, 5, 1, 2, 4} : Perm{0, 1, 3, 5, 2, 4},
                   {{0, 1, 2, 3}, {1, b * b, 1, 1}, {1, 1, b, b}});
}

}  // namespace

void AddTensorRules(Rules& rules) {
  rules["Concat"] = Concat;
  rules["Constant"] = Constant;
  rules["ConstantOfShape"] = SameAs("constant_of_shape", 1, 0, {"value"});
  rules["DepthToSpace"] = DepthToSpace;
  rules["Expand"] = SameAs("expand", 2);
  rules["EyeLike"] = EyeLike;
  rules["Flatten"] = SameAs("flatten", 1, 0, {"axis"});
  rules["Gather"] = SameAs("gather", 2, 0, {"axis"});
  rules["GatherElements"] = SameAs("gather_elements", 2, 0, {"axis"});
  rules["GatherND"] = SameAs("gather_nd", 2, 0, {"batch_dims"});
  rules["Pad"] = Pad;
  rules["Range"] = Range;
  rules["Reshape"] = SameAs("reshape", 2, 0, {"allowzero"});
  rules["Shape"] = SameAs("shape", 1, 0, {"start", "end"});
  rules["Size"] = SameAs("size", 1);
  rules["Slice"] = Slice;
  rules["SpaceToDepth"] = SpaceToDepth;
  rules["Split"] = Split;
  rules["Squeeze"] = Squeeze;
  rules["Tile"] = SameAs("tile", 2);
  rules["Transpose"] = SameAs("transpose", 1, 0, {"perm"});
  rules["Trilu"] = SameAs("trilu", 1, 1, {"upper"});
  rules["Unsqueeze"] = Unsqueeze;
}

}  // namespace weir::onnx_import
