#include "tests/operators/cases/array.h"

#include <cmath>
#include <limits>
#include <sstream>

#include "platform/runtime/visit_dtype.h"

namespace weir::cases {
namespace {

int64_t IntegerAt(const Array& array, int64_t index) {
  return array.integers.empty() ? static_cast<int64_t>(array.values[index]) : array.integers[index];
}

// Half the distance between the two numbers of this dtype that lie around `value`.
double HalfSpacing(DType dtype, double value) {
  if (dtype == DType::kF64) return 0;
  const int digits = dtype == DType::kF32 ? 24 : (dtype == DType::kF16 ? 11 : 8);
  const int lowest_exponent = dtype == DType::kF16 ? -14 : -126;
  return std::ldexp(1.0, std::max(std::ilogb(value), lowest_exponent) - digits);
}

std::string IntegerMismatch(const Array& actual, const Array& expected) {
  for (int64_t i = 0; i < expected.size(); ++i) {
    if (IntegerAt(actual, i) == IntegerAt(expected, i)) continue;
    return "element " + std::to_string(i) + " is " + std::to_string(IntegerAt(actual, i)) +
           " instead of " + std::to_string(IntegerAt(expected, i));
  }
  return "";
}

std::string FloatMismatch(const Array& actual, const Array& expected, const Tolerance& tolerance) {
  const double epsilon = expected.dtype == DType::kF64 ? std::numeric_limits<double>::epsilon()
                                                       : std::numeric_limits<float>::epsilon();
  double largest = 1;
  for (const double value : expected.values) {
    if (std::isfinite(value)) largest = std::max(largest, std::abs(value));
  }
  const double floor = tolerance.absolute + tolerance.of_largest * largest;
  int64_t misses = 0;
  double worst = -1;
  std::ostringstream text;
  text.precision(17);
  for (int64_t i = 0; i < expected.size(); ++i) {
    const double got = actual.values[i];
    const double want = expected.values[i];
    if (got == want || (std::isnan(got) && std::isnan(want))) continue;
    double excess = std::numeric_limits<double>::infinity();
    if (std::isfinite(got) && std::isfinite(want)) {
      const double error = std::abs(got - want);
      const double allowed = epsilon * (tolerance.relative * std::abs(want) + floor);
      if (error <= allowed) continue;
      excess = error / (allowed + HalfSpacing(expected.dtype, want));
      if (excess <= 1) continue;
    }
    ++misses;
    if (excess <= worst) continue;
    worst = excess;
    text.str("");
    text << "element " << i << " is " << got << " instead of " << want << ", which is " << excess
         << " times the allowed error";
  }
  return misses == 0 ? "" : text.str() + "; it is the worst of " + std::to_string(misses);
}

std::string TypeOf(const Array& array) {
  return std::string(ToString(array.dtype)) + ToString(Shape(array.shape));
}

}  // namespace

int64_t CountOf(const Ints& shape) {
  int64_t count = 1;
  for (const int64_t size : shape) count *= size;
  return count;
}

Array Zeros(DType dtype, const Ints& shape) {
  return {dtype, shape, std::vector<double>(CountOf(shape))};
}

Tensor ToTensor(const Array& array) {
  Tensor tensor(array.dtype, Shape(array.shape));
  VisitDType(array.dtype, [&]<typename T>() {
    T* elements = tensor.mutable_values<T>().data();
    for (int64_t i = 0; i < array.size(); ++i) {
      if constexpr (kIsHalf<T>) {
        elements[i] = T(static_cast<float>(array.values[i]));
      } else if constexpr (std::is_floating_point_v<T>) {
        elements[i] = static_cast<T>(array.values[i]);
      } else {
        elements[i] = static_cast<T>(IntegerAt(array, i));
      }
    }
  });
  return tensor;
}

Array ToArray(const Tensor& tensor) {
  Array array{tensor.dtype(), {tensor.shape().begin(), tensor.shape().end()}};
  array.values.reserve(tensor.size());
  VisitDType(tensor.dtype(), [&]<typename T>() {
    // A bool is read as its byte, so that one which is neither 0 nor 1 shows.
    using Stored = std::conditional_t<std::is_same_v<T, bool>, uint8_t, T>;
    for (const Stored element :
         std::span(static_cast<const Stored*>(tensor.data()), tensor.size())) {
      if constexpr (kIsHalf<T>) {
        array.values.push_back(static_cast<float>(element));
      } else {
        array.values.push_back(static_cast<double>(element));
      }
      if constexpr (std::is_integral_v<T>) array.integers.push_back(static_cast<int64_t>(element));
    }
  });
  return array;
}

std::string Mismatch(const Array& actual, const Array& expected, const Tolerance& tolerance) {
  if (actual.dtype != expected.dtype || actual.shape != expected.shape) {
    return "the type is " + TypeOf(actual) + " instead of " + TypeOf(expected);
  }
  return IsFloat(expected.dtype) ? FloatMismatch(actual, expected, tolerance)
                                 : IntegerMismatch(actual, expected);
}

}  // namespace weir::cases
