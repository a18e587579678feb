// Matrix products and normalisation.

#include "operators/import/einsum.h"

#include "operators/import/paddle/rules.h"
#include "platform/fail.h"

namespace weir::paddle_import {
namespace {

constexpr double kDefaultEpsilon = 1e-5;

std::string Matmul(NodeContext& node) {
  Attributes attributes;
  if (node.flag("transpose_x", false) && node.rank("X") > 1) attributes["transpose_a"] = true;
  if (node.flag("transpose_y", false) && node.rank("Y") > 1) attributes["transpose_b"] = true;
  const Term product = node.term("X").Call("matmul", {node.input("Y")}, attributes);
  const double alpha = node.number("alpha", 1);
  return alpha == 1 ? product : product * alpha;
}

// Multiplies the operands as matrices, and gives the result their outer axes.
std::string Mul(NodeContext& node) {
  for (const char* key : {"scale_x", "scale_y", "scale_out"}) {
    if (node.number(key, 1) != 1) Fail("that is quantised");
  }
  const Term x = node.term("X");
  const Term y = node.term("Y");
  const int64_t x_split = node.integer("x_num_col_dims", 1);
  const int64_t y_split = node.integer("y_num_col_dims", 1);
  const bool y_is_matrix = node.rank("Y") == 2 && y_split == 1;
  if (y_is_matrix && x_split == node.rank("X") - 1) return x.Call("matmul", {y});
  const Term rows = x.Call("flatten", {}, {{"axis", x_split}});
  const Term product = rows.Call("matmul", {y.Call("flatten", {}, {{"axis", y_split}})});
  const std::string shape = node.Join({node.Sizes(x, 0, x_split), node.Sizes(y, y_split)});
  return product.Call("reshape", {shape}, {{"allowzero", true}});
}

Attributes Epsilon(NodeContext& node) {
  return {{"epsilon", node.number("epsilon", kDefaultEpsilon)}};
}

std::string BatchNorm(NodeContext& node) {
  node.Ignore("momentum");
  const bool is_test = node.flag("is_test", false);
  const bool trains_statistics = node.flag("trainable_statistics", false);
  if (!node.flag("use_global_stats", false) && (!is_test || trains_statistics))
    Fail("in training mode");
  return InChannelsFirst(node, [&](const Term& x) {
    const std::string mean = node.As("Mean", x.dtype());
    const auto affine = [&](const char* key, double idle) -> std::string {
      return node.has_input(key) ? node.As(key, x.dtype())
                                 : x.Number(idle).Call("expand", {node.Sizes(mean)});
    };
    return x.Call("batch_norm",
                  {affine("Scale", 1), affine("Bias", 0), mean, node.As("Variance", x.dtype())},
                  Epsilon(node));
  });
}

std::string LayerNorm(NodeContext& node) {
  const Term x = node.term("X");
  const int64_t axis = AxisWithin(node.integer("begin_norm_axis", 1), node.rank("X"));
  const bool is_last = axis == node.rank("X") - 1;
  // Paddle stores both flat.
  const auto affine = [&](const char* key) -> std::string {
    if (!node.has_input(key)) return "";
    const std::string flat = node.As(key, x.dtype());
    return is_last ? flat : node.Call("reshape", {flat, node.Sizes(x, axis)});
  };
  Attributes attributes = Epsilon(node);
  if (!is_last) attributes["axis"] = axis;
  return x.Call("layer_norm", {affine("Scale"), affine("Bias")}, attributes);
}

// Normalises as [batch, groups, rest]. 0 groups stands for the number of channels.
std::string NormalizeGroups(NodeContext& node, int64_t groups) {
  return InChannelsFirst(node, [&](const Term& x) {
    const Term grouped = x.Call("reshape", {node.Longs({0, groups, -1})});
    Term y = grouped.Call("layer_norm", {}, Epsilon(node)).Call("reshape", {node.Sizes(x)});
    Ints per_channel(std::max<int64_t>(node.rank("X") - 1, 1), 1);
    per_channel[0] = -1;
    for (const auto& [type, key] : {std::pair("mul", "Scale"), std::pair("add", "Bias")}) {
      if (!node.has_input(key)) continue;
      y = y.Call(type, {node.Call("reshape", {node.As(key, x.dtype()), node.Longs(per_channel)})});
    }
    return y;
  });
}

}  // namespace

void AddLayerRules(Rules& rules) {
  rules.Add("matmul transpose_X=transpose_x transpose_Y=transpose_y", "", Matmul);
  rules.Add("matmul_v2 trans_x=transpose_x trans_y=transpose_y", "matmul X Y", Matmul);
  rules.Add("bmm", "bmm X Y", Matmul);
  rules.Add("mul", "", Mul);
  rules.Add("einsum Operands=X", "einsum X", [](NodeContext& node) {
    std::vector<EinsumOperand> operands;
    for (const Term& term : node.terms("X")) operands.push_back({term, node.RankOf(term)});
    return Einsum(node.text("equation", ""), operands);
  });
  rules.Add("", "linear_v2 X Y Bias transpose_weight=transpose_y",
            [](NodeContext& node) { return node.Call("add", {Matmul(node), node.input("Bias")}); });
  rules.Add("addmm Alpha=alpha Beta=beta", "addmm Input X Y", [](NodeContext& node) {
    return node.Call("add", {Matmul(node), node.term("Input") * node.number("beta", 1)});
  });
  rules.Add("dot", "dot X Y", [](NodeContext& node) {
    return node.AsDeclared(SumOver(node.term("X") * node.term("Y"), {-1}), node.rank("X") - 1);
  });

  rules.Add("batch_norm data_layout=data_format", "batch_norm X Mean Variance Scale Bias",
            BatchNorm);
  rules.Add("sync_batch_norm data_layout=data_format", "sync_batch_norm X Mean Variance Scale Bias",
            BatchNorm);
  rules.Add("layer_norm", "layer_norm X Scale Bias", LayerNorm);
  rules.Add("instance_norm", "instance_norm X Scale Bias",
            [](NodeContext& node) { return NormalizeGroups(node, 0); });
  rules.Add("group_norm data_layout=data_format", "group_norm X Scale Bias", [](NodeContext& node) {
    if (node.integer("groups") < 1) Fail("with groups = {}", node.integer("groups"));
    return NormalizeGroups(node, node.integer("groups"));
  });
  for (const std::string type : {"softmax", "log_softmax"}) {
    rules.Add(type, type + " X", [type](NodeContext& node) {
      return node.Call(type, {node.input("X")}, {{"axis", node.integer("axis", -1)}});
    });
  }
}

}  // namespace weir::paddle_import
