#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

#include "operators/common/elementwise_functions.h"
#include "operators/cpu/kernels/simd_training.h"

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
  // The most products that are summed in one run. Shorter runs round less, but are slower.
  int64_t longest_sum = INT32_MAX;
};

// x times a matrix whose rows have adjacent elements, on one side or the other.
struct VectorProduct {
  const float* x;
  const float* matrix;
  int64_t row_stride;
  int64_t rows;
  int64_t columns;
  float* y;
};

// Adjacent output pixels whose windows have the same taps inside the input.
struct WindowRun {
  // Offsets for the first pixel.
  struct Tap {
    int64_t input;
    int64_t filter;
  };

  const float* image;
  std::span<const Tap> taps;
  // From one pixel's window to the next.
  int64_t step;
  int64_t pixels;
  int64_t channels;
  float* y;
};

// One row of a depthwise convolution's output, whose windows have no dilation along the row.
struct DepthwiseRow {
  const float* image;
  // For each row of the window that is not in the padding: its line's start, and its first tap.
  std::span<const WindowRun::Tap> lines;
  // Pixels along the row.
  int64_t inputs;
  int64_t outputs;
  int64_t pad;
  int64_t channels;
  const float* filters;
  // These two may be null.
  const float* bias;
  const float* residual;
  bool relu;
  float* y;
};
using DepthwiseRowFunction = void (*)(const DepthwiseRow& row);

// The products of one Winograd tile, and where its results go.
struct WinogradTile {
  const float* planes = nullptr;
  int64_t plane_stride = 0;
  int64_t channels = 0;
  // These two may be null.
  const float* bias = nullptr;
  const float* residual = nullptr;
  bool relu = false;
  float* y = nullptr;
  // For each pixel, into y and the residual; negative for one beyond the edge.
  const int64_t* offsets = nullptr;
};

struct WinogradRoutines {
  // Transforms a tile's pixels, and writes one to each plane.
  void (*input)(const float* const* pixels, int64_t channels, float* planes, int64_t plane_stride);
  void (*output)(const WinogradTile& tile);
  // Fills the planes' rows whole; beyond the columns, with values that mean nothing.
  void (*filters)(const WinogradFilterBlock& block, const float* filters, bool flipped,
                  float* planes);
};

// One row of the gradient of layer norm if `centered`, else of RMS norm.
struct NormGradRow {
  int64_t count;
  bool centered;
  float epsilon;
  const float* dy;
  const float* x;
  // May be null.
  const float* scale;
  // May be dy.
  float* dx;
  // The row's terms are added to these.
  float* dscale;
  float* dbias;
};

// With g = gradient_scale * gradient + penalty * parameter, an update gives
// shrink * parameter - rate * direction. The direction is g if there are no moments; else
// m1 = beta1 * m1 + g if there is one; else Adam's m1 / (sqrt(m2) * root_scale + epsilon).
struct UpdateFactors {
  double gradient_scale = 1;
  double penalty = 0;
  double shrink = 1;
  double rate = 0;
  double beta1 = 0;
  double beta2 = 0;
  double root_scale = 1;
  double epsilon = 0;
};

template <typename T>
struct UpdateRow {
  T* parameter;
  const T* gradient;
  // Null where the optimizer has none.
  T* moment1;
  T* moment2;
  int64_t count;
};

struct DropoutBlock;

// The hot f32 loops, compiled once for each instruction set.
struct SimdRoutines {
  // The rows of `a` that the product's innermost loop takes at once.
  static constexpr int64_t kTileRows = 6;
  static constexpr int64_t kMaxPanelWidth = 32;

  std::string_view instruction_set;
  TrainingRoutines training;
  // The columns in one panel of a packed matrix.
  int64_t panel_width;
  void (*gemm)(const GemmTask& task);
  // y = matrix @ x, and y = x @ matrix.
  void (*dot_rows)(const VectorProduct& product);
  void (*weigh_rows)(const VectorProduct& product);
  // Writes the transpose of a [rows, columns] matrix, which it must not overlap.
  void (*transpose)(const float* from, int64_t from_stride, int64_t rows, int64_t columns,
                    float* to, int64_t to_stride);
  // The part of PackPanels that copies whole panels from rows of adjacent elements.
  void (*pack)(const float* b, int64_t row_stride, int64_t k, int64_t panel_count, float* panels);
  // The bias and the residual may be null.
  void (*depthwise)(const WindowRun& run, const float* filters, const float* bias,
                    const float* residual);
  // Null for a window's width and stride that have no routine.
  DepthwiseRowFunction (*find_depthwise_row)(int64_t width, int64_t stride);
  void (*max_pool)(const WindowRun& run);
  WinogradRoutines winograd2;
  WinogradRoutines winograd4;
  // Null for a function that has no vector form.
  RowFunction (*find_row)(Function function);
  // y = softmax(scale * x + mask). The mask may be null, and y may be x.
  void (*softmax)(const float* x, float scale, const float* mask, float* y, int64_t count);
  // Layer norm if `centered`, else RMS norm. The scale and bias may be null, and y may be x.
  void (*normalize)(const float* x, bool centered, float epsilon, const float* scale,
                    const float* bias, float* y, int64_t count);
  // Turns the gradient of softmax's result into that of its x.
  void (*softmax_grad)(const float* weights, float scale, float* gradient, int64_t count);
  void (*normalize_grad)(const NormGradRow& row);
  // These three work in double precision.
  double (*sum)(const float* x, int64_t count);
  double (*sum_of_squares)(const float* x, int64_t count);
  void (*add_rows)(const float* x, int64_t stride, int64_t rows, int64_t columns, double* sums);
  void (*update)(const UpdateFactors& factors, const UpdateRow<float>& row);
  void (*dropout)(const DropoutBlock& block, const float* x, float* y);
};

// The best that this processor runs, up to the limit that WEIR_MAX_ISA sets.
const SimdRoutines& Simd();

}  // namespace weir::cpu
