#pragma once

#include <cstdint>
#include <string_view>

#include "operators/common/elementwise_functions.h"

namespace weir::cpu {

// Applies an elementwise function to `count` adjacent elements. The output may be an input.
using RowFunction = void (*)(const void* const* inputs, void* output, int64_t count,
                             const FunctionCall& call);

// c = activation(a @ b + bias + residual) on one thread, with b packed by PackPanels.
struct GemmTask {
  int64_t m = 0;
  int64_t n = 0;
  int64_t k = 0;
  const float* a = nullptr;
  int64_t a_stride = 0;
  const float* panels = nullptr;
  float* c = nullptr;
  int64_t c_stride = 0;
  // The last three may be null. The residual has c's stride, and may be c.
  const float* bias = nullptr;
  const float* residual = nullptr;
  const FunctionCall* activation = nullptr;
  RowFunction activation_row = nullptr;
};

// One pixel of a depthwise convolution: y = bias + residual + the sum of inputs[t] * weights[t].
struct DepthwisePixel {
  int64_t channels = 0;
  int64_t taps = 0;
  const float* const* inputs = nullptr;
  const float* const* weights = nullptr;
  // These two may be null.
  const float* bias = nullptr;
  const float* residual = nullptr;
  float* y = nullptr;
};

// The hot f32 loops, compiled once for each instruction set.
struct SimdRoutines {
  // The rows of `a` that the product's innermost loop takes at once.
  static constexpr int64_t kTileRows = 6;

  std::string_view instruction_set;
  // The columns in one panel of a packed matrix.
  int64_t panel_width;
  void (*gemm)(const GemmTask& task);
  void (*depthwise)(const DepthwisePixel& pixel);
  // Null for a function that has no vector form.
  RowFunction (*find_row)(Function function);
  // y = softmax(scale * x + mask). The mask may be null, and y may be x.
  void (*softmax)(const float* x, float scale, const float* mask, float* y, int64_t count);
  // Layer norm if `centered`, else RMS norm. The scale and bias may be null, and y may be x.
  void (*normalize)(const float* x, bool centered, float epsilon, const float* scale,
                    const float* bias, float* y, int64_t count);
};

// The best that this processor runs, up to the limit that WEIR_MAX_ISA sets.
const SimdRoutines& Simd();

}  // namespace weir::cpu
