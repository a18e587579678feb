// Ops that run along an axis: Scan, and the cumulative ones.

#include <algorithm>
#include <limits>
#include <numeric>

#include "operators/import/onnx/converter.h"
#include "operators/import/onnx/counted_loop.h"
#include "operators/import/onnx/rules.h"
#include "platform/fail.h"

namespace weir::onnx_import {
namespace {

Integers OneForEach(NodeContext& node, const char* name, size_t count) {
  Integers values = node.integers(name, Integers(count));
  if (values.size() != count) Fail("whose {} has {} values, not {}", name, values.size(), count);
  return values;
}

// What is evident about a result of the body, or else declared.
TensorType ResultType(NodeContext& node, const std::string& result, const TensorType& declared) {
  TensorType type = node.converter().draft().FactsOf(result).type;
  if (!type.dims) type.dims = declared.dims;
  if (type.dtype == DType::kUnknown) type.dtype = declared.dtype;
  if (type.dtype != DType::kUnknown) return type;
  if (!node.converter().has_refusals()) Fail("with a scan output whose dtype is not evident");
  return TensorType(DType::kF32);
}

// The stack of shares gets its shape in the first iteration, when that of a share is known.
Term Stack(CountedLoop& loop, const Term& trips, const Term& share, const TensorType& type,
           bool reversed) {
  Shape empty = {0};
  for (const Dim& dim : type.dims.value_or(Dims{}))
    empty.push_back(std::max<int64_t>(dim.value(), 0));
  const Term stack = Flat(loop.AddState(Tensor(type.dtype, empty)));
  const Term missing = trips * Count(share) - Count(stack);
  const Term grown = stack.Call("pad", {Join({List(share.emitter(), {0}), missing})});
  return Scatter(Reshape(grown, {trips, ShapeOf(share)}), loop.index(reversed), share);
}

Term FirstAxisMoved(const Term& stack, const TensorType& share, int64_t axis) {
  if (axis == 0) return stack;
  if (!share.dims) Fail("with scan_output_axes for an output whose rank is not evident");
  Integers perm(share.dims->size());
  std::iota(perm.begin(), perm.end(), 1);
  perm.insert(perm.begin() + static_cast<ptrdiff_t>(NormalizeAxis(axis, perm.size() + 1)), 0);
  return Transpose(stack, perm);
}

std::string Scan(NodeContext& node) {
  if (node.opset() < 9) Fail("in its batched form of opset 8");
  const Graph& body = node.graph("body");
  const auto scanned = static_cast<size_t>(node.integer("num_scan_inputs"));
  const size_t carried = node.input_count() - scanned;
  if (scanned < 1 || scanned > node.input_count() || body.inputs.size() != node.input_count() ||
      body.outputs.size() < std::max(carried, node.output_count()) || node.output_count() == 0) {
    Fail("whose inputs and outputs do not match its body's");
  }
  const size_t stacked = body.outputs.size() - carried;
  const Integers input_axes = OneForEach(node, "scan_input_axes", scanned);
  const Integers input_directions = OneForEach(node, "scan_input_directions", scanned);
  const Integers output_axes = OneForEach(node, "scan_output_axes", stacked);
  const Integers output_directions = OneForEach(node, "scan_output_directions", stacked);

  std::vector<Term> initial;
  for (size_t i = 0; i < carried; ++i) initial.push_back(Input(node, i));
  // If the lengths differ, an index is then out of range, and nothing is dropped quietly.
  Term trips = Extent(Input(node, carried), input_axes[0]);
  for (size_t i = 1; i < scanned; ++i) {
    trips = Max(trips, Extent(Input(node, carried + i), input_axes[i]));
  }
  CountedLoop loop(node, trips, initial);
  Names arguments(loop.state().begin(), loop.state().end());
  for (size_t i = 0; i < scanned; ++i) {
    arguments.push_back(
        Gather(Input(node, carried + i), loop.index(input_directions[i] != 0), input_axes[i]));
  }
  node.Commit(loop.block());
  const Names results = node.converter().ConvertSubGraph(body, loop.block(), arguments);

  std::vector<Term> next;
  std::vector<TensorType> shares;
  for (size_t i = 0; i < carried; ++i) next.push_back(initial[i].Named(results[i]));
  for (size_t i = carried; i < results.size(); ++i) {
    const TensorType& type =
        shares.emplace_back(ResultType(node, results[i], body.outputs[i].type));
    next.push_back(Stack(loop, trips, {node, results[i], type.dtype}, type,
                         output_directions[i - carried] != 0));
  }
  std::vector<Term> last = loop.Finish(next);
  for (size_t i = 0; i < stacked; ++i) {
    last[carried + i] = FirstAxisMoved(last[carried + i], shares[i], output_axes[i]);
  }
  for (size_t i = 1; i < last.size(); ++i) node.SetOutput(i, last[i]);
  return last[0];
}

// Each iteration combines every element with the one at twice the distance of the last.
struct Accumulation {
  Term Shifted(const Term& x, const Term& distance) const {
    const Term front = reverse ? -distance : distance;
    return x.Call("pad", {Join({front, -front}), x.Number(neutral), axis});
  }

  Term Apply(NodeContext& node, const Term& x) const {
    const Term size = Gather(ShapeOf(x), axis);
    const Term one = List(node, {1});
    const Term distances = one.Call("shift_left", {Iota(List(node, {63}))});
    const Term trips = Cast({node, Less(distances, size), DType::kBool}, DType::kI64);
    CountedLoop loop(node, trips.Call("reduce_sum"), {exclusive ? Shifted(x, Min(size, one)) : x});
    const Term partial = loop.state()[0];
    const Term next = combine(partial, Shifted(partial, one.Call("shift_left", {loop.index()})));
    return loop.Finish({next})[0];
  }

  Term axis;
  Term (*combine)(const Term&, const Term&);
  double neutral;
  bool exclusive = false;
  bool reverse = false;
};

std::string CumProd(NodeContext& node) {
  const Accumulation product = {Flat(InputAs(node, 1, DType::kI64)),
                                [](const Term& a, const Term& b) { return a * b; }, 1,
                                node.flag("exclusive", false), node.flag("reverse", false)};
  return Cast(product.Apply(node, WideInput(node, 0)), node.dtype(0));
}

Term LogAddExp(const Term& a, const Term& b) {
  // Two equal infinities have no difference.
  const Term gap = Select(Equal(a, b), a.Number(0), (a - b).Call("abs"));
  return Max(a, b) + (-gap).Call("exp").Call("log1p");
}

std::string LogCumSumExp(NodeContext& node) {
  const Accumulation sum = {List(node, {node.integer("axis", 0)}), LogAddExp,
                            -std::numeric_limits<double>::infinity()};
  return Cast(sum.Apply(node, InputAs(node, 0, DType::kF64)), node.dtype(0));
}

}  // namespace

void AddScanRules(Rules& rules) {
  rules["CumProd"] = CumProd;
  rules["LogCumSumExp"] = LogCumSumExp;
  rules["Scan"] = Scan;
}

}  // namespace weir::onnx_import
