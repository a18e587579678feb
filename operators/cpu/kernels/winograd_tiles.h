#pragma once

#include <array>
#include <cstdint>

#include "operators/common/window.h"
#include "platform/runtime/parallel.h"

namespace weir::cpu {

inline constexpr int64_t kWinogradPlanes = 16;

// Walks over the tiles of 2 x 2 output pixels of a 3 x 3 convolution, image by image.
class WinogradTiles {
 public:
  static int64_t Count(const ConvGeometry& conv) {
    return conv.batch * CeilDiv(conv.window.axes[1].output, 2) *
           CeilDiv(conv.window.axes[2].output, 2);
  }

  WinogradTiles(const ConvGeometry& conv, int64_t tile)
      : height_(conv.window.axes[1]), width_(conv.window.axes[2]) {
    const int64_t down = CeilDiv(height_.output, 2);
    const int64_t across = CeilDiv(width_.output, 2);
    image_ = tile / across / down;
    y_ = tile / across % down * 2;
    x_ = tile % across * 2;
  }

  void Advance() {
    x_ += 2;
    if (x_ < width_.output) return;
    x_ = 0;
    y_ += 2;
    if (y_ < height_.output) return;
    y_ = 0;
    ++image_;
  }

  // The 4 x 4 pixels that the tile reads, with `zeros` for those in the padding.
  std::array<const float*, kWinogradPlanes> Inputs(const float* x, int64_t channels,
                                                   const float* zeros) const {
    std::array<const float*, kWinogradPlanes> pixels;
    const int64_t top = y_ - height_.pad_begin;
    const int64_t left = x_ - width_.pad_begin;
    for (int64_t i = 0; i < 4; ++i) {
      const int64_t line = (image_ * height_.input + top + i) * width_.input;
      for (int64_t j = 0; j < 4; ++j) {
        const bool inside = height_.Contains(top + i) && width_.Contains(left + j);
        pixels[4 * i + j] = inside ? x + (line + left + j) * channels : zeros;
      }
    }
    return pixels;
  }

  // The offsets of the tile's own pixels; negative for one beyond the edge.
  std::array<int64_t, 4> Outputs(int64_t channels) const {
    std::array<int64_t, 4> offsets;
    for (int64_t i = 0; i < 4; ++i) {
      const int64_t y = y_ + i / 2;
      const int64_t x = x_ + i % 2;
      const bool inside = y < height_.output && x < width_.output;
      offsets[i] = inside ? ((image_ * height_.output + y) * width_.output + x) * channels : -1;
    }
    return offsets;
  }

 private:
  WindowAxis height_;
  WindowAxis width_;
  int64_t image_;
  int64_t y_;
  int64_t x_;
};

// The floats from one plane to the next. The extra cache line keeps the 16 planes from falling into
// the same sets of the cache.
constexpr int64_t PlaneStrideFor(int64_t size) { return CeilDiv(size, 32) * 32 + 16; }

}  // namespace weir::cpu
