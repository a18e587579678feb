// Ops that sample, crop and unpool images.

#include <algorithm>
#include <numeric>

#include "operators/import/index_checks.h"
#include "operators/import/onnx/counted_loop.h"
#include "operators/import/onnx/rules.h"
#include "operators/import/sampling.h"
#include "platform/fail.h"
#include "platform/strings.h"

namespace weir::onnx_import {
namespace {

using enum DType;

// The fixed size of a list, or of another input's last axis.
int64_t LastSize(NodeContext& node, size_t input) {
  const Dims dims = node.facts(input).type.dims.value_or(Dims{});
  if (dims.empty() || dims.back().value() < 1 || dims.back().value() > int64_t{Shape::kMaxRank}) {
    Fail("where the number of spatial axes is not evident");
  }
  return dims.back().value();
}

std::string GridSample(NodeContext& node) {
  const int64_t axes = node.opset() < 20 ? 2
                       : node.rank(0)    ? RankOf(node, 0) - 2
                                         : LastSize(node, 1);
  if (axes < 1) Fail("of an input without spatial axes");
  const Term x = IsFloat(node.dtype(0)) ? WideInput(node, 0) : InputAs(node, 0, kF64);
  const Sampling sampling = {node.text("mode", "linear"), node.text("padding_mode", "zeros"),
                             node.flag("align_corners", false)};
  return Cast(SampledAtGrid(x, InputAs(node, 1, x.dtype()), axes, sampling), node.dtype(0));
}

// Samples the input under each entry of each window, and multiplies these columns by the filters.
std::string DeformConv(NodeContext& node) {
  node.Ignore("kernel_shape");
  const int64_t axes = node.rank(1) ? RankOf(node, 1) - 2 : RankOf(node, 0) - 2;
  if (axes < 1) Fail("of an input without spatial axes");
  const Term input = WideInput(node, 0);
  const Term filters = WideInput(node, 1);
  const Term strides = List(node, node.integers("strides", Integers(axes, 1)));
  const Term dilations = List(node, node.integers("dilations", Integers(axes, 1)));
  const std::vector<Term> pads = Split(List(node, node.integers("pads", Integers(2 * axes))), 2, 0);
  const Term kernel = ShapeOf(filters, 2);
  const Term places =
      (ShapeOf(input, 2) + pads[0] + pads[1] - (kernel - 1) * dilations - 1) / strides + 1;
  const Term entries = kernel.Call("reduce_prod");
  const Term windows = places.Call("reduce_prod");
  // The channels that share offsets count as an image of their own.
  const Term shares = List(node, {node.integer("offset_group", 1)});
  const Term images = ShapeOf(input, 0, 1) * shares;
  const Term x = Reshape(input, {images, ShapeOf(input, 1, 2) / shares, ShapeOf(input, 2)});
  const Term offsets = Reshape(WideInput(node, 2), {images, entries, List(node, {axes}), windows});
  const Term points = Join({images, entries * windows, List(node, {1})});
  std::vector<Taps> taps;
  taps.reserve(axes);
  for (int64_t axis = 0; axis < axes; ++axis) {
    const auto coordinates = [&](const Term& sizes, const Term& steps) {
      const Term zeros = Filled(sizes, kI64, 0);
      return Flat(Along(Iota(Extent(zeros, axis)), zeros, axis) + zeros) * At(steps, 0, axis);
    };
    const Term entry = Unsqueeze(coordinates(kernel, dilations), {1}) - At(pads[0], 0, axis);
    const Term regular = Cast(entry + coordinates(places, strides), x.dtype());
    const Taps own = TapsAround(Reshape(At(offsets, 2, axis) + regular, {points}), "linear");
    const Term extent = Extent(x, 2 + axis);
    taps.push_back(Clamped(ZerosOutside(own, Cast(extent, x.dtype())), extent));
  }
  Term samples = Sampled(x, taps);
  if (node.has_input(4)) samples = samples * Reshape(WideInput(node, 4), {points});
  const Term groups = List(node, {node.integer("group", 1)});
  const Term depth = ShapeOf(filters, 1, 2) * entries;
  const Term batch = ShapeOf(input, 0, 1);
  const Term columns = Reshape(Transpose(samples, {0, 2, 1}), {batch, groups, depth, windows});
  const Term rows = Reshape(filters, {groups, ShapeOf(filters, 0, 1) / groups, depth});
  const Term y = Reshape(rows.Call("matmul", {columns}), {batch, ShapeOf(filters, 0, 1), places});
  return Cast(node.has_input(3) ? y + Along(WideInput(node, 3), y, 1) : y, node.dtype(0));
}

std::string AffineGrid(NodeContext& node) {
  const bool corners = node.flag("align_corners", false);
  const int64_t axes = node.facts(1).type.shape() ? LastSize(node, 1) - 2 : LastSize(node, 0) - 1;
  const Term theta = InputAs(node, 0, kF64);
  const Term sizes = Slice(Input(node, 1), 0, List(node, {2}), List(node, {INT64_MAX}));
  const Term ones = Filled(sizes, kF64, 1);
  std::vector<Term> columns = {Unsqueeze(Flat(ones), {1})};
  for (int64_t axis = 0; axis < axes; ++axis) {
    const Term size = Cast(Extent(ones, axis), kF64);
    const Term offsets = Cast(Iota(Extent(ones, axis)), kF64) * 2 + 1 - size;
    const Term line = offsets / (corners ? Max(size - 1, size.Number(1)) : size);
    columns.insert(columns.begin(), Unsqueeze(Flat(Along(line, ones, axis) * ones), {1}));
  }
  const Term grid = Join(columns, 1).Call("matmul", {theta}, {{"transpose_b", true}});
  return Cast(Reshape(grid, {ShapeOf(theta, 0, 1), sizes, List(node, {axes})}), node.dtype(0));
}

// The share of each pixel along one axis in each bin of a region: [bins, pixels].
Term BinWeights(NodeContext& node, const Term& start, const Term& end, const char* bins_attribute,
                const Term& extent, bool half_pixel) {
  const Term bins = List(node, {node.integer(bins_attribute, 1)});
  const Term length = half_pixel ? end - start : Max(end - start, start.Number(1));
  const Term bin = length / Cast(bins, start.dtype());
  const int64_t ratio = node.integer("sampling_ratio", 0);
  const Term samples = ratio > 0 ? List(node, {ratio}) : Cast(bin.Call("ceil"), kI64).Call("relu");
  const auto counting = [&](const Term& size) { return Cast(Iota(size), start.dtype()); };
  const Term count = Cast(Max(samples, samples.Number(1)), start.dtype());
  const Term at =
      start +
      (Unsqueeze(counting(bins), {1, 2}) + (Unsqueeze(counting(samples), {1}) + 0.5) / count) * bin;
  const Term size = Cast(extent, start.dtype());
  const Term distances = (Min(at.Call("relu"), size - 1) - counting(extent)).Call("abs");
  const std::string outside = node.Call("or", {at < -1, Less(size, at)});
  return SumOver(Select(outside, at.Number(0), (1 - distances).Call("relu")), {1}) / count;
}

std::string RoiAlign(NodeContext& node) {
  const std::string mode = node.text("mode", "avg");
  if (mode != "avg") Fail("with mode = {}", Quoted(mode));
  const std::string coordinates = node.text("coordinate_transformation_mode",
                                            node.opset() < 16 ? "output_half_pixel" : "half_pixel");
  const bool half_pixel = coordinates == "half_pixel";
  if (!half_pixel && coordinates != "output_half_pixel") {
    Fail("with coordinate_transformation_mode = {}", Quoted(coordinates));
  }
  const Term x = WideInput(node, 0);
  const Term boxes = WideInput(node, 1) * node.number("spatial_scale", 1) - (half_pixel ? 0.5 : 0);
  const Term bins = List(node, {node.integer("output_height", 1), node.integer("output_width", 1)});
  const Term regions = ShapeOf(boxes, 0, 1);
  const Term owners = NotNegative(Input(node, 2));
  CountedLoop loop(node, regions, {Filled(Join({regions, ShapeOf(x, 1, 2), bins}), x.dtype(), 0)});
  const std::vector<Term> box = Split(Gather(boxes, loop.index()), 4, 0);
  const Term rows = BinWeights(node, box[1], box[3], "output_height", Extent(x, 2), half_pixel);
  const Term columns = BinWeights(node, box[0], box[2], "output_width", Extent(x, 3), half_pixel);
  const Term image = Gather(x, Gather(owners, loop.index()));
  const Term pooled =
      rows.Call("matmul", {image}).Call("matmul", {columns}, {{"transpose_b", true}});
  return Cast(loop.Finish({Scatter(loop.state()[0], loop.index(), pooled)})[0], node.dtype(0));
}

std::string CenterCropPad(NodeContext& node) {
  const Term x = Input(node, 0);
  const Term axes = node.has("axes") ? List(node, node.integers("axes")) : Iota(Count(ShapeOf(x)));
  const Term growth = InputAs(node, 1, kI64) - Gather(ShapeOf(x), axes);
  const Term front = growth / 2;
  return x.Call("pad", {Join({front, growth - front}), "", axes});
}

// A transposed convolution, each of whose filters puts one entry of a column in its place.
std::string Col2Im(NodeContext& node) {
  const int64_t axes = LastSize(node, 1);
  const Term x = IsFloat(node.dtype(0)) ? Input(node, 0) : InputAs(node, 0, kF64);
  const Term image = Input(node, 1);
  const Term block = Input(node, 2);
  const Term pads = List(node, node.integers("pads", Integers(2 * axes)));
  const std::vector<Term> sides = Split(pads, 2, 0);
  const Term strides = List(node, node.integers("strides", Integers(axes, 1)));
  const Term dilations = List(node, node.integers("dilations", Integers(axes, 1)));
  const Term padded = image + sides[0] + sides[1];
  const Term windows = (padded - (block - 1) * dilations - 1) / strides + 1;
  const Term entries = block.Call("reduce_prod");
  const Term channels = ShapeOf(x, 1, 2) / entries;
  const Term identity(node, Equal(Unsqueeze(Iota(entries), {1}), Iota(entries)), kBool);
  const Term reach =
      Reshape(x, {ShapeOf(x, 0, 1) * channels, entries, windows})
          .Call("conv_transpose",
                {Reshape(Cast(identity, x.dtype()), {entries, List(node, {1}), block})},
                CopyAttributes(node, "conv_transpose", {"strides", "dilations"}));
  const Term spatial = Iota(List(node, {axes})) + 2;
  const Term whole =
      reach.Call("pad", {Join({image * 0, padded - ShapeOf(reach, 2)}), "", spatial});
  const Term cropped = whole.Call("pad", {-pads, "", spatial});
  return Cast(Reshape(cropped, {ShapeOf(x, 0, 1), channels, image}), node.dtype(0));
}

std::string LpPool(NodeContext& node) {
  if (node.flag("ceil_mode", false)) Fail("with ceil_mode = 1");
  const auto p = static_cast<double>(node.integer("p", 2));
  if (p < 1) Fail("with p = {}", p);
  Attributes attributes = WindowAttributes(node, "average_pool", {"kernel_shape"});
  attributes["count_include_pad"] = true;
  const Term x = WideInput(node, 0);
  const Term mean = x.Call("abs").Call("pow", {x.Number(p)}).Call("average_pool", {}, attributes);
  const Term taps = Cast(List(node, node.integers("kernel_shape")).Call("reduce_prod"), x.dtype());
  return Cast((mean * taps).Call("pow", {x.Number(1 / p)}), node.dtype(0));
}

std::string MaxUnpool(NodeContext& node) {
  const Term x = Input(node, 0);
  const Integers kernel = node.integers("kernel_shape");
  const Term strides = List(node, node.integers("strides", Integers(kernel.size(), 1)));
  const std::vector<Term> pads =
      Split(List(node, node.integers("pads", Integers(2 * kernel.size()))), 2, 0);
  const Term sizes = (ShapeOf(x, 2) - 1) * strides + List(node, kernel) - pads[0] - pads[1];
  const Term shape = node.has_input(2) ? Input(node, 2) : Join({ShapeOf(x, 0, 2), sizes});
  const Term places = NotNegative(Input(node, 1));
  return Reshape(Scatter(Flat(Filled(shape, x.dtype(), 0)), places, x), {shape});
}

}  // namespace

// Pools each element's place in the order of size, which unlike its value tells where it is.
std::string MaxPoolIndices(NodeContext& node, const Attributes& window) {
  const Term x = Input(node, 0);
  const Term order = SortingOrder(Flat(x), true);
  const Term places = Reshape(Cast(Inverted(order), kF64), {ShapeOf(x)});
  const Term indices = Gather(order, Cast(-(-places).Call("max_pool", {}, window), kI64));
  if (!node.flag("storage_order", false)) return indices;
  Integers perm(2 + node.integers("kernel_shape").size());
  std::iota(perm.begin(), perm.end(), 0);
  std::reverse(perm.begin() + 2, perm.end());
  return Gather(Flat(Transpose(Positions(Transpose(x, perm)), perm)), indices);
}

void AddImageRules(Rules& rules) {
  rules["AffineGrid"] = AffineGrid;
  rules["CenterCropPad"] = CenterCropPad;
  rules["Col2Im"] = Col2Im;
  rules["DeformConv"] = DeformConv;
  rules["GridSample"] = GridSample;
  rules["LpPool"] = LpPool;
  rules["MaxUnpool"] = MaxUnpool;
  rules["RoiAlign"] = RoiAlign;
}

}  // namespace weir::onnx_import
