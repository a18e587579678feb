#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "weir/dtype.h"

namespace weir {

// The dtypes that a function takes, and what it gives.
enum class Signature : uint8_t {
  kFloat,       // floats to the same
  kNumeric,     // floats or integers to the same
  kInteger,     // integers to the same
  kLogical,     // bool to bool
  kComparison,  // any to bool
  kFloatTest,   // floats to bool
  kSelection,   // bool and two of any to the same
};

// The one list of elementwise functions: X(enumerator, op type, arity, signature, expression).
// An expression reads the elements a, b and c of the type T, and the op's numbers alpha and beta.
// The helpers that it calls are in scalar_math.h.
// clang-format off
#define WEIR_ELEMENTWISE_FUNCTIONS(X)                                                           \
  X(kAbs, "abs", 1, kNumeric, Abs(a))                                                           \
  X(kNeg, "neg", 1, kNumeric, -a)                                                               \
  X(kSign, "sign", 1, kNumeric, a > T(0) ? T(1) : (IsNegative(a) ? T(-1) : a))                  \
  X(kFloor, "floor", 1, kFloat, std::floor(a))                                                  \
  X(kCeil, "ceil", 1, kFloat, std::ceil(a))                                                     \
  X(kRound, "round", 1, kFloat, std::nearbyint(a))                                              \
  X(kReciprocal, "reciprocal", 1, kFloat, T(1) / a)                                             \
  X(kSqrt, "sqrt", 1, kFloat, std::sqrt(a))                                                     \
  X(kExp, "exp", 1, kFloat, std::exp(a))                                                        \
  X(kLog, "log", 1, kFloat, std::log(a))                                                        \
  X(kSin, "sin", 1, kFloat, std::sin(a))                                                        \
  X(kCos, "cos", 1, kFloat, std::cos(a))                                                        \
  X(kExpm1, "expm1", 1, kFloat, std::expm1(a))                                                  \
  X(kLog1p, "log1p", 1, kFloat, std::log1p(a))                                                  \
  X(kAsin, "asin", 1, kFloat, std::asin(a))                                                     \
  X(kAcos, "acos", 1, kFloat, std::acos(a))                                                     \
  X(kAtan, "atan", 1, kFloat, std::atan(a))                                                     \
  X(kAsinh, "asinh", 1, kFloat, std::asinh(a))                                                  \
  X(kAcosh, "acosh", 1, kFloat, std::acosh(a))                                                  \
  X(kAtanh, "atanh", 1, kFloat, std::atanh(a))                                                  \
  X(kErf, "erf", 1, kFloat, std::erf(a))                                                        \
  X(kTanh, "tanh", 1, kFloat, std::tanh(a))                                                     \
  X(kRelu, "relu", 1, kNumeric, IsNegative(a) ? T(0) : a)                                       \
  X(kLeakyRelu, "leaky_relu", 1, kFloat, a < 0 ? T(alpha) * a : a)                              \
  X(kElu, "elu", 1, kFloat, a < 0 ? T(alpha) * std::expm1(a) : a)                               \
  X(kClip, "clip", 1, kFloat, Clamp(a, T(alpha), T(beta)))                                      \
  X(kSigmoid, "sigmoid", 1, kFloat, Sigmoid(a))                                                 \
  X(kHardSigmoid, "hard_sigmoid", 1, kFloat, Clamp(T(alpha) * a + T(beta), T(0), T(1)))         \
  X(kHardSwish, "hard_swish", 1, kFloat, a * Clamp(a / 6 + T(0.5), T(0), T(1)))                 \
  X(kSilu, "silu", 1, kFloat, a * Sigmoid(a))                                                   \
  X(kSoftplus, "softplus", 1, kFloat, Max(a, T(0)) + std::log1p(std::exp(-Abs(a))))             \
  X(kGelu, "gelu", 1, kFloat, a / 2 * std::erfc(-a / std::numbers::sqrt2_v<T>))                 \
  X(kGeluTanh, "gelu_tanh", 1, kFloat, a * Sigmoid(a * (T(kGeluLinear) + T(kGeluCubic) * a * a))) \
  X(kIsNan, "is_nan", 1, kFloatTest, std::isnan(a))                                             \
  X(kNot, "not", 1, kLogical, !a)                                                               \
  X(kAdd, "add", 2, kNumeric, a + b)                                                            \
  X(kSub, "sub", 2, kNumeric, a - b)                                                            \
  X(kMul, "mul", 2, kNumeric, a * b)                                                            \
  X(kDiv, "div", 2, kNumeric, Divide(a, b))                                                     \
  X(kMod, "mod", 2, kNumeric, FlooredRemainder(a, b))                                           \
  X(kFmod, "fmod", 2, kNumeric, TruncatedRemainder(a, b))                                       \
  X(kPow, "pow", 2, kNumeric, Power(a, b))                                                      \
  X(kMax, "max", 2, kNumeric, Max(a, b))                                                        \
  X(kMin, "min", 2, kNumeric, Min(a, b))                                                        \
  X(kGeluGrad, "gelu_grad", 2, kFloat, a * GeluSlope(b))                                        \
  X(kBitwiseAnd, "bitwise_and", 2, kInteger, a & b)                                             \
  X(kBitwiseOr, "bitwise_or", 2, kInteger, a | b)                                               \
  X(kBitwiseXor, "bitwise_xor", 2, kInteger, a ^ b)                                             \
  X(kShiftLeft, "shift_left", 2, kInteger, ShiftLeft(a, b))                                     \
  X(kShiftRight, "shift_right", 2, kInteger, ShiftRight(a, b))                                  \
  X(kEqual, "equal", 2, kComparison, a == b)                                                    \
  X(kLess, "less", 2, kComparison, a < b)                                                       \
  X(kLessOrEqual, "less_or_equal", 2, kComparison, a <= b)                                      \
  X(kGreater, "greater", 2, kComparison, a > b)                                                 \
  X(kGreaterOrEqual, "greater_or_equal", 2, kComparison, a >= b)                                \
  X(kAnd, "and", 2, kLogical, a && b)                                                           \
  X(kOr, "or", 2, kLogical, a || b)                                                             \
  X(kXor, "xor", 2, kLogical, a != b)                                                           \
  X(kWhere, "where", 3, kSelection, a ? b : c)
// clang-format on

enum class Function : uint8_t {
#define WEIR_ENUMERATOR(enumerator, ...) enumerator,
  WEIR_ELEMENTWISE_FUNCTIONS(WEIR_ENUMERATOR)
#undef WEIR_ENUMERATOR
  // Outside the list, since it has two element types.
  kCast,
};

struct FunctionInfo {
  Function function;
  std::string_view name;
  int arity;
  Signature signature;
};

// In the order of the enumeration.
inline constexpr std::array kFunctions = {
#define WEIR_INFO(enumerator, name, arity, signature, ...) \
  FunctionInfo{Function::enumerator, name, arity, Signature::signature},
    WEIR_ELEMENTWISE_FUNCTIONS(WEIR_INFO)
#undef WEIR_INFO
};

constexpr int ArityOf(Function function) {
  return function == Function::kCast ? 1 : kFunctions[static_cast<size_t>(function)].arity;
}

constexpr std::optional<Function> FindFunction(std::string_view op_type) {
  for (const FunctionInfo& info : kFunctions) {
    if (info.name == op_type) return info.function;
  }
  return op_type == "cast" ? std::optional(Function::kCast) : std::nullopt;
}

// A function with its numbers, such as the slope of leaky_relu or the bounds of clip.
struct FunctionCall {
  Function function = Function::kAdd;
  double alpha = 0;
  double beta = 0;
};

// One link of a chain of functions. Operands number the chain's inputs first and then its links.
struct ChainLink {
  FunctionCall call;
  std::array<int, 3> operands{};
  DType result = DType::kF32;
};

}  // namespace weir
