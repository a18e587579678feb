#pragma once

#include <cstdint>
#include <random>
#include <string_view>

#include "weir/tensor.h"

namespace weir::cli {

// Fills tensors from a seed and a name, so that no input's values depend on which others exist.
// It avoids the standard distributions, whose results differ between standard libraries.
class RandomValues {
 public:
  RandomValues(int64_t seed, std::string_view name);

  // Close to a normal distribution, and never beyond 3.5 deviations.
  Tensor Normal(DType dtype, const Shape& shape, double mean = 0, double deviation = 1);
  // Whole numbers from 0 up to, but without, `limit`.
  Tensor Indices(DType dtype, const Shape& shape, int64_t limit);

 private:
  std::mt19937_64 engine_;
};

Tensor Ones(DType dtype, const Shape& shape);

}  // namespace weir::cli
