// Convolution and pooling.

#include <algorithm>

#include "operators/import/paddle/rules.h"
#include "platform/fail.h"
#include "platform/strings.h"

namespace weir::paddle_import {
namespace {

// Larger numbers are refused by the ops too, and arithmetic on them could overflow.
constexpr int64_t kLargestWindowNumber = int64_t{1} << 20;

Ints WindowNumbers(NodeContext& node, const char* key, const Ints& fallback) {
  Ints numbers = node.integers(key, fallback);
  for (const int64_t number : numbers) {
    if (number < 0 || number > kLargestWindowNumber) Fail("with {} in {}", number, key);
  }
  return numbers;
}

Ints OnePerAxis(NodeContext& node, const char* key, size_t axes) {
  Ints numbers = WindowNumbers(node, key, Ints(axes, 1));
  if (numbers.size() != axes) Fail("with {} values in {}", numbers.size(), key);
  return numbers;
}

// The strides and the padding, as Weir spells them.
Attributes Window(NodeContext& node, size_t axes) {
  Attributes attributes = {{"strides", OnePerAxis(node, "strides", axes)}};
  const Ints given = WindowNumbers(node, "paddings", Ints(axes));
  const std::string algorithm = node.text("padding_algorithm", "EXPLICIT");
  if (algorithm == "SAME") {
    attributes["auto_pad"] = "same_upper";
    return attributes;
  }
  Ints pads(2 * axes);
  if (algorithm == "EXPLICIT") {
    if (given.size() != axes && given.size() != 2 * axes) Fail("with {} paddings", given.size());
    // Paddle lists the two ends of each axis together.
    const size_t ends = given.size() / axes;
    for (size_t axis = 0; axis < axes; ++axis) {
      pads[axis] = given[axis * ends];
      pads[axes + axis] = given[axis * ends + ends - 1];
    }
  } else if (algorithm != "VALID") {
    Fail("with padding_algorithm = {}", Quoted(algorithm));
  }
  attributes["pads"] = pads;
  return attributes;
}

std::string Convolve(NodeContext& node, size_t axes, bool transposed) {
  Attributes attributes = Window(node, axes);
  attributes["group"] = node.integer("groups", 1);
  const Ints dilations = OnePerAxis(node, "dilations", axes);
  const bool is_same = attributes.contains("auto_pad");
  // Paddle's SAME also resets the dilations.
  if (!is_same) attributes["dilations"] = dilations;
  if (transposed) {
    if (is_same) Fail("with padding_algorithm = \"SAME\"");
    if (!node.integers("output_size", Ints{}).empty()) Fail("with an output_size");
    attributes["output_padding"] = WindowNumbers(node, "output_padding", {});
  }
  return InChannelsFirst(node, [&](const Term& x) {
    return x.Call(transposed ? "conv_transpose" : "conv", {node.input("Filter")}, attributes);
  });
}

// The [input, outputs] matrix that averages along `axis`. Cell i covers the positions from
// floor(i * input / outputs) up to ceil((i + 1) * input / outputs).
Term AveragingMatrix(NodeContext& node, const Term& x, int64_t axis, int64_t outputs) {
  const Term input = node.Sizes(x, axis, axis + 1).Call("reshape", {node.Longs({})});
  const auto count_to = [&](const Term& end) {
    return end.Number(0).Call("range", {end, end.Number(1)});
  };
  const Term width = input.Number(static_cast<double>(outputs));
  const Term position = count_to(input).Call("unsqueeze", {node.Longs({1})}) * width;
  const Term cell = count_to(width) * input;
  const Term covers = (position + width)
                          .Call("greater", {cell})
                          .Call("and", {position.Call("less", {cell + input})});
  const Term ones = node.Cast(covers, x.dtype());
  return ones / ones.Call("reduce_sum", {node.Longs({0})});
}

std::string AdaptiveAverage(NodeContext& node, const Term& x, const Ints& sizes) {
  if (sizes.size() != 2) Fail("that is adaptive in three dimensions");
  const Term narrow = x.Call("matmul", {AveragingMatrix(node, x, 3, sizes[1])});
  return AveragingMatrix(node, x, 2, sizes[0]).Call("matmul", {narrow}, {{"transpose_a", true}});
}

// Paddle's ceil_mode keeps a last window that starts beyond the input, and Weir's drops it. Where
// there can be one, more padding takes the mode's place.
void RoundSizesUp(const Ints& kernel, bool counts_padding, Attributes& attributes) {
  const Ints strides = attributes["strides"].AsInts();
  const size_t axes = kernel.size();
  const bool is_same = attributes.contains("auto_pad");
  Ints pads = is_same ? Ints(2 * axes) : attributes["pads"].AsInts();
  bool can_overshoot = false;
  for (size_t axis = 0; axis < axes; ++axis) {
    can_overshoot |= pads[axes + axis] + strides[axis] > kernel[axis];
    pads[axes + axis] += strides[axis] - 1;
  }
  if (!can_overshoot) {
    attributes["ceil_mode"] = true;
  } else if (is_same || counts_padding) {
    Fail("whose ceil_mode can add a window outside the input");
  } else {
    attributes["pads"] = pads;
  }
}

std::string Pool(NodeContext& node, size_t axes) {
  const std::string kind = node.text("pooling_type", "max");
  if (kind != "max" && kind != "avg") Fail("with pooling_type = {}", Quoted(kind));
  const bool is_max = kind == "max";
  const bool counts_padding = !node.flag("exclusive", true) && !is_max;
  const bool rounds_up = node.flag("ceil_mode", false);
  const bool is_adaptive = node.flag("adaptive", false);
  if (OnePerAxis(node, "dilations", axes) != Ints(axes, 1)) Fail("with dilations");
  Attributes attributes = Window(node, axes);
  node.Ignore("ksize");
  const bool is_global = node.flag("global_pooling", false) ||
                         (is_adaptive && node.integers("ksize") == Ints(axes, 1));
  return InChannelsFirst(node, [&](const Term& x) -> std::string {
    if (is_global && is_max) {
      return x.Call("reduce_max", {node.Longs(AxesFrom(2, static_cast<int64_t>(axes) + 2))});
    }
    if (is_global) return x.Call("global_average_pool");
    const Ints kernel = OnePerAxis(node, "ksize", axes);
    if (is_adaptive && is_max) Fail("that takes adaptive maxima of several cells");
    if (is_adaptive) return AdaptiveAverage(node, x, kernel);
    attributes["kernel_shape"] = kernel;
    if (counts_padding) attributes["count_include_pad"] = true;
    if (rounds_up) RoundSizesUp(kernel, counts_padding, attributes);
    return x.Call(is_max ? "max_pool" : "average_pool", {}, attributes);
  });
}

}  // namespace

void AddWindowRules(Rules& rules) {
  for (const std::string type : {"conv2d", "depthwise_conv2d", "conv3d"}) {
    rules.Add(type + " Input=X", type + " X Filter",
              [axes = type == "conv3d" ? 3U : 2U](NodeContext& node) {
                return Convolve(node, axes, false);
              });
  }
  for (const std::string type : {"conv2d_transpose", "depthwise_conv2d_transpose"}) {
    rules.Add(type + " Input=X", type + " X Filter output_size",
              [](NodeContext& node) { return Convolve(node, 2, true); });
  }
  for (const std::string type : {"pool2d", "max_pool2d_with_index", "pool3d"}) {
    rules.Add(type, type + " X ksize kernel_size=ksize",
              [axes = type == "pool3d" ? 3U : 2U](NodeContext& node) { return Pool(node, axes); });
  }
}

}  // namespace weir::paddle_import
