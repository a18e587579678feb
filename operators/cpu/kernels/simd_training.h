#pragma once

#include <cstdint>
#include <span>

namespace weir::cpu {

struct WindowRun;

// c = relu(a @ b + bias + addend) on one thread, where a's element (i, k) lies at
// rows[i] + depth[k]. With pixels for one table and taps for the other, that is a convolution or
// either of its gradients.
struct TableProduct {
  const float* a = nullptr;
  std::span<const int64_t> rows;
  std::span<const int64_t> depth;
  // Its rows are read in whole vectors.
  const float* b = nullptr;
  int64_t b_stride = 0;
  // At most TrainingRoutines::table_width.
  int64_t columns = 0;
  float* c = nullptr;
  // Where each row starts, in c and in the addend.
  const int64_t* c_rows = nullptr;
  // These two may be null, and the addend may be c.
  const float* bias = nullptr;
  const float* addend = nullptr;
  bool relu = false;
};

// Some pixels of channels-last tensors.
struct ChannelRows {
  int64_t rows = 0;
  int64_t channels = 0;
  const float* x = nullptr;
  // One value for each channel.
  const float* center = nullptr;
  const float* dy = nullptr;
};

// For each channel, the factors of dy * dy_factor + (x - center) * x_factor + offset.
struct ChannelAffine {
  const float* dy_factor = nullptr;
  const float* x_factor = nullptr;
  const float* offset = nullptr;
};

// A matrix of 3 x 3 filters, and the planes that stand for it in Winograd's algorithm.
struct WinogradFilterBlock {
  int64_t rows;
  int64_t columns;
  // From one filter to the next.
  int64_t row_stride;
  int64_t column_stride;
  int64_t plane_row_stride;
  int64_t plane_stride;
};

// The part of SimdRoutines that backward ops and changing filters need.
struct TrainingRoutines {
  int64_t lanes;
  int64_t table_width;
  void (*table_product)(const TableProduct& product);
  // These three add a run's share to the gradient in their last argument. dx lies as the image
  // does.
  void (*depthwise_grad_input)(const WindowRun& run, const float* dy, const float* filters,
                               float* dx);
  void (*depthwise_grad_weights)(const WindowRun& run, const float* dy, float* filters);
  void (*max_pool_grad)(const WindowRun& run, const float* dy, float* dx);
  // Adds up x - center, and its square.
  void (*add_moments)(const ChannelRows& rows, double* sums, double* squares);
  // Adds up dy, and dy * (x - center) unless x is null.
  void (*add_sums)(const ChannelRows& rows, double* sums, double* products);
  // dy or x may be null, which drops its term. The result may be written over either.
  void (*affine)(const ChannelRows& rows, const ChannelAffine& affine, float* result);
  // Transforms 2 x 2 pixels of an output's gradient, and writes one to each plane.
  void (*winograd_spread)(const float* const* pixels, int64_t channels, float* planes,
                          int64_t plane_stride);
  // From the planes' gradient to the filters'.
  void (*winograd_taps)(const WinogradFilterBlock& block, const float* planes, float* filters);
};

}  // namespace weir::cpu
