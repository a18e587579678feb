#include "operators/cpu/kernels/channelwise.h"

#include "operators/cpu/kernels/row_functions.h"
#include "operators/cpu/kernels/window_runs.h"

namespace weir::cpu {
namespace {

// Covers the output of `images` images of `channels` channels with runs. `end_row(y, count)`
// follows each row.
template <typename Visit, typename EndRow>
void ForEachRun(const KernelArgs& args, const Window& window, int64_t images, int64_t channels,
                int threads, const Visit& visit, const EndRow& end_row) {
  const int64_t row_size = window.axes[2].output * channels;
  const int64_t rows = window.output_size() / window.axes[2].output;
  ParallelFor(images * rows, threads, [&](int64_t first, int64_t last, int thread) {
    for (int64_t row = first; row < last; ++row) {
      const int64_t image = row / rows;
      ForEachRunOfRow(window, args.input<float>(0) + image * window.input_size() * channels,
                      channels, row % rows, TapTableOf(args, window, thread),
                      [&](WindowRun run, int64_t pixel) {
                        run.y = args.output<float>() + image * rows * row_size + pixel * channels;
                        visit(run);
                      });
      end_row(args.output<float>() + row * row_size, row_size);
    }
  });
}

}  // namespace

DepthwiseConv::DepthwiseConv(const Params& params)
    : params_(params),
      threads_(ThreadsForWindows(params.geometry.window,
                                 params.geometry.batch * params.geometry.groups, params.threads)) {}

size_t DepthwiseConv::FilterBytes() const {
  return params_.geometry.groups * params_.geometry.window.taps() * sizeof(float);
}

size_t DepthwiseConv::scratch_bytes() const {
  return threads_ * TapTableBytes(params_.geometry.window) +
         (params_.prepacked ? 0 : FilterBytes());
}

std::optional<Packing> DepthwiseConv::packing(size_t input) const {
  if (input != 1 || !params_.prepacked) return std::nullopt;
  return Packing{params_.FilterKey(kName), FilterBytes()};
}

void DepthwiseConv::Pack(size_t /*input*/, const void* source, void* packed) const {
  PackDepthwiseFilters(params_.geometry, static_cast<const float*>(source),
                       static_cast<float*>(packed));
}

void DepthwiseConv::RunRows(const KernelArgs& args, DepthwiseRowFunction convolve,
                            const float* filters) const {
  const Window& window = params_.geometry.window;
  const Epilogue& epilogue = params_.epilogue;
  const WindowAxis& across = window.axes[2];
  const int64_t channels = params_.geometry.groups;
  const int64_t rows = window.output_size() / across.output;
  const int64_t row_size = across.output * channels;
  const bool relu = epilogue.activation && epilogue.activation->function == Function::kRelu;
  ParallelFor(
      params_.geometry.batch * rows, threads_, [&](int64_t first, int64_t last, int thread) {
        WindowRun::Tap* lines = TapTableOf(args, window, thread);
        for (int64_t row = first; row < last; ++row) {
          size_t count = 0;
          int64_t tap = 0;
          window.ForEachRow(row % rows * across.output, [&](int64_t line, int64_t /*left*/) {
            if (line >= 0) lines[count++] = {line * channels, tap * channels};
            tap += across.kernel;
          });
          float* y = args.output<float>() + row * row_size;
          convolve({.image = args.input<float>(0) + row / rows * window.input_size() * channels,
                    .lines = {lines, count},
                    .inputs = across.input,
                    .outputs = across.output,
                    .pad = across.pad_begin,
                    .channels = channels,
                    .filters = filters,
                    .bias = epilogue.bias ? args.input<float>(Epilogue::kBiasInput) : nullptr,
                    .residual = epilogue.residual
                                    ? args.input<float>(Epilogue::kResidualInput) + row * row_size
                                    : nullptr,
                    .relu = relu,
                    .y = y});
          if (!relu) Activate(epilogue.activation, y, row_size);
        }
      });
}

void DepthwiseConv::Run(const KernelArgs& args) const {
  const ConvGeometry& conv = params_.geometry;
  const Epilogue& epilogue = params_.epilogue;
  const void* filters = args.inputs[1];
  if (!params_.prepacked) {
    void* packed = static_cast<std::byte*>(args.scratch) + threads_ * TapTableBytes(conv.window);
    Pack(1, filters, packed);
    filters = packed;
  }
  const WindowAxis& across = conv.window.axes[2];
  const DepthwiseRowFunction by_rows = Simd().find_depthwise_row(across.kernel, across.stride);
  if (by_rows != nullptr && across.dilation == 1) {
    return RunRows(args, by_rows, static_cast<const float*>(filters));
  }
  const float* bias = epilogue.bias ? args.input<float>(Epilogue::kBiasInput) : nullptr;
  const float* residual = epilogue.residual ? args.input<float>(Epilogue::kResidualInput) : nullptr;
  const auto convolve = [&](const WindowRun& run) {
    Simd().depthwise(run, static_cast<const float*>(filters), bias,
                     residual != nullptr ? residual + (run.y - args.output<float>()) : nullptr);
  };
  ForEachRun(args, conv.window, conv.batch, conv.groups, threads_, convolve,
             [&](float* y, int64_t count) { Activate(epilogue.activation, y, count); });
}

VectorMaxPool::VectorMaxPool(const Params& params)
    : params_(params),
      threads_(ThreadsForWindows(params.geometry.window,
                                 params.geometry.batch * params.geometry.channels,
                                 params.threads)) {}

size_t VectorMaxPool::scratch_bytes() const {
  return threads_ * TapTableBytes(params_.geometry.window);
}

void VectorMaxPool::Run(const KernelArgs& args) const {
  const PoolGeometry& pool = params_.geometry;
  const int64_t block = params_.layout.channel_block;
  ForEachRun(args, pool.window, pool.batch * pool.channels / block, block, threads_,
             Simd().max_pool, [](float*, int64_t) {});
}

}  // namespace weir::cpu
