#include "operators/cpu/kernels/conv.h"

#include <algorithm>
#include <string>

#include "operators/cpu/kernels/row_functions.h"
#include "platform/runtime/buffer.h"
#include "platform/runtime/parallel.h"
#include "weir/shape.h"

namespace weir::cpu {
namespace {

bool IsPointwise(const Window& window) {
  return std::ranges::all_of(window.axes, [](const WindowAxis& axis) {
    return axis.kernel == 1 && axis.stride == 1 && axis.pad_begin == 0 && axis.output == axis.input;
  });
}

std::string FilterKey(const char* kernel, const ConvGeometry& conv) {
  return kernel + ToString(Shape{conv.groups, conv.group_outputs(), conv.group_inputs(),
                                 conv.window.taps()});
}

}  // namespace

GemmConv::GemmConv(const Params& params)
    : params_(params),
      depth_(params.geometry.window.taps() * params.geometry.group_inputs()),
      grid_(params.geometry.groups, params.geometry.batch * params.geometry.window.output_size(),
            params.geometry.group_outputs(), depth_, params.threads) {
  if (IsPointwise(params.geometry.window)) return;
  // Few enough rows to stay in the L2 cache, but enough to repay a pass over the filters.
  constexpr int64_t kFloatsInCache = 48 << 10;
  const int64_t tiles = kFloatsInCache / std::max<int64_t>(depth_, 1) / SimdRoutines::kTileRows;
  rows_gathered_ = std::clamp<int64_t>(tiles, 9, 32) * SimdRoutines::kTileRows;
}

int64_t GemmConv::GroupPanelsSize() const {
  return PackedSize(depth_, params_.geometry.group_outputs());
}

size_t GemmConv::scratch_bytes() const {
  const int64_t filters = params_.prepacked ? 0 : params_.geometry.groups * GroupPanelsSize();
  return (filters + grid_.threads() * rows_gathered_ * depth_) * sizeof(float);
}

std::optional<Packing> GemmConv::packing(size_t input) const {
  if (input != 1 || !params_.prepacked) return std::nullopt;
  return Packing{FilterKey(kName, params_.geometry),
                 params_.geometry.groups * GroupPanelsSize() * sizeof(float)};
}

// Filters come as [output channel][input channel][tap]; a panel's rows go by tap, then channel.
void GemmConv::Pack(size_t /*input*/, const void* source, void* packed) const {
  const ConvGeometry& conv = params_.geometry;
  const int64_t width = Simd().panel_width;
  const int64_t taps = conv.window.taps();
  const int64_t inputs = conv.group_inputs();
  const int64_t panels = CeilDiv(conv.group_outputs(), width);
  const int threads = ThreadsFor(conv.output_channels * depth_, params_.threads);
  ParallelFor(conv.groups * panels, threads, [&](int64_t first, int64_t last, int /*thread*/) {
    for (int64_t panel = first; panel < last; ++panel) {
      const int64_t column = panel % panels * width;
      const float* from = static_cast<const float*>(source) +
                          (panel / panels * conv.group_outputs() + column) * depth_;
      float* to = static_cast<float*>(packed) + panel * width * depth_;
      for (int64_t tap = 0; tap < taps; ++tap) {
        PackPanels(from + tap, taps, depth_, inputs, std::min(width, conv.group_outputs() - column),
                   to + tap * inputs * width);
      }
    }
  });
}

void GemmConv::GatherRows(const float* group_input, int64_t row, int64_t rows, float* to) const {
  const ConvGeometry& conv = params_.geometry;
  const int64_t pixels = conv.window.output_size();
  const int64_t channels = conv.group_inputs();
  const WindowAxis& across = conv.window.axes[2];
  // Where the taps of a window's row lie side by side, they are copied as one.
  const bool adjacent = conv.groups == 1 && across.dilation == 1;
  for (int64_t index = row; index < row + rows; ++index) {
    const float* image =
        group_input + index / pixels * conv.window.input_size() * conv.input_channels;
    conv.window.ForEachRow(index % pixels, [&](int64_t line, int64_t left) {
      if (adjacent && line >= 0 && left >= 0 && left + across.kernel <= across.input) {
        to = std::copy_n(image + (line + left) * channels, across.kernel * channels, to);
        return;
      }
      for (int64_t tap = 0, x = left; tap < across.kernel; ++tap, x += across.dilation) {
        to = line >= 0 && across.Contains(x)
                 ? std::copy_n(image + (line + x) * conv.input_channels, channels, to)
                 : std::fill_n(to, channels, 0.0F);
      }
    });
  }
}

void GemmConv::Run(const KernelArgs& args) const {
  const ConvGeometry& conv = params_.geometry;
  auto* scratch = static_cast<float*>(args.scratch);
  const float* panels = args.input<float>(1);
  if (!params_.prepacked) {
    Pack(1, panels, scratch);
    panels = scratch;
    scratch += conv.groups * GroupPanelsSize();
  }
  ParallelFor(grid_.size(), grid_.threads(), [&](int64_t first, int64_t last, int thread) {
    float* gathered = scratch + thread * rows_gathered_ * depth_;
    for (int64_t index = first; index < last; ++index) {
      const ProductGrid::Part part = grid_[index];
      const float* input = args.input<float>(0) + part.product * conv.group_inputs();
      const int64_t channel = part.product * conv.group_outputs() + part.column;
      const int64_t pieces = rows_gathered_ > 0 ? CeilDiv(part.rows, rows_gathered_) : 1;
      const int64_t height =
          CeilDiv(part.rows, pieces * SimdRoutines::kTileRows) * SimdRoutines::kTileRows;
      for (int64_t row = part.row; row < part.row + part.rows; row += height) {
        GemmTask task{.m = std::min(height, part.row + part.rows - row),
                      .n = part.columns,
                      .k = depth_,
                      .a = rows_gathered_ > 0 ? gathered : input + row * conv.input_channels,
                      .a_stride = rows_gathered_ > 0 ? depth_ : conv.input_channels,
                      .panels = panels + part.product * GroupPanelsSize() + part.column * depth_,
                      .c_stride = conv.output_channels};
        if (rows_gathered_ > 0) GatherRows(input, row, task.m, gathered);
        SetOutput(args, params_.epilogue, row * conv.output_channels + channel, channel, task);
        Simd().gemm(task);
      }
    }
  });
}

DepthwiseConv::DepthwiseConv(const Params& params) : params_(params) {
  const ConvGeometry& conv = params.geometry;
  threads_ = ThreadsFor(conv.batch * conv.window.output_size() * conv.groups * 2, params.threads);
}

size_t DepthwiseConv::FilterBytes() const {
  return params_.geometry.groups * params_.geometry.window.taps() * sizeof(float);
}

size_t DepthwiseConv::PointerBytes() const {
  return AlignUp(2 * params_.geometry.window.taps() * sizeof(float*));
}

size_t DepthwiseConv::scratch_bytes() const {
  return threads_ * PointerBytes() + (params_.prepacked ? 0 : FilterBytes());
}

std::optional<Packing> DepthwiseConv::packing(size_t input) const {
  if (input != 1 || !params_.prepacked) return std::nullopt;
  return Packing{FilterKey(kName, params_.geometry), FilterBytes()};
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
  auto* scratch = static_cast<std::byte*>(args.scratch);
  const void* filters = args.inputs[1];
  if (!params_.prepacked) {
    Pack(1, filters, scratch + threads_ * PointerBytes());
    filters = scratch + threads_ * PointerBytes();
  }
  const int64_t rows = conv.batch * conv.window.output_size() / conv.window.axes[2].output;
  ParallelFor(rows, threads_, [&](int64_t first, int64_t last, int thread) {
    auto* pointers = reinterpret_cast<const float**>(scratch + thread * PointerBytes());
    for (int64_t row = first; row < last; ++row)
      RunRow(args, static_cast<const float*>(filters), row, pointers);
  });
}

void DepthwiseConv::RunRow(const KernelArgs& args, const float* filters, int64_t row,
                           const float** pointers) const {
  const Window& window = params_.geometry.window;
  const Epilogue& epilogue = params_.epilogue;
  const int64_t channels = params_.geometry.groups;
  const int64_t width = window.axes[2].output;
  const float** weights = pointers + window.taps();
  const float* image =
      args.input<float>(0) + row * width / window.output_size() * window.input_size() * channels;
  const int64_t first_pixel = row * width % window.output_size();
  float* y = args.output<float>() + row * width * channels;
  for (int64_t x = 0; x < width; ++x) {
    DepthwisePixel pixel{
        .channels = channels, .inputs = pointers, .weights = weights, .y = y + x * channels};
    window.ForEachTap(first_pixel + x, [&](int64_t tap, int64_t input) {
      pointers[pixel.taps] = image + input * channels;
      weights[pixel.taps++] = filters + tap * channels;
    });
    if (epilogue.bias) pixel.bias = args.input<float>(Epilogue::kBiasInput);
    if (epilogue.residual)
      pixel.residual = args.input<float>(Epilogue::kResidualInput) + (row * width + x) * channels;
    Simd().depthwise(pixel);
  }
  if (const std::optional<FunctionCall>& activation = epilogue.activation) {
    const void* input = y;
    FindFloatRow(activation->function)(&input, y, width * channels, *activation);
  }
}

}  // namespace weir::cpu
