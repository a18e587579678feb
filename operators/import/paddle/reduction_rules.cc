#include <cmath>

#include "operators/import/paddle/rules.h"
#include "platform/fail.h"

namespace weir::paddle_import {
namespace {

std::string Reduce(NodeContext& node, const std::string& type, const Term& x, const Ints& axes) {
  const bool takes_all = node.flag("reduce_all", false) || axes.empty() || node.rank("X") == 0;
  const bool keeps = node.flag("keepdim", false);
  const Names listed = takes_all ? Names{} : Names{node.Longs(axes)};
  const Term result = x.Call(type, listed, {{"keepdims", keeps}});
  const int64_t left = takes_all ? 0 : node.rank("X") - std::ssize(axes);
  return keeps ? result.name() : node.AsDeclared(result, left);
}

// Sums of bools and of i32 are i64.
Term Widened(NodeContext& node, bool widens) {
  const DType own = node.term("X").dtype();
  const bool is_narrow = widens && (own == DType::kBool || own == DType::kI32);
  const DType dtype = node.dtype("dtype", is_narrow ? DType::kI64 : own);
  return node.As("X", dtype);
}

WriteOne Reduction(std::string type) {
  return [type = std::move(type)](NodeContext& node) {
    node.Ignore("in_dtype");
    return Reduce(node, type, Widened(node, type == "reduce_sum"), node.integers("axis", Ints{0}));
  };
}

std::string Norm(NodeContext& node) {
  // Only the gradient uses it.
  node.Ignore("epsilon");
  const double order = node.number("porder", 2);
  Ints axes = {node.integer("axis", -1)};
  if (node.flag("asvector", false)) axes.clear();
  const Term x = node.term("X");
  if (order == 2) return node.Call("sqrt", {Reduce(node, "reduce_sum", x * x, axes)});
  if (order == 1) return Reduce(node, "reduce_sum", x.Call("abs"), axes);
  if (order == 0) return Reduce(node, "reduce_sum", x.Call("abs").Call("sign"), axes);
  if (std::isinf(order)) {
    return Reduce(node, order > 0 ? "reduce_max" : "reduce_min", x.Call("abs"), axes);
  }
  const Term powers = x.Call("abs").Call("pow", {x.Number(order)});
  return node.Call("pow", {Reduce(node, "reduce_sum", powers, axes), x.Number(1 / order)});
}

std::string LogSumExp(NodeContext& node) {
  const Term x = node.term("X");
  Ints axes = node.integers("axis", Ints{0});
  if (node.flag("reduce_all", false)) axes.clear();
  // An infinite shift would give NaN.
  const auto finite = [](const Term& top) { return top.Where(top.Call("abs") < INFINITY); };
  const Term shift = finite(x.Call("reduce_max", {node.Longs(axes)}));
  const Term sum = x.Named(Reduce(node, "reduce_sum", (x - shift).Call("exp"), axes));
  return sum.Call("log") + Reshape(shift, {ShapeOf(sum)});
}

WriteOne Extreme(std::string type) {
  return [type = std::move(type)](NodeContext& node) {
    const bool keeps = node.flag("keepdims", false);
    const int64_t axis = node.integer("axis", -1);
    Term index = node.term("X");
    if (node.flag("flatten", false)) {
      const Ints ones(keeps ? node.rank("X") : 0, 1);
      index =
          index.Call("reshape", {node.Longs({-1})}).Call(type).Call("reshape", {node.Longs(ones)});
      index = index.Named(node.AsDeclared(index, std::ssize(ones)));
    } else {
      index = index.Call(type, {}, {{"axis", axis}, {"keepdims", keeps}});
      if (!keeps) index = index.Named(node.AsDeclared(index, node.rank("X") - 1));
    }
    const DType dtype = node.dtype("dtype", DType::kI64);
    return dtype == DType::kI64 ? index : node.Cast(index, dtype);
  };
}

std::string Cumsum(NodeContext& node) {
  Term x = Widened(node, false);
  if (node.flag("flatten", false)) x = x.Call("reshape", {node.Longs({-1})});
  return x.Call(
      "cumsum", {node.Number("axis", DType::kI64, -1)},
      {{"exclusive", node.flag("exclusive", false)}, {"reverse", node.flag("reverse", false)}});
}

}  // namespace

void AddReductionRules(Rules& rules) {
  for (const auto& [type, same] : {std::pair("sum", "sum"),
                                   {"mean", "mean"},
                                   {"prod", "prod"},
                                   {"max", "max"},
                                   {"min", "min"},
                                   {"any", "max"},
                                   {"all", "min"}}) {
    rules.Add(fmt::format("reduce_{} dim=axis keep_dim=keepdim out_dtype=dtype", type),
              fmt::format("{} X axis dims=axis keep_dim=keepdim", type),
              Reduction(fmt::format("reduce_{}", same)));
  }
  rules.Add("reduce_amax dim=axis keep_dim=keepdim out_dtype=dtype", "amax X",
            Reduction("reduce_max"));
  rules.Add("reduce_amin dim=axis keep_dim=keepdim out_dtype=dtype", "amin X",
            Reduction("reduce_min"));
  rules.Add("logsumexp", "logsumexp X", LogSumExp);
  rules.Add("frobenius_norm dim=axis keep_dim=keepdim out_dtype=dtype",
            "frobenius_norm X axis keep_dim=keepdim", [](NodeContext& node) {
              node.Ignore("in_dtype");
              const Term x = Widened(node, false);
              return node.Call("sqrt", {Reduce(node, "reduce_sum", x * x, node.integers("axis"))});
            });
  rules.Add("p_norm", "p_norm X", Norm);
  rules.Add("arg_max", "argmax X axis", Extreme("arg_max"));
  rules.Add("arg_min", "argmin X axis", Extreme("arg_min"));
  rules.Add("cumsum", "cumsum X axis", Cumsum);
}

}  // namespace weir::paddle_import
