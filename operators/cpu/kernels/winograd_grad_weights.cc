#include "operators/cpu/kernels/winograd_grad_weights.h"

#include <algorithm>
#include <array>

#include "operators/cpu/kernels/winograd_tiles.h"

namespace weir::cpu {
namespace {

constexpr int64_t kTaps = 9;
constexpr int64_t kBlockInputs = 64;
constexpr int64_t kBlockOutputs = 64;
using Tiles = WinogradTiles<2>;

constexpr int64_t kTilesAtOnce = 64;

constexpr int64_t kXStride = PlaneStrideFor(kTilesAtOnce * kBlockInputs);
constexpr int64_t kDyStride = PlaneStrideFor(kTilesAtOnce * kBlockOutputs);
constexpr int64_t kSumStride = PlaneStrideFor(kBlockOutputs * kBlockInputs);
constexpr int64_t kZeros = std::max(kBlockInputs, kBlockOutputs);
constexpr int64_t kScratchPerThread = Tiles::kPlanes * (kXStride + kDyStride + kSumStride) + kZeros;

}  // namespace

// One thread's scratch memory.
struct WinogradConvGradWeights::Planes {
  explicit Planes(float* scratch)
      : x(scratch),
        dy(x + Tiles::kPlanes * kXStride),
        sums(dy + Tiles::kPlanes * kDyStride),
        zeros(sums + Tiles::kPlanes * kSumStride) {}

  float* x;
  float* dy;
  float* sums;
  float* zeros;
};

WinogradConvGradWeights::WinogradConvGradWeights(const Params& params)
    : conv_(params.geometry),
      threads_(params.UsefulThreads()),
      partial_sums_(conv_.weight_count(), BlockCount(), threads_) {
  for (int64_t i = 0; i < kTilesAtOnce; ++i) depth_.push_back(i * kBlockOutputs);
  for (int64_t i = 0; i < kBlockOutputs; ++i) {
    rows_.push_back(i);
    sum_rows_.push_back(i * kBlockInputs);
  }
}

int64_t WinogradConvGradWeights::BlockCount() const {
  return CeilDiv(conv_.input_channels, kBlockInputs) *
         CeilDiv(conv_.output_channels, kBlockOutputs);
}

WinogradConvGradWeights::Block WinogradConvGradWeights::BlockAt(int64_t index) const {
  const int64_t across = CeilDiv(conv_.input_channels, kBlockInputs);
  const int64_t input = index % across * kBlockInputs;
  const int64_t output = index / across * kBlockOutputs;
  return {input, std::min(kBlockInputs, conv_.input_channels - input), output,
          std::min(kBlockOutputs, conv_.output_channels - output)};
}

size_t WinogradConvGradWeights::scratch_bytes() const {
  return (threads_ * kScratchPerThread + partial_sums_.scratch_size()) * sizeof(float);
}

void WinogradConvGradWeights::TransformTiles(const KernelArgs& args, const Block& block,
                                             int64_t first, int64_t count,
                                             const Planes& planes) const {
  const float* dy = args.input<float>(0) + block.output;
  const float* x = args.input<float>(1) + block.input;
  Tiles tile(conv_, first);
  for (int64_t i = 0; i < count; ++i, tile.Advance()) {
    Simd().winograd2.input(tile.Inputs(x, conv_.input_channels, planes.zeros).data(), block.inputs,
                           planes.x + i * kBlockInputs, kXStride);
    std::array<const float*, 4> pixels;
    std::ranges::transform(tile.Outputs(conv_.output_channels), pixels.begin(),
                           [&](int64_t offset) { return offset < 0 ? planes.zeros : dy + offset; });
    Simd().training.winograd_spread(pixels.data(), block.outputs, planes.dy + i * kBlockOutputs,
                                    kDyStride);
  }
}

void WinogradConvGradWeights::MultiplyPlanes(const Block& block, int64_t tiles, bool adds,
                                             const Planes& planes) const {
  const int64_t width = Simd().training.table_width;
  for (int64_t plane = 0; plane < Tiles::kPlanes; ++plane) {
    for (int64_t column = 0; column < block.inputs; column += width) {
      float* sums = planes.sums + plane * kSumStride + column;
      Simd().training.table_product({.a = planes.dy + plane * kDyStride,
                                     .rows = std::span(rows_).first(block.outputs),
                                     .depth = std::span(depth_).first(tiles),
                                     .b = planes.x + plane * kXStride + column,
                                     .b_stride = kBlockInputs,
                                     .columns = std::min(width, block.inputs - column),
                                     .c = sums,
                                     .c_rows = sum_rows_.data(),
                                     .addend = adds ? sums : nullptr});
    }
  }
}

void WinogradConvGradWeights::Run(const KernelArgs& args) const {
  auto* scratch = static_cast<float*>(args.scratch);
  float* parts = scratch + threads_ * kScratchPerThread;
  const int64_t tiles = Tiles::Count(conv_);
  const auto sum_block = [&](const Block& block, int64_t part, const Planes& planes) {
    // The products read whole vectors, and what lay beyond the channels might be slow denormals.
    if (block.inputs % Simd().training.lanes != 0) std::fill(planes.x, planes.dy, 0.0F);
    const int64_t begin = tiles * part / partial_sums_.parts();
    const int64_t size = tiles * (part + 1) / partial_sums_.parts() - begin;
    const int64_t chunks = std::max<int64_t>(CeilDiv(size, kTilesAtOnce), 1);
    for (int64_t chunk = 0; chunk < chunks; ++chunk) {
      const int64_t first = size * chunk / chunks;
      const int64_t count = size * (chunk + 1) / chunks - first;
      TransformTiles(args, block, begin + first, count, planes);
      MultiplyPlanes(block, count, chunk > 0, planes);
    }
    float* gradient = partial_sums_.PlaceOf(part, args.output<float>(), parts);
    Simd().training.winograd_taps(
        {.rows = block.outputs,
         .columns = block.inputs,
         .row_stride = conv_.input_channels * kTaps,
         .column_stride = kTaps,
         .plane_row_stride = kBlockInputs,
         .plane_stride = kSumStride},
        planes.sums, gradient + (block.output * conv_.input_channels + block.input) * kTaps);
  };
  ParallelFor(BlockCount() * partial_sums_.parts(), threads_,
              [&](int64_t first, int64_t last, int thread) {
                const Planes planes(scratch + thread * kScratchPerThread);
                std::fill_n(planes.zeros, kZeros, 0.0F);
                for (int64_t index = first; index < last; ++index) {
                  sum_block(BlockAt(index % BlockCount()), index / BlockCount(), planes);
                }
              });
  partial_sums_.AddUp(args.output<float>(), parts, threads_);
}

}  // namespace weir::cpu
