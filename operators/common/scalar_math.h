#pragma once

#include <cmath>
#include <cstdint>
#include <numbers>
#include <type_traits>

#include "weir/error.h"

// The helpers that the list of elementwise functions calls. A NaN operand gives NaN, and integers
// wrap, for which the kernels are compiled with -fwrapv.
namespace weir::scalar {

// GELU's tanh form is x * sigmoid(kGeluLinear * x + kGeluCubic * x^3).
inline constexpr double kGeluLinear = 2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
inline constexpr double kGeluCubic = kGeluLinear * 0.044715;

template <typename T>
bool IsNegative([[maybe_unused]] T a) {
  if constexpr (std::is_signed_v<T>) return a < 0;
  return false;
}

template <typename T>
bool IsNan([[maybe_unused]] T a) {
  if constexpr (std::is_floating_point_v<T>) return std::isnan(a);
  return false;
}

template <typename T>
T Abs(T a) {
  if constexpr (std::is_floating_point_v<T>) return std::fabs(a);
  return IsNegative(a) ? static_cast<T>(-a) : a;
}

template <typename T>
T Max(T a, T b) {
  return a < b || IsNan(b) ? b : a;
}

template <typename T>
T Min(T a, T b) {
  return b < a || IsNan(b) ? b : a;
}

template <typename T>
T Clamp(T a, T low, T high) {
  const T raised = a < low ? low : a;
  return high < raised ? high : raised;
}

template <typename T>
T Sigmoid(T a) {
  return 1 / (1 + std::exp(-a));
}

// Throws for 0. Returns true for -1, which the processor traps on when it divides the lowest value.
template <typename T>
bool CheckDivisor(T divisor) {
  if (divisor == 0) throw Error("an integer is divided by zero. Check the divisor's values.");
  return IsNegative(divisor) && divisor == static_cast<T>(-1);
}

template <typename T>
T Divide(T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    if (CheckDivisor(b)) return static_cast<T>(-a);
  }
  return static_cast<T>(a / b);
}

// Has the sign of the dividend.
template <typename T>
T TruncatedRemainder(T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    return CheckDivisor(b) ? T{0} : static_cast<T>(a % b);
  } else {
    return std::fmod(a, b);
  }
}

// Has the sign of the divisor.
template <typename T>
T FlooredRemainder(T a, T b) {
  const T remainder = TruncatedRemainder(a, b);
  const bool wrong_sign = remainder != 0 && IsNegative(remainder) != IsNegative(b);
  return wrong_sign ? static_cast<T>(remainder + b) : remainder;
}

template <typename T>
bool ShiftsAllOut(T count) {
  return static_cast<uint64_t>(count) >= 8 * sizeof(T);
}

template <typename T>
T ShiftLeft(T a, T count) {
  return ShiftsAllOut(count) ? T{0} : static_cast<T>(static_cast<uint64_t>(a) << count);
}

template <typename T>
T ShiftRight(T a, T count) {
  if (ShiftsAllOut(count)) return static_cast<T>(IsNegative(a) ? -1 : 0);
  return static_cast<T>(a >> count);
}

// Exact for integers, which a detour through double would not be.
template <typename T>
T Power(T base, T exponent) {
  if constexpr (std::is_floating_point_v<T>) {
    return exponent == 2 ? base * base : std::pow(base, exponent);
  } else {
    if (IsNegative(exponent)) {
      const T inverse = Divide(T{1}, base);
      return exponent % 2 == 0 ? Abs(inverse) : inverse;
    }
    T result = 1;
    for (; exponent != 0; exponent /= 2) {
      if (exponent % 2 != 0) result = static_cast<T>(result * base);
      base = static_cast<T>(base * base);
    }
    return result;
  }
}

// The standard normal density at 0.
inline constexpr double kNormalPeak = std::numbers::inv_sqrtpi / std::numbers::sqrt2;

template <typename T>
T GeluSlope(T x) {
  return std::erfc(-x / std::numbers::sqrt2_v<T>) / 2 + x * T(kNormalPeak) * std::exp(-x * x / 2);
}

}  // namespace weir::scalar
