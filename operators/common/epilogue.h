#pragma once

#include <optional>

#include "operators/common/elementwise_functions.h"

namespace weir {

// What `conv` and `linear` do to their product: activation(product + bias + residual).
struct Epilogue {
  // Their inputs are x, the weights, and then these two.
  static constexpr size_t kBiasInput = 2;
  static constexpr size_t kResidualInput = 3;

  // One value for each output channel.
  bool bias = false;
  // A tensor of the output's shape and layout, whose memory may be the output's.
  bool residual = false;
  std::optional<FunctionCall> activation;
};

}  // namespace weir
