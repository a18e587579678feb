#include "operators/cpu/kernels/conv.h"

#include <algorithm>

#include "platform/runtime/parallel.h"

namespace weir::cpu {
bool IsPointwise(const Window& window) {
  return std::ranges::all_of(window.axes, [](const WindowAxis& axis) {
    return axis.kernel == 1 && axis.stride == 1 && axis.pad_begin == 0 && axis.output == axis.input;
  });
}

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
  const int64_t groups = params_.geometry.groups;
  return Packing{params_.FilterKey(kName), groups * GroupPanelsSize() * sizeof(float),
                 groups == 1 ? Simd().panel_width * params_.FilterBytes() : 0};
}

void GemmConv::Pack(size_t /*input*/, const void* source, void* packed) const {
  PackGroups(static_cast<const float*>(source), params_.geometry.groups,
             params_.geometry.group_outputs(), static_cast<float*>(packed));
}

void GemmConv::PackPiece(size_t /*input*/, size_t offset, size_t bytes, const void* piece,
                         void* packed) const {
  const size_t first = offset / sizeof(float);
  PackGroups(static_cast<const float*>(piece), 1,
             static_cast<int64_t>(bytes / params_.FilterBytes()),
             static_cast<float*>(packed) + first);
}

// Filters come as [output channel][input channel][tap]; a panel's rows go by tap, then channel.
void GemmConv::PackGroups(const float* filters, int64_t groups, int64_t outputs,
                          float* packed) const {
  const int64_t width = Simd().panel_width;
  const int64_t taps = params_.geometry.window.taps();
  const int64_t inputs = params_.geometry.group_inputs();
  const int64_t panels = CeilDiv(outputs, width);
  const int threads = ThreadsFor(groups * outputs * depth_, params_.threads);
  ParallelFor(groups * panels, threads, [&](int64_t first, int64_t last, int /*thread*/) {
    for (int64_t panel = first; panel < last; ++panel) {
      const int64_t column = panel % panels * width;
      const float* from = filters + (panel / panels * outputs + column) * depth_;
      float* to = packed + panel * width * depth_;
      for (int64_t tap = 0; tap < taps; ++tap) {
        PackPanels(from + tap, taps, depth_, inputs, std::min(width, outputs - column),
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
      const int64_t height = rows_gathered_ > 0 ? EvenHeight(part.rows, rows_gathered_) : part.rows;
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

}  // namespace weir::cpu
