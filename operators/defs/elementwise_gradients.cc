#include <numbers>

#include "operators/common/scalar_math.h"
#include "operators/defs/elementwise.h"
#include "operators/defs/gradients.h"
#include "operators/defs/rule_parts.h"
#include "platform/fail.h"

namespace weir {
namespace {

using scalar::kGeluCubic;
using scalar::kGeluLinear;
using std::numbers::inv_sqrtpi;

Term Select(const std::string& condition, const Term& a, const Term& b) {
  return a.Named(a.Named(condition).Call("where", {a, b}));
}

Term Between(const Term& term, const Term& y, double low, double high) {
  return term.Where(y > low).Where(y < high);
}

Term GeluCurvature(const Term& x) {
  const Term square = x * x;
  return (square * -0.5).Call("exp") * (2 - square) * scalar::kNormalPeak;
}

Term GeluTanhSlope(const Term& x) {
  const Term square = x * x;
  const Term s = (x * (square * kGeluCubic + kGeluLinear)).Call("sigmoid");
  return s + s * (1 - s) * x * (square * (3 * kGeluCubic) + kGeluLinear);
}

void PowerGradient(GradContext& g) {
  const Term base = g.input(0);
  const Term dy = g.output_grad();
  const Term exponent = CastTo(g.input(1), base.dtype());
  // The formulas give 0 times infinity at a base of 0, where these slopes are 0.
  const Term by_base = dy * exponent * base.Call("pow", {exponent - 1});
  g.AccumulateBroadcast(0, by_base.Where(exponent.Call("abs") > 0));
  const Term by_exponent = (dy * g.output() * base.Call("log")).Where(base.Call("abs") > 0);
  g.AccumulateBroadcast(1, CastTo(by_exponent, g.input(1).dtype()));
}

// Equal operands get half each.
void ExtremeGradient(GradContext& g, const char* beats) {
  const Term dy = g.output_grad();
  const Term share = Select(g.input(0).Call("equal", {g.input(1)}), dy * 0.5, dy);
  for (const size_t i : {0, 1}) {
    const std::string loses = g.input(1 - i).Call(beats, {g.input(i)});
    g.AccumulateBroadcast(i, Select(loses, dy.Number(0), share));
  }
}

void BinaryGradient(GradContext& g, Function function) {
  const Term a = g.input(0);
  const Term b = g.input(1);
  const Term dy = g.output_grad();
  const auto give = [&](const Term& by_a, const Term& by_b) {
    g.AccumulateBroadcast(0, by_a);
    g.AccumulateBroadcast(1, by_b);
  };
  switch (function) {
    case Function::kAdd:
      return give(dy, dy);
    case Function::kSub:
      return give(dy, -dy);
    case Function::kMul:
      return give(dy * b, dy * a);
    case Function::kDiv: {
      const Term by_a = dy / b;
      return give(by_a, -(by_a * g.output()));
    }
    case Function::kMod:
    case Function::kFmod:
      return give(dy, dy * ((g.output() - a) / b).Call("round"));
    case Function::kGeluGrad:
      return give(dy.Call("gelu_grad", {b}), dy * a * GeluCurvature(b));
    case Function::kPow:
      return PowerGradient(g);
    case Function::kMax:
      return ExtremeGradient(g, "greater");
    case Function::kMin:
      return ExtremeGradient(g, "less");
    default:
      Fail("it has no gradient. Put stop_gradient after it.");
  }
}

}  // namespace

Term UnaryGradient(const FunctionCall& f, const Term& x, const Term& y, const Term& dy) {
  switch (f.function) {
    case Function::kAbs:
      return dy * x.Call("sign");
    case Function::kNeg:
      return -dy;
    case Function::kReciprocal:
      return -(dy * y * y);
    case Function::kSqrt:
      return dy * 0.5 / y;
    case Function::kExp:
      return dy * y;
    case Function::kLog:
      return dy / x;
    case Function::kSin:
      return dy * x.Call("cos");
    case Function::kCos:
      return -(dy * x.Call("sin"));
    case Function::kExpm1:
      return dy * x.Call("exp");
    case Function::kLog1p:
      return dy / (x + 1);
    case Function::kAsin:
      return dy / (1 - x * x).Call("sqrt");
    case Function::kAcos:
      return -(dy / (1 - x * x).Call("sqrt"));
    case Function::kAtan:
      return dy / (x * x + 1);
    case Function::kAsinh:
      return dy / (x * x + 1).Call("sqrt");
    case Function::kAcosh:
      return dy / (x * x - 1).Call("sqrt");
    case Function::kAtanh:
      return dy / (1 - x * x);
    case Function::kErf:
      return dy * (-(x * x)).Call("exp") * (2 * inv_sqrtpi);
    case Function::kTanh:
      return dy * (1 - y * y);
    case Function::kRelu:
      return dy.Where(y > 0);
    case Function::kLeakyRelu:
      return Select((f.alpha >= 0 ? y : x) > 0, dy, dy * f.alpha);
    case Function::kElu:
      return Select((f.alpha >= 0 ? y : x) > 0, dy, dy * (y + f.alpha));
    case Function::kClip:
      return Between(dy, y, f.alpha, f.beta);
    case Function::kSigmoid:
      return dy * y * (1 - y);
    case Function::kHardSigmoid:
      return Between(dy * f.alpha, y, 0, 1);
    case Function::kHardSwish:
      return Select(x < 3, dy * (x * (1.0 / 3) + 0.5), dy).Where(x > -3);
    case Function::kSilu: {
      const Term s = x.Call("sigmoid");
      return dy * s * (x * (1 - s) + 1);
    }
    case Function::kSoftplus:
      return dy * x.Call("sigmoid");
    case Function::kGelu:
      return dy.Call("gelu_grad", {x});
    case Function::kGeluTanh:
      return dy * GeluTanhSlope(x);
    default:
      Fail("it has no gradient. Put stop_gradient after it.");
  }
}

void ElementwiseGradient(GradContext& g) {
  const FunctionCall f = FunctionCallOf(g);
  const Term dy = g.output_grad();
  if (f.function == Function::kCast) {
    g.Accumulate(0, CastTo(dy, g.input(0).dtype()));
  } else if (f.function == Function::kWhere) {
    g.AccumulateBroadcast(1, dy.Where(g.input(0)));
    g.AccumulateBroadcast(2, Select(g.input(0), dy.Number(0), dy));
  } else if (ArityOf(f.function) == 2) {
    BinaryGradient(g, f.function);
  } else {
    g.Accumulate(0, UnaryGradient(f, g.input(0), g.output(), dy));
  }
}

}  // namespace weir
