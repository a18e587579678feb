#include <algorithm>
#include <array>
#include <limits>
#include <numbers>

#include "operators/import/paddle/rules.h"
#include "platform/fail.h"
#include "platform/strings.h"

namespace weir::paddle_import {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kLargest = std::numeric_limits<double>::max();
constexpr double kLn2 = std::numbers::ln2;

WriteOne Unary(std::string type) {
  return [type = std::move(type)](NodeContext& node) { return node.Call(type, {node.input("X")}); };
}

// With an `axis`, the operand of lower rank starts there, and not where NumPy would put it.
Names AlignedOperands(NodeContext& node) {
  Names operands = {node.input("X"), node.input("Y")};
  const int64_t axis = node.integer("axis", -1);
  if (axis == -1) return operands;
  const int64_t high = std::max(node.rank("X"), node.rank("Y"));
  const int64_t low = std::min(node.rank("X"), node.rank("Y"));
  if (low == high || low == 0) return operands;
  if (axis < 0 || axis > high - low)
    Fail("with axis = {} for the ranks {} and {}", axis, high, low);
  std::string& lower = operands[node.rank("X") == low ? 0 : 1];
  if (axis < high - low)
    lower = node.Call("unsqueeze", {lower, node.Longs(AxesFrom(low, high - axis))});
  return operands;
}

WriteOne Binary(std::string type) {
  return [type = std::move(type)](NodeContext& node) {
    return node.Call(type, AlignedOperands(node));
  };
}

std::string FloorDivide(NodeContext& node) {
  const Names operands = AlignedOperands(node);
  const Term a = node.term("X").Named(operands[0]);
  const Term quotient = (a - a.Call("mod", {operands[1]})) / a.Named(operands[1]);
  return IsFloat(a.dtype()) ? quotient.Call("round") : quotient;
}

// The logical ops take any number as a truth value. On bools, the bitwise ones are the same.
WriteOne Logic(std::string type, bool is_bitwise) {
  return [type = std::move(type), is_bitwise](NodeContext& node) {
    if (const Term x = node.term("X"); is_bitwise && x.dtype() != DType::kBool) {
      return (type == "not" ? -x - 1 : x.Call("bitwise_" + type, {node.input("Y")})).name();
    }
    Names operands = {node.As("X", DType::kBool).name()};
    if (type != "not") operands.push_back(node.As("Y", DType::kBool));
    return node.Call(type, operands);
  };
}

std::string Scale(NodeContext& node) {
  Term x = node.term("X");
  const auto apply = [&](const char* type, const char* key, double idle) {
    if (!node.has(key) || (node.is_fixed(key) && node.number(key) == idle)) return;
    x = x.Call(type, {node.Number(key, x.dtype())});
  };
  const bool adds_last = node.flag("bias_after_scale", true);
  if (!adds_last) apply("add", "bias", 0);
  apply("mul", "scale", 1);
  if (adds_last) apply("add", "bias", 0);
  return x;
}

std::string Clip(NodeContext& node) {
  const Term x = node.term("X");
  if (IsFloat(x.dtype()) && node.is_fixed("min") && node.is_fixed("max")) {
    return x.Call("clip", {}, {{"min", node.number("min")}, {"max", node.number("max")}});
  }
  const Term raised = x.Call("max", {node.Number("min", x.dtype(), -kInfinity)});
  return raised.Call("min", {node.Number("max", x.dtype(), kInfinity)});
}

// Paddle's kernels have dropped some settings, so other values have no one meaning.
void RequireDefault(NodeContext& node, const char* key, double value) {
  if (node.number(key, value) != value) Fail("with {} = {}", key, node.number(key));
}

// Paddle 2 takes a half away from zero, and Paddle 3.3 to the even neighbour.
std::string Round(NodeContext& node) {
  RequireDefault(node, "decimals", 0);
  const Term x = node.term("X");
  const Term even = x.Call("round");
  if (!node.is_legacy()) return even;
  return Select(Equal((x - even).Call("abs"), x.Number(0.5)), x + x.Call("sign") / 2, even);
}

// Softplus is linear above the threshold. From 20 on, f32 cannot tell the difference.
Term Softplus(NodeContext& node, double beta) {
  constexpr double kUsualThreshold = 20;
  const Term x = node.term("X");
  const Term scaled = beta == 1 ? x : x * beta;
  Term y = beta == 1 ? x.Call("softplus") : scaled.Call("softplus") / beta;
  const double threshold = node.number("threshold", kUsualThreshold);
  if (threshold >= kUsualThreshold && x.dtype() != DType::kF64) return y;
  return x.Named(node.Call("where", {scaled > threshold, x, y}));
}

std::string Prelu(NodeContext& node) {
  const Term x = node.term("X");
  const std::string mode = node.text("mode", "all");
  const bool channels_first = node.text("data_format", "NCHW").starts_with("NC");
  Term slope = node.term("Alpha");
  if (mode == "all") {
    slope = slope.Call("reshape", {node.Longs({})});
  } else if (mode == "channel") {
    Ints shape(channels_first ? std::max<int64_t>(node.rank("X") - 1, 1) : 1, 1);
    shape[0] = -1;
    slope = slope.Call("reshape", {node.Longs(shape)});
  } else if (mode != "element") {
    Fail("with mode = {}", Quoted(mode));
  }
  return node.Call("where", {x > 0, x, x * slope});
}

std::string Dropout(NodeContext& node) {
  for (const char* key : {"Seed", "seed", "fix_seed"}) node.Ignore(key);
  if (!node.flag("is_test", false)) Fail("in training mode");
  const double ratio = node.number("dropout_prob", 0.5);
  const std::string mode = node.text("mode", "downgrade_in_infer");
  const Term y = node.term("X").Call("dropout", {}, {{"ratio", ratio}});
  if (mode == "upscale_in_train") return y;
  if (mode != "downgrade_in_infer") Fail("with the mode {}", Quoted(mode));
  return y * (1 - ratio);
}

void AddActivations(Rules& rules) {
  rules.Add("hard_swish", "hardswish X", [](NodeContext& node) {
    RequireDefault(node, "offset", 3);
    RequireDefault(node, "scale", 6);
    RequireDefault(node, "threshold", 6);
    return node.Call("hard_swish", {node.input("X")});
  });
  rules.Add("swish", "swish X", [](NodeContext& node) {
    RequireDefault(node, "beta", 1);
    return node.Call("silu", {node.input("X")});
  });
  rules.Add("relu6", "relu6 X", [](NodeContext& node) {
    RequireDefault(node, "threshold", 6);
    return node.Call("clip", {node.input("X")}, {{"min", 0.0}, {"max", 6.0}});
  });
  rules.Add("hard_sigmoid", "hardsigmoid X", [](NodeContext& node) {
    return node.Call("hard_sigmoid", {node.input("X")},
                     {{"alpha", node.number("slope", 0.2)}, {"beta", node.number("offset", 0.5)}});
  });
  rules.Add("leaky_relu", "leaky_relu X negative_slope=alpha", [](NodeContext& node) {
    return node.Call("leaky_relu", {node.input("X")}, {{"alpha", node.number("alpha", 0.02)}});
  });
  rules.Add("elu", "elu X", [](NodeContext& node) {
    return node.Call("elu", {node.input("X")}, {{"alpha", node.number("alpha", 1)}});
  });
  rules.Add("gelu", "gelu X", [](NodeContext& node) {
    return node.Call(node.flag("approximate", false) ? "gelu_tanh" : "gelu", {node.input("X")});
  });
  rules.Add("softplus", "softplus X",
            [](NodeContext& node) { return Softplus(node, node.number("beta", 1)); });
  rules.Add("mish", "mish X lambda=threshold", [](NodeContext& node) {
    return Softplus(node, 1).Call("tanh").Call("mul", {node.input("X")});
  });
  rules.Add("brelu t_min=min t_max=max", "hardtanh X t_min=min t_max=max", Clip);
  rules.Add("prelu", "prelu X Alpha", Prelu);
  rules.Add("selu", "selu X", [](NodeContext& node) {
    const Term y = node.term("X").Call("elu", {}, {{"alpha", node.number("alpha")}});
    return y * node.number("scale");
  });
  rules.Add("celu", "celu X", [](NodeContext& node) {
    const Term x = node.term("X");
    const double alpha = node.number("alpha", 1);
    return Select(x > 0, x, (x / alpha).Call("expm1") * alpha);
  });
  rules.Add("hard_shrink", "hardshrink X", [](NodeContext& node) {
    const Term x = node.term("X");
    return x.Where(x.Call("abs") > node.number("threshold", 0.5));
  });
  rules.Add("softshrink lambda=threshold", "softshrink X", [](NodeContext& node) {
    const Term x = node.term("X");
    const double threshold = node.number("threshold", 0.5);
    return x - x.Call("clip", {}, {{"min", -threshold}, {"max", threshold}});
  });
  rules.Add("thresholded_relu", "thresholded_relu X", [](NodeContext& node) {
    const Term x = node.term("X");
    return Select(x > node.number("threshold", 1), x, x.Number(node.number("value", 0)));
  });
}

// Functions of one number that have no setting, and no op of their own.
void AddFormulas(Rules& rules) {
  using X = const Term&;
  const auto add = [&](const std::string& type, const std::function<std::string(X)>& formula) {
    // The legacy format has the second version of the two tests.
    rules.Add(type.starts_with("is") ? type + "_v2" : type, type + " X",
              [formula](NodeContext& node) { return formula(node.term("X")); });
  };
  add("cosh", [](X x) { return (x - kLn2).Call("exp") + (-x - kLn2).Call("exp"); });
  add("isfinite", [](X x) { return Cast(x, DType::kF64).Call("abs") < kInfinity; });
  add("isinf", [](X x) { return Cast(x, DType::kF64).Call("abs") > kLargest; });
  add("log10", [](X x) { return x.Call("log") / std::numbers::ln10; });
  add("log2", [](X x) { return x.Call("log") / kLn2; });
  add("logsigmoid", [](X x) { return -(-x).Call("softplus"); });
  add("rsqrt", [](X x) { return x.Call("sqrt").Call("reciprocal"); });
  add("sinh", [](X x) { return (x.Call("expm1") - (-x).Call("expm1")) / 2; });
  add("softsign", [](X x) { return x / (x.Call("abs") + 1); });
  add("square", [](X x) { return x * x; });
  add("tan", [](X x) { return x.Call("sin") / x.Call("cos"); });
  add("tanh_shrink", [](X x) { return x - x.Call("tanh"); });
  add("trunc",
      [](X x) { return IsFloat(x.dtype()) ? x.Call("sign") * x.Call("abs").Call("floor") : x; });
}

}  // namespace

void AddElementwiseRules(Rules& rules) {
  AddActivations(rules);
  AddFormulas(rules);
  for (const std::string type :
       {"abs",  "acos",    "acosh", "asin",  "asinh", "atan", "atanh", "ceil",
        "cos",  "erf",     "exp",   "expm1", "floor", "log",  "log1p", "reciprocal",
        "relu", "sigmoid", "sign",  "silu",  "sin",   "sqrt", "tanh"}) {
    rules.Add(type, type + " X", Unary(type));
  }
  rules.Add("isnan_v2", "isnan X", Unary("is_nan"));
  rules.Add("round", "round X", Round);
  rules.Add("pow FactorTensor=factor", "pow X y=factor", [](NodeContext& node) {
    const Term x = node.term("X");
    return x.Call("pow", {node.Number("factor", x.dtype(), 1)});
  });

  // The legacy type, the JSON type and Weir's.
  const std::vector<std::array<std::string, 3>> binary = {
      {"elementwise_add", "add", "add"},
      {"elementwise_sub", "subtract", "sub"},
      {"elementwise_mul", "multiply", "mul"},
      {"elementwise_div", "divide", "div"},
      {"elementwise_max", "maximum", "max"},
      {"elementwise_min", "minimum", "min"},
      {"elementwise_mod", "remainder", "mod"},
      {"elementwise_pow", "elementwise_pow", "pow"},
      {"equal", "equal", "equal"},
      {"less_than", "less_than", "less"},
      {"less_equal", "less_equal", "less_or_equal"},
      {"greater_than", "greater_than", "greater"},
      {"greater_equal", "greater_equal", "greater_or_equal"}};
  for (const auto& [legacy, json, type] : binary) rules.Add(legacy, json + " X Y", Binary(type));
  rules.Add("elementwise_floordiv", "floor_divide X Y", FloorDivide);
  rules.Add("not_equal", "not_equal X Y", [](NodeContext& node) {
    return node.Call("not", {node.Call("equal", AlignedOperands(node))});
  });
  for (const std::string type : {"and", "or", "xor", "not"}) {
    rules.Add("logical_" + type, "logical_" + type + " X Y", Logic(type, false));
    rules.Add("bitwise_" + type, "bitwise_" + type + " X Y", Logic(type, true));
  }
  rules.Add("where", "where Condition X Y", [](NodeContext& node) {
    return node.Call("where", {node.input("Condition"), node.input("X"), node.input("Y")});
  });
  rules.Add("", "masked_fill X Mask Value", [](NodeContext& node) {
    const Term x = node.term("X");
    return Select(node.As("Mask", DType::kBool), node.As("Value", x.dtype()), x);
  });
  rules.Add("sum", "add_n X", [](NodeContext& node) { return node.Call("sum", node.inputs("X")); });

  rules.Add("scale ScaleTensor=scale", "scale X scale", Scale);
  rules.Add("increment step=value", "increment X",
            [](NodeContext& node) { return node.term("X") + node.number("value", 1); });
  rules.Add("clip Min=min Max=max", "clip X min max", Clip);
  rules.Add("dropout dropout_implementation=mode", "dropout X Seed dropout_prob", Dropout);
  rules.Add("cast out_dtype=dtype", "cast X", [](NodeContext& node) {
    node.Ignore("in_dtype");
    return node.Cast(node.input("X"), node.dtype("dtype", node.term("X").dtype()));
  });
  const WriteOne copy = [](NodeContext& node) {
    node.Ignore("Target");
    return node.input("X");
  };
  rules.Add("assign", "assign X", copy);
  rules.Add("", "assign_out X Target", copy);
  rules.Add("share_data", "share_data X", copy);
}

}  // namespace weir::paddle_import
