#pragma once

#include <array>
#include <cstdint>

namespace weir {

// How the window of a convolution or a pooling moves along one axis.
struct WindowAxis {
  int64_t input = 1;
  int64_t output = 1;
  int64_t kernel = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t pad_begin = 0;
  // As declared. With ceil_mode, the last window may reach beyond it.
  int64_t pad_end = 0;

  // The input position of one tap of one window; outside [0, input) in the padding.
  int64_t Position(int64_t window, int64_t tap) const {
    return window * stride - pad_begin + tap * dilation;
  }
  bool Contains(int64_t position) const { return position >= 0 && position < input; }
};

// Depth, height and width. With fewer spatial axes, the first ones have size 1.
struct Window {
  static constexpr int kAxes = 3;
  std::array<WindowAxis, kAxes> axes;

  int64_t input_size() const { return axes[0].input * axes[1].input * axes[2].input; }
  int64_t output_size() const { return axes[0].output * axes[1].output * axes[2].output; }
  int64_t taps() const { return axes[0].kernel * axes[1].kernel * axes[2].kernel; }

  // Calls `visit(line, left)` for each row of the window of one output pixel: the input pixel that
  // starts that row's line, or -1 in the padding, and the position of the first tap on the line.
  template <typename Visitor>
  void ForEachRow(int64_t output_pixel, const Visitor& visit) const {
    const auto& [depth, height, width] = axes;
    const int64_t row = output_pixel / width.output;
    const int64_t left = width.Position(output_pixel % width.output, 0);
    const int64_t layer = row / height.output;
    for (int64_t i = 0; i < depth.kernel; ++i) {
      const int64_t d = depth.Position(layer, i);
      for (int64_t j = 0; j < height.kernel; ++j) {
        const int64_t h = height.Position(row - layer * height.output, j);
        visit(depth.Contains(d) && height.Contains(h) ? (d * height.input + h) * width.input : -1,
              left);
      }
    }
  }

  // Calls `visit(tap, input_pixel)` for each tap of that window which is not in the padding.
  template <typename Visitor>
  void ForEachTap(int64_t output_pixel, const Visitor& visit) const {
    const WindowAxis width = axes[2];
    int64_t first_tap = 0;
    ForEachRow(output_pixel, [&](int64_t line, int64_t left) {
      for (int64_t i = 0, x = left; line >= 0 && i < width.kernel; ++i, x += width.dilation) {
        if (width.Contains(x)) visit(first_tap + i, line + x);
      }
      first_tap += width.kernel;
    });
  }
};

struct ConvGeometry {
  int64_t batch = 1;
  int64_t input_channels = 1;
  int64_t output_channels = 1;
  int64_t groups = 1;
  Window window;

  int64_t group_inputs() const { return input_channels / groups; }
  int64_t group_outputs() const { return output_channels / groups; }
  int64_t weight_count() const { return output_channels * group_inputs() * window.taps(); }
  bool is_depthwise() const { return groups > 1 && group_inputs() == 1 && group_outputs() == 1; }
};

enum class PoolKind : uint8_t { kMax, kAverage, kAverageWithPadding };

struct PoolGeometry {
  PoolKind kind = PoolKind::kMax;
  int64_t batch = 1;
  int64_t channels = 1;
  Window window;
};

}  // namespace weir
