// Ops that find, pick or place elements.

#include "operators/import/index_checks.h"
#include "operators/import/onnx/counted_loop.h"
#include "operators/import/onnx/rules.h"
#include "platform/fail.h"
#include "platform/strings.h"

namespace weir::onnx_import {
namespace {

Term Indices(NodeContext& node, size_t input) { return InputAs(node, input, DType::kI64); }

Term Expanded(const Term& x, const Term& like) { return x.Call("expand", {ShapeOf(like)}); }

Term GatherAlong(const Term& x, const Term& indices, int64_t axis) {
  return x.Call("gather_elements", {indices}, {{"axis", axis}});
}

Term ScatterAlong(const Term& x, const Term& indices, const Term& updates, int64_t axis,
                  const std::string& reduction = "none") {
  const Term places = GatherAlong(Positions(x), indices, axis);
  return Reshape(Scatter(Flat(x), places, updates, reduction), {ShapeOf(x)});
}

std::string TopK(NodeContext& node) {
  // The results are always sorted.
  node.Ignore("sorted");
  const int64_t axis = node.integer("axis", -1);
  const std::string k = node.opset() < 10 ? node.Ints({node.integer("k")}) : node.input(1);
  const std::string indices = node.Call("top_k_indices", {node.input(0), k},
                                        {{"axis", axis}, {"largest", node.flag("largest", true)}});
  node.SetOutput(1, indices);
  return node.Call("gather_elements", {node.input(0), indices}, {{"axis", axis}});
}

std::string NonZero(NodeContext& node) {
  const Term x = Input(node, 0);
  const Term sizes = Unsqueeze(ShapeOf(x), {1});
  const Term axes = Iota(Count(sizes));
  const Term strides = Select(Less(Unsqueeze(axes, {1}), axes), ShapeOf(x), axes.Number(1))
                           .Call("reduce_prod", {node.Ints({1})});
  return (TruePositions(node, Cast(x, DType::kBool)) / strides).Call("mod", {sizes});
}

std::string Compress(NodeContext& node) {
  const Term chosen = TruePositions(node, node.input(1));
  const Term x = Input(node, 0);
  return node.has("axis") ? Gather(x, chosen, node.integer("axis")) : Gather(Flat(x), chosen);
}

std::string NonMaxSuppression(NodeContext& node) {
  const Term boxes = Input(node, 0);
  // Exporters also leave a number out by giving an empty tensor.
  const auto is_given = [&](size_t input) {
    return node.has_input(input) && node.facts(input).type.dims != Dims{0};
  };
  const auto number = [&](size_t input) {
    return is_given(input) ? InputAs(node, input, boxes.dtype()) : boxes.Number(0);
  };
  Names inputs = {boxes.name(), node.input(1), number(2).name(), number(3).name()};
  if (is_given(4)) inputs.push_back(number(4));
  const Term kept(node,
                  node.Call("suppress_boxes", inputs,
                            CopyAttributes(node, "suppress_boxes", {"center_point_box"})),
                  DType::kI64);
  const Term places = Unsqueeze(TruePositions(node, kept > -1), {1});
  const Term line = places / Extent(kept, 2);
  const Term classes = Extent(kept, 1);
  return Join({line / classes, line.Call("mod", {classes}), Gather(Flat(kept), places)}, 1);
}

// Sorts by each column in turn, from the last, which leaves the rows in lexical order.
Term LexicalOrder(NodeContext& node, const Term& rows) {
  CountedLoop loop(node, Extent(rows, 1), {Iota(Extent(rows, 0))});
  const Term order = loop.state()[0];
  const Term column = Gather(Gather(rows, loop.index(true), 1), order);
  return loop.Finish({Gather(order, SortingOrder(column))})[0];
}

std::string Unique(NodeContext& node) {
  const Term x = node.has("axis") ? Input(node, 0) : Flat(Input(node, 0));
  const int64_t axis = node.integer("axis", 0);
  const Term later = Slice(ShapeOf(x, axis), 0, List(node, {1}), List(node, {INT64_MAX}));
  const Term folded = Reshape(
      x, {ShapeOf(x, 0, axis).Call("reduce_prod"), Extent(x, axis), later.Call("reduce_prod")});
  const Term rows = Transpose(folded, {1, 0, 2}).Call("flatten");

  const Term order = LexicalOrder(node, rows);
  const Term numbers = Iota(Extent(rows, 0));
  const Term sorted = Gather(rows, order);
  const Term previous = Gather(sorted, (numbers - 1).Call("relu"));
  const Term same = Cast({node, Equal(sorted, previous), DType::kBool}, DType::kI64);
  const Term is_first = Select(numbers < 1, numbers.Number(1), SumOver(1 - same, {1}).Call("sign"));
  Term firsts = Gather(order, TruePositions(node, is_first > 0));
  Term inverse = Scatter(order, order, is_first.Call("cumsum", {numbers.Number(0)}) - 1);
  if (!node.flag("sorted", true)) {
    const Term by_appearance = SortingOrder(firsts);
    firsts = Gather(firsts, by_appearance);
    inverse = Gather(Inverted(by_appearance), inverse);
  }
  node.SetOutput(1, firsts);
  node.SetOutput(2, inverse);
  node.SetOutput(3, Scatter(firsts * 0, inverse, inverse * 0 + 1, "add"));
  return Gather(x, firsts, axis);
}

std::string OneHot(NodeContext& node) {
  const int64_t axis = node.integer("axis", -1);
  const Term depth = Flat(Indices(node, 1));
  Term hot = Unsqueeze(Indices(node, 0), {axis});
  if (node.opset() >= 11) hot = hot + depth.Where(hot < 0);
  const Term values = Input(node, 2);
  return Select(Equal(hot, Along(Iota(depth), hot, axis)), At(values, 0, 1), At(values, 0, 0));
}

std::string Hardmax(NodeContext& node) {
  const Term input = Input(node, 0);
  // Before opset 13, all the axes from `axis` on counted as one.
  const bool flattens = node.opset() < 13;
  const Term x = flattens ? input.Call("flatten", {}, {{"axis", node.integer("axis", 1)}}) : input;
  const int64_t axis = flattens ? 1 : node.integer("axis", -1);
  const Term largest = x.Call("arg_max", {}, {{"axis", axis}});
  const Term hot(node, Equal(Along(Iota(Extent(x, axis)), x, axis), largest), DType::kBool);
  return Reshape(Cast(hot, x.dtype()), {ShapeOf(input)});
}

// `place` writes the updates into x with a reduction.
template <typename Place>
std::string Scattered(NodeContext& node, const Place& place) {
  const std::string reduction = node.text("reduction", "none");
  if (reduction != "mean") {
    const Term x(node, node.input(0), node.facts(0).type.dtype);
    return place(x, x.Named(node.input(2)), reduction);
  }
  if (!IsFloat(node.dtype(0))) Fail("that takes the mean of integers");
  const Term x = InputAs(node, 0, DType::kF64);
  const Term updates = InputAs(node, 2, DType::kF64);
  const Term counts = place(Expanded(x.Number(1), x), Expanded(x.Number(1), updates), "add");
  return Cast(place(x, updates, "add") / counts, node.dtype(0));
}

std::string ScatterElements(NodeContext& node) {
  return Scattered(node, [&](const Term& x, const Term& updates, const std::string& reduction) {
    return ScatterAlong(x, Indices(node, 1), updates, node.integer("axis", 0), reduction);
  });
}

std::string ScatterNd(NodeContext& node) {
  return Scattered(node, [&](const Term& x, const Term& updates, const std::string& reduction) {
    return x.Call("scatter_nd", {node.input(1), updates}, {{"reduction", reduction}});
  });
}

std::string TensorScatter(NodeContext& node) {
  const std::string mode = node.text("mode", "linear");
  if (mode != "linear" && mode != "circular") Fail("with mode = {}", Quoted(mode));
  const int64_t axis = node.integer("axis", -2);
  const Term cache = Input(node, 0);
  const Term update = Input(node, 1);
  Term indices = Along(Iota(Extent(update, axis)), update, axis);
  if (node.has_input(2)) indices = indices + Along(Indices(node, 2), update, 0);
  if (mode == "circular") indices = indices.Call("mod", {Extent(cache, axis)});
  return ScatterAlong(cache, Expanded(indices, update), update, axis);
}

std::string ReverseSequence(NodeContext& node) {
  const Term x = Input(node, 0);
  const int64_t axis = node.integer("time_axis", 0);
  const Term time = Along(Iota(Extent(x, axis)), x, axis);
  const Term lengths = ValidLengths(Indices(node, 1), Extent(x, axis));
  const Term length = Along(lengths, x, node.integer("batch_axis", 1));
  return GatherAlong(x, Expanded(Select(Less(time, length), length - 1 - time, time), x), axis);
}

// The class is axis 1 of the logarithms.
std::string Likelihood(NodeContext& node, const Term& logarithms) {
  Term labels = Unsqueeze(Indices(node, 1), {1});
  const Term zero = logarithms.Number(0);
  const std::string ignored = node.has("ignore_index")
                                  ? Equal(labels, List(node, {node.integer("ignore_index")}))
                                  : Less(labels, labels);
  labels = NotNegative(Select(ignored, labels.Number(0), labels));
  const Term weights =
      Select(ignored, zero, node.has_input(2) ? Gather(WideInput(node, 2), labels) : zero + 1);
  const Term losses = Select(ignored, zero, -GatherAlong(logarithms, labels, 1) * weights);
  const std::string reduction = node.text("reduction", "mean");
  if (reduction == "none") return Cast(losses.Call("squeeze", {node.Ints({1})}), node.dtype(0));
  if (reduction != "sum" && reduction != "mean") Fail("with reduction = {}", Quoted(reduction));
  const Term total = SumOver(losses, {});
  return Cast(reduction == "sum" ? total : total / SumOver(weights, {}), node.dtype(0));
}

std::string SoftmaxCrossEntropyLoss(NodeContext& node) {
  const Term logarithms = WideInput(node, 0).Call("log_softmax", {}, {{"axis", 1}});
  node.SetOutput(1, Cast(logarithms, node.dtype(0)));
  return Likelihood(node, logarithms);
}

}  // namespace

void AddSelectionRules(Rules& rules) {
  rules["Compress"] = Compress;
  rules["Hardmax"] = Hardmax;
  rules["NegativeLogLikelihoodLoss"] = [](NodeContext& node) {
    return Likelihood(node, WideInput(node, 0));
  };
  rules["NonMaxSuppression"] = NonMaxSuppression;
  rules["NonZero"] = NonZero;
  rules["OneHot"] = OneHot;
  rules["ReverseSequence"] = ReverseSequence;
  rules["Scatter"] = ScatterElements;
  rules["ScatterElements"] = ScatterElements;
  rules["ScatterND"] = ScatterNd;
  rules["SoftmaxCrossEntropyLoss"] = SoftmaxCrossEntropyLoss;
  rules["TensorScatter"] = TensorScatter;
  rules["TopK"] = TopK;
  rules["Unique"] = Unique;
}

}  // namespace weir::onnx_import
