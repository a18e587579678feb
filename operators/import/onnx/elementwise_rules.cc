#include <limits>
#include <utility>

#include "framework/tensor_values.h"
#include "operators/import/onnx/rules.h"
#include "platform/fail.h"
#include "platform/strings.h"

namespace weir::onnx_import {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

// These two concern only 8-bit floats, which are refused.
void IgnoreRounding(NodeContext& node) {
  node.Ignore("saturate");
  node.Ignore("round_mode");
}

std::string Cast(NodeContext& node) {
  IgnoreRounding(node);
  const int64_t code = node.integer("to");
  if (DTypeOfCode(code) == DType::kUnknown) Fail("to {}", NameOfCode(code));
  return CastTo(node, node.input(0), DTypeOfCode(code));
}

std::string CastLike(NodeContext& node) {
  IgnoreRounding(node);
  return CastTo(node, node.input(0), node.dtype(1));
}

// The value of a bound that is a float constant, or `absent` if it is left out.
std::optional<double> ConstantBound(NodeContext& node, size_t index, double absent) {
  if (!node.has_input(index)) return absent;
  const Tensor& bound = node.facts(index).constant;
  if (!bound.defined() || !IsFloat(bound.dtype()) || bound.size() != 1) return std::nullopt;
  return ValuesAs<double>(bound)[0];
}

std::string Clip(NodeContext& node) {
  std::string x = node.input(0);
  if (node.opset() < 11) {
    constexpr float kLargest = std::numeric_limits<float>::max();
    return node.Call(
        "clip", {x},
        {{"min", node.number("min", -kLargest)}, {"max", node.number("max", kLargest)}});
  }
  if (!node.has_input(1) && !node.has_input(2)) return x;
  const std::optional<double> low = ConstantBound(node, 1, -kInfinity);
  const std::optional<double> high = ConstantBound(node, 2, kInfinity);
  if (low && high) return node.Call("clip", {x}, {{"min", *low}, {"max", *high}});
  if (node.has_input(1)) x = node.Call("max", {x, node.input(1)});
  return node.has_input(2) ? node.Call("min", {x, node.input(2)}) : x;
}

std::string Gelu(NodeContext& node) {
  const std::string approximate = node.text("approximate", "none");
  if (approximate != "none" && approximate != "tanh") {
    Fail("with approximate = {}", Quoted(approximate));
  }
  return node.Call(approximate == "tanh" ? "gelu_tanh" : "gelu", {node.input(0)});
}

std::string Swish(NodeContext& node) {
  const std::string x = node.input(0);
  const float alpha = node.number("alpha", 1);
  if (alpha == 1) return node.Call("silu", {x});
  return node.Call("mul", {x, node.Call("sigmoid", {node.Call("mul", {x, node.Number(alpha)})})});
}

// An activation of the first input, times the second.
Rule Gated(Rule activation) {
  return [activation = std::move(activation)](NodeContext& node) {
    return node.Call("mul", {activation(node), node.input(1)});
  };
}

std::string PRelu(NodeContext& node) {
  const std::string x = node.input(0);
  return node.Call(
      "where", {node.Call("less", {x, node.Number(0)}), node.Call("mul", {x, node.input(1)}), x});
}

std::string Selu(NodeContext& node) {
  const std::string elu =
      node.Call("elu", {node.input(0)}, {{"alpha", node.number("alpha", 1.67326319F)}});
  return node.Call("mul", {elu, node.Number(node.number("gamma", 1.05070102F))});
}

std::string Celu(NodeContext& node) {
  const std::string alpha = node.Number(node.number("alpha", 1));
  return node.Call("mul", {node.Call("elu", {node.Call("div", {node.input(0), alpha})}), alpha});
}

std::string ThresholdedRelu(NodeContext& node) {
  const std::string x = node.input(0);
  const std::string passes = node.Call("greater", {x, node.Number(node.number("alpha", 1))});
  return node.Call("where", {passes, x, node.Number(0)});
}

std::string Softsign(NodeContext& node) {
  const std::string x = node.input(0);
  return node.Call("div", {x, node.Call("add", {node.Call("abs", {x}), node.Number(1)})});
}

std::string Mish(NodeContext& node) {
  const std::string x = node.input(0);
  return node.Call("mul", {x, node.Call("tanh", {node.Call("softplus", {x})})});
}

std::string Tan(NodeContext& node) {
  return node.Call("div", {node.Call("sin", {node.input(0)}), node.Call("cos", {node.input(0)})});
}

std::string Shrink(NodeContext& node) {
  const std::string x = node.input(0);
  const float bias = node.number("bias", 0);
  const float threshold = node.number("lambd", 0.5F);
  if (!IsFloat(node.dtype(0))) Fail("of integers");
  const std::string above =
      node.Call("where", {node.Call("greater", {x, node.Number(threshold)}),
                          node.Call("sub", {x, node.Number(bias)}), node.Number(0)});
  return node.Call("where", {node.Call("less", {x, node.Number(-threshold)}),
                             node.Call("add", {x, node.Number(bias)}), above});
}

// The exponential is taken in two halves, as it would overflow before the result does.
std::string Cosh(NodeContext& node) {
  const std::string half = node.Number(0.5);
  const auto half_exp = [&](const std::string& x) {
    const std::string root = node.Call("exp", {node.Call("mul", {x, half})});
    return node.Call("mul", {node.Call("mul", {root, half}), root});
  };
  return node.Call("add", {half_exp(node.input(0)), half_exp(node.Call("neg", {node.input(0)}))});
}

// The difference of two exponentials would cancel near 0.
std::string Sinh(NodeContext& node) {
  return node.Call("mul", {node.Call("tanh", {node.input(0)}), Cosh(node)});
}

std::string IsInf(NodeContext& node) {
  const bool negative = node.flag("detect_negative", true);
  const bool positive = node.flag("detect_positive", true);
  const std::string x = node.input(0);
  if (!negative && !positive) return node.Call("less", {x, x});
  return node.Call("equal", {negative && positive ? node.Call("abs", {x}) : x,
                             node.Number(positive ? kInfinity : -kInfinity)});
}

std::string BitCast(NodeContext& node) {
  const DType to = DTypeOfCode(node.integer("to"));
  if (to == DType::kUnknown || to == DType::kBool) Fail("to {}", NameOfCode(node.integer("to")));
  return node.Call("bit_cast", {node.input(0)}, {{"to", std::string(ToString(to))}});
}

std::string BitShift(NodeContext& node) {
  const std::string direction = node.text("direction");
  if (direction != "LEFT" && direction != "RIGHT") Fail("with direction = {}", Quoted(direction));
  return node.Call("shift_" + ToLower(direction), node.inputs(2));
}

std::string BitwiseNot(NodeContext& node) {
  return node.Call("sub", {node.Call("neg", {node.input(0)}), node.Number(1)});
}

std::string Mod(NodeContext& node) {
  return node.Call(node.flag("fmod", false) ? "fmod" : "mod", node.inputs(2));
}

// Applies an op of two inputs to any number of them.
Rule Folded(std::string type) {
  return [type = std::move(type)](NodeContext& node) {
    std::string result = node.input(0);
    for (size_t i = 1; i < node.input_count(); ++i) {
      result = node.Call(type, {result, node.input(i)});
    }
    return result;
  };
}

std::string Sum(NodeContext& node) { return node.Call("sum", node.all_inputs()); }

std::string Mean(NodeContext& node) {
  return node.Call("div", {Sum(node), node.Number(static_cast<double>(node.input_count()))});
}

}  // namespace

void AddElementwiseRules(Rules& rules) {
  for (const char* type :
       {"Abs",  "Acos",  "Acosh",   "Asin",  "Asinh", "Atan",     "Atanh", "Ceil", "Cos",
        "Erf",  "Exp",   "Expm1",   "Floor", "Log",   "Log1p",    "Neg",   "Not",  "Reciprocal",
        "Relu", "Round", "Sigmoid", "Sign",  "Sin",   "Softplus", "Sqrt",  "Tanh"}) {
    rules[type] = SameAs(ToLower(type), 1);
  }
  for (const char* type :
       {"Add", "And", "Div", "Equal", "Greater", "Less", "Mul", "Or", "Pow", "Sub", "Xor"}) {
    rules[type] = SameAs(ToLower(type), 2);
  }
  for (const std::string type : {"And", "Or", "Xor"}) {
    rules["Bitwise" + type] = SameAs("bitwise_" + ToLower(type), 2);
  }
  rules["BitCast"] = BitCast;
  rules["BitShift"] = BitShift;
  rules["BitwiseNot"] = BitwiseNot;
  rules["Cast"] = Cast;
  rules["CastLike"] = CastLike;
  rules["Celu"] = Celu;
  rules["Clip"] = Clip;
  rules["Cosh"] = Cosh;
  rules["Elu"] = SameAs("elu", 1, 0, {"alpha"});
  rules["GeGLU"] = Gated(Gelu);
  rules["Gelu"] = Gelu;
  rules["GreaterOrEqual"] = SameAs("greater_or_equal", 2);
  rules["HardSigmoid"] = SameAs("hard_sigmoid", 1, 0, {"alpha", "beta"});
  rules["HardSwish"] = SameAs("hard_swish", 1);
  rules["IsInf"] = IsInf;
  rules["IsNaN"] = SameAs("is_nan", 1);
  rules["LeakyRelu"] = SameAs("leaky_relu", 1, 0, {"alpha"});
  rules["LessOrEqual"] = SameAs("less_or_equal", 2);
  rules["Max"] = Folded("max");
  rules["Mean"] = Mean;
  rules["Min"] = Folded("min");
  rules["Mish"] = Mish;
  rules["Mod"] = Mod;
  rules["PRelu"] = PRelu;
  rules["Selu"] = Selu;
  rules["Shrink"] = Shrink;
  rules["Sinh"] = Sinh;
  rules["Softsign"] = Softsign;
  rules["Sum"] = Sum;
  rules["SwiGLU"] = Gated(Swish);
  rules["Swish"] = Swish;
  rules["Tan"] = Tan;
  rules["ThresholdedRelu"] = ThresholdedRelu;
  rules["Where"] = SameAs("where", 3);
}

}  // namespace weir::onnx_import
