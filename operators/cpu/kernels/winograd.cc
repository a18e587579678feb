#include "operators/cpu/kernels/winograd.h"

#include <algorithm>
#include <utility>

#include "operators/cpu/kernels/row_functions.h"
#include "platform/runtime/parallel.h"

namespace weir::cpu {
namespace {

// The convolution of stride 1 that goes from the gradient of y to that of x.
ConvGeometry Reversed(ConvGeometry conv) {
  std::swap(conv.input_channels, conv.output_channels);
  for (WindowAxis& axis : conv.window.axes) {
    std::swap(axis.input, axis.output);
    axis.pad_begin = axis.kernel - 1 - axis.pad_begin;
    axis.pad_end = axis.kernel - 1 - axis.pad_end;
  }
  return conv;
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
  // Filters that change are transformed in every run, which takes more tiles to repay.
  const int64_t least_tiles = params.prepacked ? 32 : 64;
  return conv.groups == 1 && is_flat && has_three_taps(height) && has_three_taps(width) &&
         std::min(conv.input_channels, conv.output_channels) >= 32 &&
         WinogradTiles::Count(conv) >= least_tiles && std::min(height.output, width.output) >= 2;
}

WinogradConv::WinogradConv(const Params& params)
    : params_(params),
      conv_(params.backward ? Reversed(params.geometry) : params.geometry),
      grid_(1, WinogradTiles::Count(conv_), conv_.output_channels,
            kWinogradPlanes * conv_.input_channels, params.threads),
      // With few channels, all planes should stay in the L2 cache. With many, the filters do not
      // fit there anyway, and should be read as seldom as can be.
      tiles_at_once_((conv_.input_channels * conv_.output_channels <= 64 * 64 ? 3 : 9) *
                     SimdRoutines::kTileRows) {}

int64_t WinogradConv::FilterPlaneStride() const {
  return PlaneStrideFor(PackedSize(conv_.input_channels, conv_.output_channels));
}

int64_t WinogradConv::PlaneStride(int64_t channels) const {
  return PlaneStrideFor(tiles_at_once_ * channels);
}

int64_t WinogradConv::ScratchPerThread() const {
  return kWinogradPlanes *
             (PlaneStride(conv_.input_channels) + PlaneStride(conv_.output_channels)) +
         CeilDiv(conv_.input_channels, 16) * 16;
}

size_t WinogradConv::scratch_bytes() const {
  const int64_t filters = params_.prepacked ? 0 : kWinogradPlanes * FilterPlaneStride();
  return (grid_.threads() * ScratchPerThread() + filters) * sizeof(float);
}

std::optional<Packing> WinogradConv::packing(size_t input) const {
  if (input != 1 || !params_.prepacked) return std::nullopt;
  return Packing{params_.FilterKey(kName), kWinogradPlanes * FilterPlaneStride() * sizeof(float)};
}

void WinogradConv::Pack(size_t /*input*/, const void* source, void* packed) const {
  constexpr int64_t kTaps = 9;
  const int64_t inputs = conv_.input_channels;
  const int64_t outputs = conv_.output_channels;
  const int64_t width = Simd().panel_width;
  const int64_t input_stride = kTaps * (params_.backward ? outputs : 1);
  const int64_t output_stride = kTaps * (params_.backward ? 1 : inputs);
  const int threads = ThreadsFor(kWinogradPlanes * FilterPlaneStride(), params_.threads);
  ParallelFor(CeilDiv(outputs, width), threads, [&](int64_t first, int64_t last, int /*thread*/) {
    for (int64_t column = first * width; column < last * width; column += width) {
      Simd().training.winograd_filters({.rows = inputs,
                                        .columns = std::min(width, outputs - column),
                                        .row_stride = input_stride,
                                        .column_stride = output_stride,
                                        .plane_row_stride = width,
                                        .plane_stride = FilterPlaneStride()},
                                       static_cast<const float*>(source) + column * output_stride,
                                       params_.backward,
                                       static_cast<float*>(packed) + column * inputs);
    }
  });
}

void WinogradConv::TransformOutput(const KernelArgs& args, const WinogradTiles& tile,
                                   const ProductGrid::Part& part, const float* planes) const {
  const Epilogue& epilogue = params_.epilogue;
  WinogradTile result{.planes = planes,
                      .plane_stride = PlaneStride(conv_.output_channels),
                      .channels = part.columns,
                      .y = args.output<float>() + part.column,
                      .offsets = tile.Outputs(conv_.output_channels)};
  if (epilogue.bias) result.bias = args.input<float>(Epilogue::kBiasInput) + part.column;
  if (epilogue.residual)
    result.residual = args.input<float>(Epilogue::kResidualInput) + part.column;
  result.relu = epilogue.activation && epilogue.activation->function == Function::kRelu;
  Simd().winograd_output(result);
  for (const int64_t offset : result.offsets) {
    if (offset >= 0 && !result.relu) Activate(epilogue.activation, result.y + offset, part.columns);
  }
}

void WinogradConv::Run(const KernelArgs& args) const {
  const int64_t inputs = conv_.input_channels;
  const int64_t outputs = conv_.output_channels;
  auto* scratch = static_cast<float*>(args.scratch);
  const float* filters = args.input<float>(1);
  if (!params_.prepacked) {
    Pack(1, filters, scratch);
    filters = scratch;
    scratch += kWinogradPlanes * FilterPlaneStride();
  }
  ParallelFor(grid_.size(), grid_.threads(), [&](int64_t first, int64_t last, int thread) {
    float* transformed = scratch + thread * ScratchPerThread();
    float* products = transformed + kWinogradPlanes * PlaneStride(inputs);
    float* zeros = products + kWinogradPlanes * PlaneStride(outputs);
    std::fill_n(zeros, inputs, 0.0F);
    for (int64_t index = first; index < last; ++index) {
      const ProductGrid::Part part = grid_[index];
      const int64_t height = EvenHeight(part.rows, tiles_at_once_);
      WinogradTiles reading(conv_, part.row);
      WinogradTiles writing = reading;
      for (int64_t left = part.rows; left > 0; left -= height) {
        const int64_t count = std::min(height, left);
        for (int64_t i = 0; i < count; ++i, reading.Advance()) {
          Simd().winograd_input(reading.Inputs(args.input<float>(0), inputs, zeros).data(), inputs,
                                transformed + i * inputs, PlaneStride(inputs));
        }
        for (int64_t plane = 0; plane < kWinogradPlanes; ++plane) {
          Simd().gemm({.m = count,
                       .n = part.columns,
                       .k = inputs,
                       .a = transformed + plane * PlaneStride(inputs),
                       .a_stride = inputs,
                       .panels = filters + plane * FilterPlaneStride() + part.column * inputs,
                       .c = products + plane * PlaneStride(outputs),
                       .c_stride = part.columns});
        }
        for (int64_t i = 0; i < count; ++i, writing.Advance()) {
          TransformOutput(args, writing, part, products + i * part.columns);
        }
      }
    }
  });
}

}  // namespace weir::cpu
