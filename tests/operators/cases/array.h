#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "weir/tensor.h"

namespace weir::cases {

using Ints = std::vector<int64_t>;

// A tensor as the cases and the references see it: in double precision, whatever its dtype.
struct Array {
  // kUnknown for an optional input that is left out.
  DType dtype = DType::kUnknown;
  Ints shape;
  std::vector<double> values;
  // The bits of integers that were written out or read from a tensor, which a double may not hold.
  Ints integers;

  bool present() const { return dtype != DType::kUnknown; }
  int64_t rank() const { return std::ssize(shape); }
  int64_t size() const { return std::ssize(values); }
};

int64_t CountOf(const Ints& shape);
Array Zeros(DType dtype, const Ints& shape);

// Rounds to the array's dtype.
Tensor ToTensor(const Array& array);
Array ToArray(const Tensor& tensor);

// The error allowed beyond one correct rounding, in epsilons of the type that the op computes in:
// f64 for f64, and f32 for the other floats. Integers and bools are always exact.
struct Tolerance {
  // Times the expected element.
  double relative = 0;
  double absolute = 0;
  // Times the largest finite expected element, or 1 if that is more. For sums, whose terms cancel.
  double of_largest = 0;
};

// Describes how `actual` misses `expected`; empty if it does not.
std::string Mismatch(const Array& actual, const Array& expected, const Tolerance& tolerance);

}  // namespace weir::cases
