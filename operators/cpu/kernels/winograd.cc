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

// With few channels, all planes should stay in the L2 cache. With many, the filters do not fit
// there anyway, and should be read as seldom as can be.
int64_t TilesAtOnce(const ConvGeometry& conv) {
  return (conv.input_channels * conv.output_channels <= 64 * 64 ? 3 : 9) * SimdRoutines::kTileRows;
}

}  // namespace

bool FitsWinograd(const ConvGeometry& conv) {
  const auto& [depth, height, width] = conv.window.axes;
  const auto has_three_taps = [](const WindowAxis& axis) {
    return axis.kernel == 3 && axis.stride == 1 && axis.dilation == 1;
  };
  const bool is_flat =
      depth.kernel == 1 && depth.input == 1 && depth.output == 1 && depth.pad_begin == 0;
  return conv.groups == 1 && is_flat && has_three_taps(height) && has_three_taps(width) &&
         conv.input_channels > 0;
}

int BestWinogradSide(const ConvParams& params) {
  const ConvGeometry& conv = params.geometry;
  const int64_t channels = std::min(conv.input_channels, conv.output_channels);
  const int64_t pixels = std::min(conv.window.axes[1].output, conv.window.axes[2].output);
  if (!FitsWinograd(conv) || pixels < 2) return 0;
  // Filters that change are transformed in every run, which takes more to repay.
  if (!params.prepacked) return channels >= 32 && WinogradTiles<2>::Count(conv) >= 64 ? 2 : 0;
  if (channels < 16) return 0;
  if (pixels >= 3 && WinogradTiles<4>::Count(conv) >= 25) return 4;
  return WinogradTiles<2>::Count(conv) >= 16 ? 2 : 0;
}

template <int64_t kSide>
WinogradConv<kSide>::WinogradConv(const Params& params)
    : params_(params),
      conv_(params.backward ? Reversed(params.geometry) : params.geometry),
      grid_(1, Tiles::Count(conv_), conv_.output_channels, Tiles::kPlanes * conv_.input_channels,
            params.threads),
      tiles_at_once_(std::min(TilesAtOnce(conv_), EvenHeight(Tiles::Count(conv_), INT32_MAX))) {}

template <int64_t kSide>
int64_t WinogradConv<kSide>::FilterPlaneStride() const {
  return PlaneStrideFor(PackedSize(conv_.input_channels, conv_.output_channels));
}

template <int64_t kSide>
int64_t WinogradConv<kSide>::PlaneStride(int64_t channels) const {
  return PlaneStrideFor(tiles_at_once_ * channels);
}

template <int64_t kSide>
int64_t WinogradConv<kSide>::ScratchPerThread() const {
  return Tiles::kPlanes * (PlaneStride(conv_.input_channels) + PlaneStride(conv_.output_channels)) +
         CeilDiv(conv_.input_channels, 16) * 16;
}

template <int64_t kSide>
size_t WinogradConv<kSide>::scratch_bytes() const {
  const int64_t filters = params_.prepacked ? 0 : Tiles::kPlanes * FilterPlaneStride();
  return (grid_.threads() * ScratchPerThread() + filters) * sizeof(float);
}

template <int64_t kSide>
std::optional<Packing> WinogradConv<kSide>::packing(size_t input) const {
  if (input != 1 || !params_.prepacked) return std::nullopt;
  return Packing{params_.FilterKey(kName), Tiles::kPlanes * FilterPlaneStride() * sizeof(float),
                 Simd().panel_width * params_.FilterBytes()};
}

template <int64_t kSide>
void WinogradConv<kSide>::Pack(size_t /*input*/, const void* source, void* packed) const {
  PackFilters(static_cast<const float*>(source), conv_.output_channels,
              static_cast<float*>(packed));
}

template <int64_t kSide>
void WinogradConv<kSide>::PackPiece(size_t /*input*/, size_t offset, size_t bytes,
                                    const void* piece, void* packed) const {
  PackFilters(static_cast<const float*>(piece), static_cast<int64_t>(bytes / params_.FilterBytes()),
              static_cast<float*>(packed) + offset / params_.FilterBytes() * conv_.input_channels);
}

template <int64_t kSide>
void WinogradConv<kSide>::PackFilters(const float* filters, int64_t count, float* packed) const {
  constexpr int64_t kTaps = 9;
  const int64_t inputs = conv_.input_channels;
  const int64_t outputs = conv_.output_channels;
  const int64_t width = Simd().panel_width;
  const int64_t input_stride = kTaps * (params_.backward ? outputs : 1);
  const int64_t output_stride = kTaps * (params_.backward ? 1 : inputs);
  const int threads = ThreadsFor(Tiles::kPlanes * FilterPlaneStride(), params_.threads);
  ParallelFor(CeilDiv(count, width), threads, [&](int64_t first, int64_t last, int /*thread*/) {
    for (int64_t column = first * width; column < last * width; column += width) {
      Routines().filters({.rows = inputs,
                          .columns = std::min(width, count - column),
                          .row_stride = input_stride,
                          .column_stride = output_stride,
                          .plane_row_stride = width,
                          .plane_stride = FilterPlaneStride()},
                         filters + column * output_stride, params_.backward,
                         packed + column * inputs);
    }
  });
}

template <int64_t kSide>
void WinogradConv<kSide>::TransformOutput(const KernelArgs& args, const Tiles& tile,
                                          const ProductGrid::Part& part,
                                          const float* planes) const {
  const Epilogue& epilogue = params_.epilogue;
  const auto offsets = tile.Outputs(conv_.output_channels);
  WinogradTile result{.planes = planes,
                      .plane_stride = PlaneStride(conv_.output_channels),
                      .channels = part.columns,
                      .y = args.output<float>() + part.column,
                      .offsets = offsets.data()};
  if (epilogue.bias) result.bias = args.input<float>(Epilogue::kBiasInput) + part.column;
  if (epilogue.residual)
    result.residual = args.input<float>(Epilogue::kResidualInput) + part.column;
  result.relu = epilogue.activation && epilogue.activation->function == Function::kRelu;
  Routines().output(result);
  if (!epilogue.activation || result.relu) return;
  for (const int64_t offset : offsets) {
    if (offset >= 0) Activate(epilogue.activation, result.y + offset, part.columns);
  }
}

template <int64_t kSide>
void WinogradConv<kSide>::Run(const KernelArgs& args) const {
  const int64_t inputs = conv_.input_channels;
  const int64_t outputs = conv_.output_channels;
  auto* scratch = static_cast<float*>(args.scratch);
  const float* filters = args.input<float>(1);
  if (!params_.prepacked) {
    Pack(1, filters, scratch);
    filters = scratch;
    scratch += Tiles::kPlanes * FilterPlaneStride();
  }
  ParallelFor(grid_.size(), grid_.threads(), [&](int64_t first, int64_t last, int thread) {
    float* transformed = scratch + thread * ScratchPerThread();
    float* products = transformed + Tiles::kPlanes * PlaneStride(inputs);
    float* zeros = products + Tiles::kPlanes * PlaneStride(outputs);
    std::fill_n(zeros, inputs, 0.0F);
    for (int64_t index = first; index < last; ++index) {
      const ProductGrid::Part part = grid_[index];
      const int64_t height = EvenHeight(part.rows, tiles_at_once_);
      Tiles reading(conv_, part.row);
      Tiles writing = reading;
      for (int64_t left = part.rows; left > 0; left -= height) {
        const int64_t count = std::min(height, left);
        for (int64_t i = 0; i < count; ++i, reading.Advance()) {
          Routines().input(reading.Inputs(args.input<float>(0), inputs, zeros).data(), inputs,
                           transformed + i * inputs, PlaneStride(inputs));
        }
        for (int64_t plane = 0; plane < Tiles::kPlanes; ++plane) {
          Simd().gemm({.m = count,
                       .n = part.columns,
                       .k = inputs,
                       .a = transformed + plane * PlaneStride(inputs),
                       .a_stride = inputs,
                       .panels = filters + plane * FilterPlaneStride() + part.column * inputs,
                       .c = products + plane * PlaneStride(outputs),
                       .c_stride = part.columns,
                       // The larger tile's last transform magnifies the rounding of these sums.
                       .longest_sum = kSide == 4 ? 48 : inputs});
        }
        for (int64_t i = 0; i < count; ++i, writing.Advance()) {
          TransformOutput(args, writing, part, products + i * part.columns);
        }
      }
    }
  });
}

template class WinogradConv<2>;
template class WinogradConv<4>;

}  // namespace weir::cpu
