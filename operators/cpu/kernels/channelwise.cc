#include "operators/cpu/kernels/channelwise.h"

#include <algorithm>

#include "operators/cpu/kernels/row_functions.h"
#include "platform/runtime/buffer.h"
#include "platform/runtime/parallel.h"

namespace weir::cpu {
namespace {

size_t TapTableBytes(const Window& window) {
  return AlignUp(window.taps() * sizeof(WindowRun::Tap));
}

int ThreadsForWindows(const Window& window, int64_t planes, int threads) {
  return ThreadsFor(planes * window.output_size() * 2, threads);
}

WindowRun::Tap* TapTableOf(const KernelArgs& args, const Window& window, int thread) {
  return reinterpret_cast<WindowRun::Tap*>(static_cast<std::byte*>(args.scratch) +
                                           thread * TapTableBytes(window));
}

// Covers one row of an image's output with runs, and calls `visit(run, pixel)` with the first pixel
// of each. The pixels whose windows lie inside the input's width are one run; each of the others
// has taps of its own.
template <typename Visit>
void ForEachRunOfRow(const Window& window, const float* image, int64_t channels, int64_t row,
                     WindowRun::Tap* taps, const Visit& visit) {
  const WindowAxis& across = window.axes[2];
  const int64_t first_inside = CeilDiv(across.pad_begin, across.stride);
  const int64_t room = across.input - across.Position(0, across.kernel - 1);
  const int64_t end_inside =
      std::min(CeilDiv(std::max<int64_t>(room, 0), across.stride), across.output);
  for (int64_t x = 0, pixels = 0; x < across.output; x += pixels) {
    pixels = x == first_inside ? std::max<int64_t>(end_inside - x, 1) : 1;
    size_t count = 0;
    window.ForEachTap(row * across.output + x, [&](int64_t tap, int64_t input) {
      taps[count++] = {input * channels, tap * channels};
    });
    visit(WindowRun{image, {taps, count}, across.stride * channels, pixels, channels, nullptr},
          row * across.output + x);
  }
}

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

// From [channel][tap] to [tap][channel].
void DepthwiseConv::Pack(size_t /*input*/, const void* source, void* packed) const {
  const int64_t channels = params_.geometry.groups;
  const int64_t taps = params_.geometry.window.taps();
  for (int64_t i = 0; i < channels * taps; ++i) {
    static_cast<float*>(packed)[i % taps * channels + i / taps] =
        static_cast<const float*>(source)[i];
  }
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

VectorMaxPoolGrad::VectorMaxPoolGrad(const Params& params)
    : params_(params),
      threads_(ThreadsForWindows(params.geometry.window,
                                 params.geometry.batch * params.geometry.channels,
                                 params.threads)) {}

size_t VectorMaxPoolGrad::scratch_bytes() const {
  return threads_ * TapTableBytes(params_.geometry.window);
}

// Windows may overlap, so each thread takes whole planes.
void VectorMaxPoolGrad::Run(const KernelArgs& args) const {
  const Window& window = params_.geometry.window;
  const int64_t block = params_.layout.channel_block;
  const int64_t plane_size = window.input_size() * block;
  const auto run_plane = [&](int64_t plane, int thread) {
    const float* dy = args.input<float>(0) + plane * window.output_size() * block;
    float* dx = args.output<float>() + plane * plane_size;
    // Zeros are written just ahead of the windows, which then find them in the cache.
    float* cleared = dx;
    const auto add_run = [&](const WindowRun& run, int64_t pixel) {
      if (run.taps.empty()) return;
      float* reached = dx + run.taps.back().input + (run.pixels - 1) * run.step + block;
      if (reached > cleared) cleared = std::fill_n(cleared, reached - cleared, 0.0F);
      Simd().training.max_pool_grad(run, dy + pixel * block, dx);
    };
    for (int64_t row = 0; row < window.axes[0].output * window.axes[1].output; ++row) {
      ForEachRunOfRow(window, args.input<float>(1) + plane * plane_size, block, row,
                      TapTableOf(args, window, thread), add_run);
    }
    std::fill(cleared, dx + plane_size, 0.0F);
  };
  ParallelFor(params_.geometry.batch * params_.geometry.channels / block, threads_,
              [&](int64_t first, int64_t last, int thread) {
                for (int64_t plane = first; plane < last; ++plane) run_plane(plane, thread);
              });
}

}  // namespace weir::cpu
