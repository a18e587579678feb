#include "operators/cpu/kernels/winograd.h"

#include <algorithm>
#include <array>

#include "operators/cpu/kernels/row_functions.h"
#include "platform/runtime/parallel.h"

namespace weir::cpu {
namespace {

constexpr int64_t kPlanes = 16;

int64_t TileCount(const ConvGeometry& conv) {
  return conv.batch * CeilDiv(conv.window.axes[1].output, 2) *
         CeilDiv(conv.window.axes[2].output, 2);
}

std::array<float, 4> TransformTaps(float g0, float g1, float g2) {
  return {g0, (g0 + g2 + g1) / 2, (g0 + g2 - g1) / 2, g2};
}

}  // namespace

bool WinogradConv::Suits(const Params& params) {
  const ConvGeometry& conv = params.geometry;
  const auto& [depth, height, width] = conv.window.axes;
  const auto has_three_taps = [](const WindowAxis& axis) {
    return axis.kernel == 3 && axis.stride == 1 && axis.dilation == 1;
  };
  const bool is_flat =
      depth.kernel == 1 && depth.input == 1 && depth.output == 1 && depth.pad_begin == 0;
  return params.prepacked && conv.groups == 1 && is_flat && has_three_taps(height) &&
         has_three_taps(width) && std::min(conv.input_channels, conv.output_channels) >= 32 &&
         TileCount(conv) >= 32 && std::min(height.output, width.output) >= 2;
}

WinogradConv::WinogradConv(const Params& params)
    : params_(params),
      grid_(1, TileCount(params.geometry), params.geometry.output_channels,
            kPlanes * params.geometry.input_channels, params.threads),
      // With few channels, all planes should stay in the L2 cache. With many, the filters do not
      // fit there anyway, and should be read as seldom as can be.
      tiles_at_once_(
          (params.geometry.input_channels * params.geometry.output_channels <= 64 * 64 ? 3 : 9) *
          SimdRoutines::kTileRows) {}

// The extra cache line keeps the 16 planes from falling into the same sets of the cache.
int64_t WinogradConv::PlaneStride(int64_t channels) const {
  return CeilDiv(tiles_at_once_ * channels, 32) * 32 + 16;
}

int64_t WinogradConv::ScratchPerThread() const {
  const ConvGeometry& conv = params_.geometry;
  return kPlanes * (PlaneStride(conv.input_channels) + PlaneStride(conv.output_channels)) +
         CeilDiv(conv.input_channels, 16) * 16;
}

size_t WinogradConv::scratch_bytes() const {
  return grid_.threads() * ScratchPerThread() * sizeof(float);
}

std::optional<Packing> WinogradConv::packing(size_t input) const {
  if (input != 1) return std::nullopt;
  const ConvGeometry& conv = params_.geometry;
  return Packing{params_.FilterKey(kName),
                 kPlanes * PackedSize(conv.input_channels, conv.output_channels) * sizeof(float)};
}

void WinogradConv::Pack(size_t /*input*/, const void* source, void* packed) const {
  const int64_t inputs = params_.geometry.input_channels;
  const int64_t outputs = params_.geometry.output_channels;
  const int64_t width = Simd().panel_width;
  const int64_t plane_size = PackedSize(inputs, outputs);
  const int threads = ThreadsFor(kPlanes * plane_size, params_.threads);
  ParallelFor(plane_size / width, threads, [&](int64_t first, int64_t last, int /*thread*/) {
    for (int64_t row = first; row < last; ++row) {
      // One row of a panel of each plane. It is gathered first, since the planes share cache sets.
      std::array<std::array<float, SimdRoutines::kMaxPanelWidth>, kPlanes> rows{};
      for (int64_t lane = 0, filter = row / inputs * width; lane < width && filter < outputs;
           ++lane, ++filter) {
        const float* g = static_cast<const float*>(source) + (filter * inputs + row % inputs) * 9;
        const std::array columns = {TransformTaps(g[0], g[3], g[6]),
                                    TransformTaps(g[1], g[4], g[7]),
                                    TransformTaps(g[2], g[5], g[8])};
        for (int i = 0; i < 4; ++i) {
          const std::array<float, 4> taps =
              TransformTaps(columns[0][i], columns[1][i], columns[2][i]);
          for (int j = 0; j < 4; ++j) rows[4 * i + j][lane] = taps[j];
        }
      }
      for (int64_t plane = 0; plane < kPlanes; ++plane) {
        std::copy_n(rows[plane].data(), width,
                    static_cast<float*>(packed) + plane * plane_size + row * width);
      }
    }
  });
}

WinogradConv::Corner WinogradConv::CornerOf(int64_t tile) const {
  const int64_t down = CeilDiv(params_.geometry.window.axes[1].output, 2);
  const int64_t across = CeilDiv(params_.geometry.window.axes[2].output, 2);
  return {tile / across / down, tile / across % down * 2, tile % across * 2};
}

void WinogradConv::TransformInput(const KernelArgs& args, int64_t tile, const float* zeros,
                                  float* planes) const {
  const auto& [depth, height, width] = params_.geometry.window.axes;
  const int64_t channels = params_.geometry.input_channels;
  const Corner corner = CornerOf(tile);
  std::array<const float*, kPlanes> pixels;
  for (int64_t i = 0; i < kPlanes; ++i) {
    const int64_t y = height.Position(corner.y, i / 4);
    const int64_t x = width.Position(corner.x, i % 4);
    pixels[i] = height.Contains(y) && width.Contains(x)
                    ? args.input<float>(0) +
                          ((corner.image * height.input + y) * width.input + x) * channels
                    : zeros;
  }
  Simd().winograd_input(pixels.data(), channels, planes, PlaneStride(channels));
}

void WinogradConv::TransformOutput(const KernelArgs& args, int64_t tile,
                                   const ProductGrid::Part& part, const float* planes) const {
  const auto& [depth, height, width] = params_.geometry.window.axes;
  const int64_t channels = params_.geometry.output_channels;
  const Epilogue& epilogue = params_.epilogue;
  WinogradTile result{.planes = planes,
                      .plane_stride = PlaneStride(channels),
                      .channels = part.columns,
                      .y = args.output<float>()};
  if (epilogue.bias) result.bias = args.input<float>(Epilogue::kBiasInput) + part.column;
  if (epilogue.residual) result.residual = args.input<float>(Epilogue::kResidualInput);
  result.relu = epilogue.activation && epilogue.activation->function == Function::kRelu;
  const Corner corner = CornerOf(tile);
  for (int64_t i = 0; i < 4; ++i) {
    const int64_t y = corner.y + i / 2;
    const int64_t x = corner.x + i % 2;
    const bool inside = y < height.output && x < width.output;
    result.offsets[i] =
        inside ? ((corner.image * height.output + y) * width.output + x) * channels + part.column
               : -1;
  }
  Simd().winograd_output(result);
  for (const int64_t offset : result.offsets) {
    if (offset >= 0 && !result.relu) Activate(epilogue.activation, result.y + offset, part.columns);
  }
}

void WinogradConv::Run(const KernelArgs& args) const {
  const int64_t inputs = params_.geometry.input_channels;
  const int64_t outputs = params_.geometry.output_channels;
  ParallelFor(grid_.size(), grid_.threads(), [&](int64_t first, int64_t last, int thread) {
    float* transformed = static_cast<float*>(args.scratch) + thread * ScratchPerThread();
    float* products = transformed + kPlanes * PlaneStride(inputs);
    float* zeros = products + kPlanes * PlaneStride(outputs);
    std::fill_n(zeros, inputs, 0.0F);
    for (int64_t index = first; index < last; ++index) {
      const ProductGrid::Part part = grid_[index];
      const int64_t height = EvenHeight(part.rows, tiles_at_once_);
      for (int64_t tile = part.row; tile < part.row + part.rows; tile += height) {
        const int64_t count = std::min(height, part.row + part.rows - tile);
        for (int64_t i = 0; i < count; ++i)
          TransformInput(args, tile + i, zeros, transformed + i * inputs);
        for (int64_t plane = 0; plane < kPlanes; ++plane) {
          Simd().gemm({.m = count,
                       .n = part.columns,
                       .k = inputs,
                       .a = transformed + plane * PlaneStride(inputs),
                       .a_stride = inputs,
                       .panels = args.input<float>(1) + plane * PackedSize(inputs, outputs) +
                                 part.column * inputs,
                       .c = products + plane * PlaneStride(outputs),
                       .c_stride = part.columns});
        }
        for (int64_t i = 0; i < count; ++i)
          TransformOutput(args, tile + i, part, products + i * part.columns);
      }
    }
  });
}

}  // namespace weir::cpu
