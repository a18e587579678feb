// Ops that run along an axis: Scan, and the cumulative ones.

#include <algorithm>
#include <limits>
#include <numeric>

#include "operators/import/index_checks.h"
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

// Its inputs are the initial state and then what it scans; its outputs the last state and then the
// stacks.
class ScanWriter {
 public:
  explicit ScanWriter(NodeContext& node) : node_(node), body_(node.graph("body")) {
    for (size_t i = is_batched() ? 1 : 0; i < node.input_count(); ++i) {
      inputs_.push_back(Input(node, i));
    }
    const auto scanned = static_cast<size_t>(node.integer("num_scan_inputs"));
    carried_ = inputs_.size() - scanned;
    if (scanned < 1 || scanned > inputs_.size() || body_.inputs.size() != inputs_.size() ||
        body_.outputs.size() < std::max(carried_, node.output_count()) ||
        node.output_count() == 0) {
      Fail("whose inputs and outputs do not match its body's");
    }
    const size_t stacked = body_.outputs.size() - carried_;
    input_axes_ = OneForEach(node, "scan_input_axes", scanned);
    input_directions_ =
        OneForEach(node, is_batched() ? "directions" : "scan_input_directions", scanned);
    output_axes_ = OneForEach(node, "scan_output_axes", stacked);
    output_directions_ = OneForEach(node, "scan_output_directions", stacked);
  }

  std::string Write() {
    const std::vector<Term> last = is_batched() ? RunEach() : Run(inputs_, Longest(inputs_));
    for (size_t i = 1; i < last.size(); ++i) node_.SetOutput(i, last[i]);
    return last[0];
  }

 private:
  // In opset 8 all tensors have a batch in front, and the first input may list its lengths.
  bool is_batched() const { return node_.opset() < 9; }

  // If the lengths differ, an index is then out of range, and nothing is dropped quietly.
  Term Longest(const std::vector<Term>& inputs) const {
    Term length = Extent(inputs[carried_], input_axes_[0]);
    for (size_t i = 1; i < input_axes_.size(); ++i) {
      length = Max(length, Extent(inputs[carried_ + i], input_axes_[i]));
    }
    return length;
  }

  std::vector<Term> Run(const std::vector<Term>& inputs, const Term& trips,
                        const CountedLoop* outer = nullptr) {
    CountedLoop loop(node_, trips, {inputs.begin(), inputs.begin() + carried_}, outer);
    Names arguments(loop.state().begin(), loop.state().end());
    for (size_t i = 0; i < input_axes_.size(); ++i) {
      arguments.push_back(
          Gather(inputs[carried_ + i], loop.index(input_directions_[i] != 0), input_axes_[i]));
    }
    node_.Commit(loop.block());
    const Names results = node_.converter().ConvertSubGraph(body_, loop.block(), arguments);

    std::vector<Term> next;
    std::vector<TensorType> shares;
    for (size_t i = 0; i < results.size(); ++i) {
      if (i < carried_) {
        next.push_back(inputs[i].Named(results[i]));
        continue;
      }
      const TensorType& type =
          shares.emplace_back(ResultType(node_, results[i], body_.outputs[i].type));
      next.push_back(Stack(loop, trips, {node_, results[i], type.dtype}, type,
                           output_directions_[i - carried_] != 0));
    }
    std::vector<Term> last = loop.Finish(next);
    for (size_t i = 0; i < shares.size(); ++i) {
      last[carried_ + i] = FirstAxisMoved(last[carried_ + i], shares[i], output_axes_[i]);
    }
    return last;
  }

  // The stacks of a shorter sequence end in zeros.
  std::vector<Term> RunEach() {
    const Term batch = Extent(inputs_.back(), 0);
    CountedLoop loop(node_, batch, {});
    std::vector<Term> items;
    for (const Term& input : inputs_) items.push_back(Gather(input, loop.index()));
    const Term longest = Longest(items);
    Term trips = longest;
    if (node_.has_input(0)) {
      trips = ValidLengths(Gather(InputAs(node_, 0, DType::kI64), Flat(loop.index())), longest);
    }
    std::vector<Term> next = Run(items, trips, &loop);
    for (size_t i = 0; i < next.size(); ++i) {
      const Term zero = List(node_, {0});
      if (i >= carried_) next[i] = next[i].Call("pad", {Join({zero, longest - trips}), "", zero});
      next[i] = Stack(loop, batch, next[i], TensorType(next[i].dtype()), false);
    }
    return loop.Finish(next);
  }

  NodeContext& node_;
  const Graph& body_;
  std::vector<Term> inputs_;
  size_t carried_;
  Integers input_axes_;
  Integers input_directions_;
  Integers output_axes_;
  Integers output_directions_;
};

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
  rules["Scan"] = [](NodeContext& node) { return ScanWriter(node).Write(); };
}

}  // namespace weir::onnx_import
