#include "operators/cpu/kernels/channelwise_gradients.h"

#include <algorithm>

#include "operators/cpu/kernels/window_runs.h"

namespace weir::cpu {
namespace {

int64_t OutputRows(const Window& window) { return window.axes[0].output * window.axes[1].output; }

float* BehindTapTables(const KernelArgs& args, const Window& window, int threads) {
  return reinterpret_cast<float*>(TapTableOf(args, window, threads));
}

// Calls `add(run, dy, dx)` for each run, with the plane of dx as far as the run reaches, which
// starts as zeros. The runs' image is in `x`, which may be null. Windows may overlap, so each
// thread takes whole planes.
template <typename Add>
void ScatterRuns(const KernelArgs& args, const Window& window, const float* x, int64_t planes,
                 int64_t channels, int threads, const Add& add) {
  const int64_t plane_size = window.input_size() * channels;
  ParallelFor(planes, threads, [&](int64_t first, int64_t last, int thread) {
    for (int64_t plane = first; plane < last; ++plane) {
      const float* dy = args.input<float>(0) + plane * window.output_size() * channels;
      float* dx = args.output<float>() + plane * plane_size;
      // Zeros are written just ahead of the windows, which then find them in the cache.
      float* cleared = dx;
      const auto add_run = [&](const WindowRun& run, int64_t pixel) {
        if (run.taps.empty()) return;
        float* reached = dx + run.taps.back().input + (run.pixels - 1) * run.step + channels;
        if (reached > cleared) cleared = std::fill_n(cleared, reached - cleared, 0.0F);
        add(run, dy + pixel * channels, dx);
      };
      for (int64_t row = 0; row < OutputRows(window); ++row) {
        ForEachRunOfRow(window, x != nullptr ? x + plane * plane_size : nullptr, channels, row,
                        TapTableOf(args, window, thread), add_run);
      }
      std::fill(cleared, dx + plane_size, 0.0F);
    }
  });
}

}  // namespace

DepthwiseConvGradInput::DepthwiseConvGradInput(const Params& params)
    : conv_(params.geometry),
      threads_(ThreadsForWindows(conv_.window, conv_.batch * conv_.groups, params.threads)) {}

size_t DepthwiseConvGradInput::scratch_bytes() const {
  return threads_ * TapTableBytes(conv_.window) + conv_.weight_count() * sizeof(float);
}

void DepthwiseConvGradInput::Run(const KernelArgs& args) const {
  float* filters = BehindTapTables(args, conv_.window, threads_);
  PackDepthwiseFilters(conv_, args.input<float>(1), filters);
  ScatterRuns(args, conv_.window, nullptr, conv_.batch, conv_.groups, threads_,
              [&](const WindowRun& run, const float* dy, float* dx) {
                Simd().training.depthwise_grad_input(run, dy, filters, dx);
              });
}

DepthwiseConvGradWeights::DepthwiseConvGradWeights(const Params& params)
    : conv_(params.geometry),
      parts_(ThreadsForWindows(conv_.window, conv_.batch * conv_.groups, params.threads)) {}

int64_t DepthwiseConvGradWeights::PartStride() const {
  return static_cast<int64_t>(AlignUp(conv_.weight_count() * sizeof(float)) / sizeof(float));
}

size_t DepthwiseConvGradWeights::scratch_bytes() const {
  return parts_ * (TapTableBytes(conv_.window) + PartStride() * sizeof(float));
}

void DepthwiseConvGradWeights::Run(const KernelArgs& args) const {
  const Window& window = conv_.window;
  const int64_t channels = conv_.groups;
  const int64_t rows = conv_.batch * OutputRows(window);
  float* sums = BehindTapTables(args, window, parts_);
  std::fill_n(sums, parts_ * PartStride(), 0.0F);
  ParallelFor(parts_, parts_, [&](int64_t first, int64_t last, int thread) {
    for (int64_t part = first; part < last; ++part) {
      for (int64_t row = rows * part / parts_; row < rows * (part + 1) / parts_; ++row) {
        const int64_t image = row / OutputRows(window);
        const float* dy = args.input<float>(0) + image * window.output_size() * channels;
        ForEachRunOfRow(window, args.input<float>(1) + image * window.input_size() * channels,
                        channels, row % OutputRows(window), TapTableOf(args, window, thread),
                        [&](const WindowRun& run, int64_t pixel) {
                          Simd().training.depthwise_grad_weights(run, dy + pixel * channels,
                                                                 sums + part * PartStride());
                        });
      }
    }
  });
  for (int64_t part = 1; part < parts_; ++part) {
    for (int64_t i = 0; i < PartStride(); ++i) sums[i] += sums[part * PartStride() + i];
  }
  Simd().transpose(sums, channels, window.taps(), channels, args.output<float>(), window.taps());
}

VectorMaxPoolGrad::VectorMaxPoolGrad(const Params& params)
    : params_(params),
      threads_(ThreadsForWindows(params.geometry.window,
                                 params.geometry.batch * params.geometry.channels,
                                 params.threads)) {}

size_t VectorMaxPoolGrad::scratch_bytes() const {
  return threads_ * TapTableBytes(params_.geometry.window);
}

void VectorMaxPoolGrad::Run(const KernelArgs& args) const {
  const PoolGeometry& pool = params_.geometry;
  const int64_t block = params_.layout.channel_block;
  ScatterRuns(args, pool.window, args.input<float>(1), pool.batch * pool.channels / block, block,
              threads_, Simd().training.max_pool_grad);
}

}  // namespace weir::cpu
