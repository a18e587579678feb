// Ops that reshape, join, divide, repeat and pad.

#include <algorithm>

#include "operators/import/paddle/rules.h"
#include "platform/fail.h"
#include "platform/strings.h"

namespace weir::paddle_import {
namespace {

std::string Flatten(NodeContext& node) {
  const Term x = node.term("X");
  const int64_t rank = std::max<int64_t>(node.rank("X"), 1);
  const int64_t first = AxisWithin(node.integer("start_axis", 1), rank);
  const int64_t last = AxisWithin(node.integer("stop_axis", 1), rank);
  if (first == 1 && last == rank - 1) return x.Call("flatten");
  Ints front(first);
  front.push_back(-1);
  if (last == rank - 1) return x.Call("reshape", {node.Longs(front)});
  return x.Call("reshape", {node.Join({node.Longs(front), node.Sizes(x, last + 1)})});
}

// A listed axis whose size is not 1 stays. Where a size is open, the declared rank tells.
std::string Squeeze(NodeContext& node) {
  const Term x = node.term("X");
  const int64_t rank = node.rank("X");
  const Dims dims = node.type("X").dims.value_or(Dims{});
  Ints listed = node.integers("axes", Ints{});
  if (listed.empty() || rank == 0) listed = AxesFrom(0, rank);
  std::set<int64_t> ones;
  std::set<int64_t> possible;
  for (const int64_t given : listed) {
    const int64_t axis = AxisWithin(given, rank);
    if (dims[axis] == 1) ones.insert(axis);
    if (dims[axis] == 1 || !dims[axis].is_number()) possible.insert(axis);
  }
  const int64_t removed = rank - std::ssize(node.declared_dims().value_or(Dims{}));
  if (ones != possible && removed < std::ssize(possible) && node.declared_dims() != Dims{1}) {
    if (removed != std::ssize(ones)) Fail("where it is not evident which sizes are 1");
    possible = ones;
  }
  if (possible.empty()) return x;
  return node.AsDeclared(x.Call("squeeze", {node.Longs({possible.begin(), possible.end()})}),
                         rank - std::ssize(possible));
}

// Paddle inserts the axes one after another.
std::string Unsqueeze(NodeContext& node) {
  int64_t rank = node.rank("X");
  Ints axes;
  for (const int64_t given : node.integers("axes")) {
    if (std::cmp_greater(++rank, Shape::kMaxRank)) Fail("with too many axes");
    const int64_t axis = AxisWithin(given, rank);
    for (int64_t& earlier : axes) earlier += earlier >= axis ? 1 : 0;
    axes.push_back(axis);
  }
  return node.Call("unsqueeze", {node.input("X"), node.Longs(axes)});
}

std::string Transpose(NodeContext& node) {
  Ints permutation = node.integers("perm");
  for (int64_t& axis : permutation) axis = AxisWithin(axis, std::ssize(permutation));
  return node.Call("transpose", {node.input("X")}, {{"perm", permutation}});
}

std::string Stack(NodeContext& node) {
  const int64_t axis = node.integer("axis", 0);
  const std::string axes = node.Longs({axis});
  Names parts;
  for (const std::string& part : node.inputs("X"))
    parts.push_back(node.Call("unsqueeze", {part, axes}));
  return node.Call("concat", parts, {{"axis", axis}});
}

Names SplitAlong(NodeContext& node, int64_t axis, const std::string& sizes) {
  if (node.node().results.empty()) Fail("without an output");
  node.Ignore("num");
  Names inputs = {node.input("X")};
  if (!sizes.empty()) inputs.push_back(sizes);
  return node.CallForMany(node.node().results.size(), "split", inputs, {{"axis", axis}});
}

Names Split(NodeContext& node) {
  const int64_t axis = AxisWithin(node.integer("axis", 0), node.rank("X"));
  const bool is_fixed = !node.has_input("sections") || node.is_fixed("sections");
  const Ints listed = is_fixed ? node.integers("sections", Ints{}) : Ints{-1};
  if (listed.empty() || node.integer("num", 0) > 0) return SplitAlong(node, axis, "");
  const Term sizes(node, node.List("sections"), DType::kI64);
  if (std::ranges::count(listed, -1) == 0) return SplitAlong(node, axis, sizes);
  const Term rest = node.Sizes(node.input("X"), axis, axis + 1) - sizes.Call("reduce_sum") - 1;
  return SplitAlong(node, axis, node.Call("where", {sizes < 0, rest, sizes}));
}

Names Unstack(NodeContext& node) {
  const int64_t axis = node.integer("axis", 0);
  Names parts = SplitAlong(node, axis, "");
  const std::string axes = node.Longs({axis});
  for (std::string& part : parts) part = node.Call("squeeze", {part, axes});
  return parts;
}

// A size of -1 keeps the input's, as 1 does when broadcasting.
std::string Expand(NodeContext& node) {
  if (!node.is_fixed("shape"))
    return node.term("X").Call("expand", {node.Call("abs", {node.List("shape")})});
  Ints sizes = node.integers("shape");
  std::ranges::replace(sizes, -1, 1);
  return node.Call("expand", {node.input("X"), node.Longs(sizes)});
}

std::string ExpandAs(NodeContext& node) {
  if (!node.has_input("Y")) return Expand(node);
  node.Ignore("shape");
  return node.Call("expand", {node.input("X"), node.Sizes(node.input("Y"))});
}

// The shorter of the input's shape and the repeats gains ones in front.
std::string Tile(NodeContext& node) {
  Term x = node.term("X");
  const int64_t rank = node.rank("X");
  const int64_t count = node.length("repeats");
  if (std::cmp_greater(count, Shape::kMaxRank)) Fail("with too many axes");
  std::string repeats = node.List("repeats");
  if (count > rank) x = x.Call("unsqueeze", {node.Longs(AxesFrom(0, count - rank))});
  if (count < rank) repeats = node.Join({node.Longs(Ints(rank - count, 1)), repeats});
  return x.Call("tile", {repeats});
}

// `order` picks the starts and then the ends from Paddle's list.
std::string PadAxes(NodeContext& node, const Term& x, const Ints& order, const Ints& axes) {
  const std::map<std::string, std::string> modes = {{"constant", "constant"},
                                                    {"reflect", "reflect"},
                                                    {"replicate", "edge"},
                                                    {"circular", "wrap"}};
  const auto mode = modes.find(node.text("mode", "constant"));
  if (mode == modes.end()) Fail("with mode = {}", Quoted(node.text("mode", "")));
  if (node.length("paddings") != std::ssize(order))
    Fail("with {} paddings", node.length("paddings"));
  const std::string pads = node.Call("gather", {node.List("paddings"), node.Longs(order)});
  return x.Call("pad", {pads, node.Number("pad_value", x.dtype(), 0), node.Longs(axes)},
                {{"mode", mode->second}});
}

std::string Pad(NodeContext& node) {
  const Ints axes = AxesFrom(0, node.rank("X"));
  Ints order;
  for (const int64_t end : {0, 1}) {
    for (const int64_t axis : axes) order.push_back(2 * axis + end);
  }
  return PadAxes(node, node.term("X"), order, axes);
}

std::string Pad3d(NodeContext& node) {
  const int64_t first = node.text("data_format", "NCDHW").starts_with("NC") ? 2 : 1;
  return PadAxes(node, node.term("X"), {4, 2, 0, 5, 3, 1}, AxesFrom(first, first + 3));
}

int64_t Factor(NodeContext& node, const char* key) {
  const int64_t factor = node.integer(key, 1);
  if (factor < 1) Fail("with {} = {}", key, factor);
  return factor;
}

std::string PixelShuffle(NodeContext& node) {
  const int64_t factor = Factor(node, "upscale_factor");
  return InChannelsFirst(node, [&](const Term& x) {
    const Term image = node.Sizes(x, 2);
    const Term blocks =
        x.Call("reshape", {node.Join({node.Longs({0, -1, factor, factor}), image})});
    const Term moved = blocks.Call("transpose", {}, {{"perm", Ints{0, 1, 4, 2, 5, 3}}});
    return moved.Call("reshape", {node.Join({node.Longs({0, 0}), image * node.Longs({factor})})});
  });
}

std::string PixelUnshuffle(NodeContext& node) {
  const Term factor = node.Longs({Factor(node, "downscale_factor")});
  return InChannelsFirst(node, [&](const Term& x) {
    const Term blocks = Reshape(
        x, {ShapeOf(x, 0, 2), Extent(x, 2) / factor, factor, Extent(x, 3) / factor, factor});
    return Reshape(formula::Transpose(blocks, {0, 1, 3, 5, 2, 4}),
                   {Extent(x, 0), Extent(x, 1) * factor * factor, ShapeOf(x, 2) / factor});
  });
}

std::string RepeatInterleave(NodeContext& node) {
  node.Ignore("output_size");
  const Term x = node.term("X");
  const int64_t axis = node.integer("axis", 0);
  const Term repeats = node.Longs({Factor(node, "repeats")});
  return Gather(x, Iota(Extent(x, axis) * repeats) / repeats, axis);
}

Names BroadcastTensors(NodeContext& node) {
  const std::vector<Term> tensors = node.terms("X");
  Term like = node.Longs({}).Number(0);
  for (const Term& tensor : tensors) like = like.Call("expand", {ShapeOf(tensor)});
  Names results;
  for (const Term& tensor : tensors) results.push_back(tensor.Call("expand", {ShapeOf(like)}));
  return results;
}

std::string ChannelShuffle(NodeContext& node) {
  const int64_t groups = Factor(node, "groups");
  return InChannelsFirst(node, [&](const Term& x) {
    const Term grouped =
        x.Call("reshape", {node.Join({node.Longs({0, groups, -1}), node.Sizes(x, 2)})});
    return grouped.Call("transpose", {}, {{"perm", Ints{0, 2, 1, 3, 4}}})
        .Call("reshape", {node.Sizes(x)});
  });
}

}  // namespace

void AddShapeRules(Rules& rules) {
  rules.Add("reshape2 ShapeTensor=shape Shape=shape", "reshape X shape", [](NodeContext& node) {
    return node.Call("reshape", {node.input("X"), node.List("shape")});
  });
  rules.Add("flatten_contiguous_range", "flatten X", Flatten);
  rules.Add("flatten2", "", [](NodeContext& node) {
    return node.Call("flatten", {node.input("X")}, {{"axis", node.integer("axis", 1)}});
  });
  rules.Add("squeeze2", "squeeze X axes", Squeeze);
  rules.Add("unsqueeze2 AxesTensorList=axes AxesTensor=axes", "unsqueeze X axes", Unsqueeze);
  rules.Add("transpose2 axis=perm", "transpose X", Transpose);
  rules.Add("concat AxisTensor=axis", "concat X axis", [](NodeContext& node) {
    return node.Call("concat", node.inputs("X"), {{"axis", node.integer("axis", 0)}});
  });
  rules.Add("stack", "stack X", Stack);
  rules.AddMany("split AxisTensor=axis SectionsTensorList=sections", "split X sections axis",
                Split);
  rules.AddMany("", "split_with_num X axis", Split);
  rules.AddMany("unstack", "unstack X", Unstack);
  rules.AddMany("unbind", "unbind X", Unstack);
  rules.Add("expand_v2 Shape=shape expand_shapes_tensor=shape", "expand X shape", Expand);
  rules.Add("expand_as_v2 target_shape=shape", "expand_as X Y target_shape=shape", ExpandAs);
  rules.Add("tile RepeatTimes=repeats repeat_times_tensor=repeats repeat_times=repeats",
            "tile X repeats", Tile);
  rules.Add("pad", "pad X pad_value", Pad);
  rules.Add("pad3d Paddings=paddings value=pad_value", "pad3d X paddings", Pad3d);
  rules.Add("pixel_shuffle", "pixel_shuffle X", PixelShuffle);
  rules.Add("pixel_unshuffle", "pixel_unshuffle X", PixelUnshuffle);
  rules.Add("repeat_interleave Repeats=repeats dim=axis", "repeat_interleave X", RepeatInterleave);
  rules.AddMany("broadcast_tensors", "broadcast_tensors X", BroadcastTensors);
  rules.Add("channel_shuffle", "channel_shuffle X", ChannelShuffle);
}

}  // namespace weir::paddle_import
