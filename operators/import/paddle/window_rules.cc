// Convolution and pooling.

#include <limits>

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

// What SAME adds along each spatial axis. A transposed convolution takes it from its input too.
Term SamePadding(const Term& x, const Term& strides, const Term& kernel) {
  const Term input = ShapeOf(x, 2);
  return ((input - 1) / strides * strides + kernel - input).Call("relu");
}

// The padding before each spatial axis, and after each.
std::vector<Term> PadsOf(NodeContext& node, const Term& x, const Term& kernel,
                         const Attributes& window) {
  if (!window.contains("auto_pad")) return Split(node.Longs(window.at("pads").AsInts()), 2, 0);
  const Term same = SamePadding(x, node.Longs(window.at("strides").AsInts()), kernel);
  return {same / 2, same - same / 2};
}

// Where the padding depends on sizes, the whole result is computed and then cropped.
std::string ConvolveTransposed(NodeContext& node, const Term& x, Attributes attributes) {
  const Ints strides = attributes["strides"].AsInts();
  const Ints extra = WindowNumbers(node, "output_padding", {});
  const bool is_sized = node.has("output_size") && node.length("output_size") > 0;
  node.Ignore("output_size");
  if (!attributes.contains("auto_pad") && !is_sized) {
    attributes["output_padding"] = extra;
    return x.Call("conv_transpose", {node.input("Filter")}, attributes);
  }
  const std::vector<Term> pads = PadsOf(node, x, ShapeOf(node.term("Filter"), 2), attributes);
  attributes.erase("auto_pad");
  attributes.erase("pads");
  const Term whole = x.Call("conv_transpose", {node.input("Filter")}, attributes);
  Term back = extra.empty() ? -pads[1] : node.Longs(extra) - pads[1];
  if (is_sized) back = back.Named(node.List("output_size")) + pads[0] - ShapeOf(whole, 2);
  const Term axes = node.Longs(AxesFrom(2, 2 + std::ssize(strides)));
  return whole.Call("pad", {Join({-pads[0], back}), "", axes});
}

std::string Convolve(NodeContext& node, size_t axes, bool transposed) {
  Attributes attributes = Window(node, axes);
  attributes["group"] = node.integer("groups", 1);
  const Ints dilations = OnePerAxis(node, "dilations", axes);
  // Paddle's SAME also resets the dilations.
  if (!attributes.contains("auto_pad")) attributes["dilations"] = dilations;
  return InChannelsFirst(node, [&](const Term& x) -> std::string {
    if (transposed) return ConvolveTransposed(node, x, attributes);
    return x.Call("conv", {node.input("Filter")}, attributes);
  });
}

// Cell i covers the positions from floor(i * input / cells) up to ceil((i + 1) * input / cells).
// All read as many as the widest can have, and repeat their last.
Term PoolAdaptively(NodeContext& node, const Term& x, int64_t axis, int64_t count, bool is_max) {
  if (count < 1) Fail("with 0 in ksize");
  const Term input = Extent(x, axis);
  const Term cells = node.Longs({count});
  const Term cell = Unsqueeze(Iota(cells), {1});
  const Term end = ((cell + 1) * input + cells - 1) / cells;
  const Term positions = cell * input / cells + Iota(input / cells + 2);
  const Term taps = Gather(x, Min(positions, end - 1), axis);
  if (is_max) return taps.Call("reduce_max", {node.Longs({axis + 1})}, {{"keepdims", false}});
  const Ints later = AxesFrom(2, node.rank("X") - axis + 1);
  Term covers(node, Less(positions, end), DType::kBool);
  if (!later.empty()) covers = Unsqueeze(covers, later);
  return SumOver(taps.Where(covers), {axis + 1}) / SumOver(Cast(covers, x.dtype()), {1});
}

// The columns of a convolution, as that with filters which each pick one element of the window.
std::string Unfold(NodeContext& node) {
  const Term x = node.term("X");
  const Term window = node.Longs(OnePerAxis(node, "kernel_sizes", 2));
  const Term taps = window.Call("reduce_prod");
  const Term picks(node, Equal(Unsqueeze(Iota(taps), {1}), Iota(taps)), DType::kBool);
  const Term one = node.Longs({1});
  const Term filters = Reshape(Cast(picks, x.dtype()), {taps, one, window});
  const Term planes = Reshape(x, {Extent(x, 0) * Extent(x, 1), one, ShapeOf(x, 2)});
  const Term columns = planes.Call("conv", {filters},
                                   {{"strides", OnePerAxis(node, "strides", 2)},
                                    {"dilations", OnePerAxis(node, "dilations", 2)},
                                    {"pads", WindowNumbers(node, "paddings", Ints(4))}});
  return Reshape(columns,
                 {Extent(x, 0), Extent(x, 1) * taps, Extent(columns, 2) * Extent(columns, 3)});
}

struct Pooling {
  bool is_max;
  bool counts_padding;
  bool rounds_up;
  Ints kernel;
  Attributes window;
};

// Unlike Weir, Paddle keeps a last window that starts beyond the input, and its averages count as
// much padding after an axis as there is before it.
bool DiffersAtTheEnd(const Pooling& pool) {
  const size_t axes = pool.kernel.size();
  const bool is_same = pool.window.contains("auto_pad");
  if (is_same && pool.counts_padding) return true;
  const Ints pads = is_same ? Ints(2 * axes) : pool.window.at("pads").AsInts();
  const Ints strides = pool.window.at("strides").AsInts();
  for (size_t axis = 0; axis < axes; ++axis) {
    if (pool.rounds_up && pads[axes + axis] + strides[axis] > pool.kernel[axis]) return true;
    if (pool.counts_padding && pads[axes + axis] != pads[axis]) return true;
  }
  return false;
}

// Pads first, so that all windows are whole, and then corrects what the averages were divided by.
Term PoolPadded(NodeContext& node, const Term& x, const Pooling& pool) {
  const Ints strides = pool.window.at("strides").AsInts();
  const std::vector<Term> pads = PadsOf(node, x, node.Longs(pool.kernel), pool.window);
  const Term after = pool.rounds_up ? pads[1] + node.Longs(strides) - 1 : pads[1];
  const Ints axes = AxesFrom(2, 2 + std::ssize(strides));
  const Term filler = x.Number(pool.is_max ? std::numeric_limits<float>::lowest() : 0);
  Term y = x.Call("pad", {Join({pads[0], after}), filler, node.Longs(axes)})
               .Call(pool.is_max ? "max_pool" : "average_pool", {},
                     {{"kernel_shape", pool.kernel}, {"strides", strides}});
  if (pool.is_max) return y;
  for (int64_t i = 0; i < std::ssize(axes); ++i) {
    const Term before = At(pads[0], 0, i);
    const Term size = node.Longs({pool.kernel[i]});
    const Term start = Iota(Extent(y, axes[i])) * node.Longs({strides[i]}) - before;
    const Term count = pool.counts_padding
                           ? Min(start + size, Extent(x, axes[i]) + before) - start
                           : Min(start + size, Extent(x, axes[i])) - start.Call("relu");
    y = y * Along(Cast(size, y.dtype()) / Cast(count, y.dtype()), y, axes[i]);
  }
  return y;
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
    if (is_adaptive) {
      Term y = x;
      for (int64_t i = 0; i < std::ssize(kernel); ++i)
        y = PoolAdaptively(node, y, 2 + i, kernel[i], is_max);
      return y;
    }
    const Pooling pool = {is_max, counts_padding, rounds_up, kernel, attributes};
    if (DiffersAtTheEnd(pool)) return PoolPadded(node, x, pool);
    attributes["kernel_shape"] = kernel;
    if (counts_padding) attributes["count_include_pad"] = true;
    if (rounds_up) attributes["ceil_mode"] = true;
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
  rules.Add("conv3d_transpose Input=X", "conv3d_transpose X Filter",
            [](NodeContext& node) { return Convolve(node, 3, true); });
  rules.Add("unfold", "unfold X", Unfold);
  for (const std::string type : {"pool2d", "max_pool2d_with_index", "pool3d"}) {
    rules.Add(type, type + " X ksize kernel_size=ksize",
              [axes = type == "pool3d" ? 3U : 2U](NodeContext& node) { return Pool(node, axes); });
  }
}

}  // namespace weir::paddle_import
