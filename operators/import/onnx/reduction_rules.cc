#include <limits>
#include <utility>

#include "operators/import/onnx/rules.h"
#include "platform/fail.h"

namespace weir::onnx_import {
namespace {

// The opsets in which `axes` turned from an attribute into an input.
constexpr int64_t kSumTakesAxesInput = 13;
constexpr int64_t kOthersTakeAxesInput = 18;

// The axes and attributes of a node, to be applied to any value.
class Reduction {
 public:
  explicit Reduction(NodeContext& node, int64_t axes_input_since = kOthersTakeAxesInput)
      : node_(node), attributes_(CopyAttributes(node, "reduce_sum", {"keepdims"})) {
    if (node.opset() >= axes_input_since) {
      axes_ = node.optional_input(1);
      attributes_.merge(CopyAttributes(node, "reduce_sum", {"noop_with_empty_axes"}));
    } else if (node.has("axes")) {
      axes_ = node.Ints(node.integers("axes"));
    }
  }

  std::string Apply(const std::string& type, const std::string& value) const {
    return node_.Call(type, axes_.empty() ? Names{value} : Names{value, axes_}, attributes_);
  }
  std::string Sum(const std::string& value) const { return Apply("reduce_sum", value); }

  Reduction KeepingDims() const {
    Reduction kept = *this;
    kept.attributes_["keepdims"] = true;
    return kept;
  }

 private:
  NodeContext& node_;
  Attributes attributes_;
  std::string axes_;
};

Rule Reduce(std::string type, int64_t axes_input_since = kOthersTakeAxesInput) {
  return [type = std::move(type), axes_input_since](NodeContext& node) {
    return Reduction(node, axes_input_since).Apply(type, node.input(0));
  };
}

std::string ReduceL1(NodeContext& node) {
  return Reduction(node).Sum(node.Call("abs", {node.input(0)}));
}

std::string ReduceSumSquare(NodeContext& node) {
  return Reduction(node).Sum(node.Call("mul", {node.input(0), node.input(0)}));
}

std::string ReduceL2(NodeContext& node, const std::string& x, DType /*dtype*/) {
  return node.Call("sqrt", {Reduction(node).Sum(node.Call("mul", {x, x}))});
}

std::string ReduceLogSum(NodeContext& node, const std::string& x, DType /*dtype*/) {
  return node.Call("log", {Reduction(node).Sum(x)});
}

// Shifts by the maximum, so that exp cannot overflow. An infinite shift would give NaN.
std::string ReduceLogSumExp(NodeContext& node, const std::string& x, DType dtype) {
  const double largest = dtype == DType::kF64 ? std::numeric_limits<double>::max()
                                              : double{std::numeric_limits<float>::max()};
  const Reduction reduction(node);
  const std::string shift = node.Call("clip", {reduction.KeepingDims().Apply("reduce_max", x)},
                                      {{"min", -largest}, {"max", largest}});
  const std::string sum = reduction.Sum(node.Call("exp", {node.Call("sub", {x, shift})}));
  // Summing the shift only drops its axes of size 1, where keepdims says so.
  return node.Call("add", {node.Call("log", {sum}), reduction.Sum(shift)});
}

std::string LpNormalization(NodeContext& node, const std::string& x, DType dtype) {
  const int64_t p = node.integer("p", 2);
  if (p != 1 && p != 2) Fail("with p = {}", p);
  const std::string powers = p == 1 ? node.Call("abs", {x}) : node.Call("mul", {x, x});
  std::string norm = node.Call("reduce_sum", {powers, node.Ints({node.integer("axis", -1)})});
  if (p == 2) norm = node.Call("sqrt", {norm});
  const std::string zero = node.Scalar(dtype, 0);
  return node.Call("where", {node.Call("equal", {norm, zero}), zero, node.Call("div", {x, norm})});
}

std::string GlobalLpPool(NodeContext& node, const std::string& x, DType dtype) {
  const auto p = static_cast<double>(node.integer("p", 2));
  if (p < 1) Fail("with p = {}", p);
  const std::string powers = node.Call("pow", {node.Call("abs", {x}), node.Scalar(dtype, p)});
  const std::string sum =
      node.Call("reduce_sum", {powers, AxesFrom(node, 2)}, {{"noop_with_empty_axes", true}});
  return node.Call("pow", {sum, node.Scalar(dtype, 1 / p)});
}

std::string MeanVarianceNormalization(NodeContext& node, const std::string& x, DType dtype) {
  const std::string axes = node.Ints(node.integers("axes", {{0, 2, 3}}));
  const std::string centered = node.Call("sub", {x, node.Call("reduce_mean", {x, axes})});
  const std::string variance =
      node.Call("reduce_mean", {node.Call("mul", {centered, centered}), axes});
  const std::string epsilon = node.Scalar(dtype, node.number("epsilon", 1e-9F));
  return node.Call("div", {centered, node.Call("add", {node.Call("sqrt", {variance}), epsilon})});
}

}  // namespace

void AddReductionRules(Rules& rules) {
  rules["CumSum"] = SameAs("cumsum", 2, 0, {"exclusive", "reverse"});
  rules["ArgMax"] = SameAs("arg_max", 1, 0, {"axis", "keepdims", "select_last_index"});
  rules["ArgMin"] = SameAs("arg_min", 1, 0, {"axis", "keepdims", "select_last_index"});
  rules["GlobalLpPool"] = InFloats(GlobalLpPool);
  rules["LpNormalization"] = InFloats(LpNormalization);
  rules["MeanVarianceNormalization"] = InFloats(MeanVarianceNormalization);
  rules["ReduceL1"] = ReduceL1;
  rules["ReduceL2"] = InFloats(ReduceL2);
  rules["ReduceLogSum"] = InFloats(ReduceLogSum);
  rules["ReduceLogSumExp"] = InFloats(ReduceLogSumExp);
  rules["ReduceMax"] = Reduce("reduce_max");
  rules["ReduceMean"] = Reduce("reduce_mean");
  rules["ReduceMin"] = Reduce("reduce_min");
  rules["ReduceProd"] = Reduce("reduce_prod");
  rules["ReduceSum"] = Reduce("reduce_sum", kSumTakesAxesInput);
  rules["ReduceSumSquare"] = ReduceSumSquare;
}

}  // namespace weir::onnx_import
