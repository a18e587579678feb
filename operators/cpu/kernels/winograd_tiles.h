#pragma once

#include <array>
#include <cstdint>

#include "operators/common/window.h"
#include "platform/runtime/parallel.h"

namespace weir::cpu {

// Walks over the square tiles of output pixels of a 3 x 3 convolution, image by image.
template <int64_t kSide>
class WinogradTiles {
 public:
  static constexpr int64_t kInputSide = kSide + 2;
  static constexpr int64_t kPlanes = kInputSide * kInputSide;

  static int64_t Count(const ConvGeometry& conv) {
    return conv.batch * CeilDiv(conv.window.axes[1].output, kSide) *
           CeilDiv(conv.window.axes[2].output, kSide);
  }

  WinogradTiles(const ConvGeometry& conv, int64_t tile)
      : height_(conv.window.axes[1]), width_(conv.window.axes[2]) {
    const int64_t down = CeilDiv(height_.output, kSide);
    const int64_t across = CeilDiv(width_.output, kSide);
    image_ = tile / across / down;
    y_ = tile / across % down * kSide;
    x_ = tile % across * kSide;
  }

  void Advance() {
    x_ += kSide;
    if (x_ < width_.output) return;
    x_ = 0;
    y_ += kSide;
    if (y_ < height_.output) return;
    y_ = 0;
    ++image_;
  }

  // The pixels that the tile reads, with `zeros` for those in the padding.
  std::array<const float*, kPlanes> Inputs(const float* x, int64_t channels,
                                           const float* zeros) const {
    std::array<const float*, kPlanes> pixels;
    const int64_t top = y_ - height_.pad_begin;
    const int64_t left = x_ - width_.pad_begin;
    for (int64_t i = 0; i < kInputSide; ++i) {
      const int64_t line = (image_ * height_.input + top + i) * width_.input;
      for (int64_t j = 0; j < kInputSide; ++j) {
        const bool inside = height_.Contains(top + i) && width_.Contains(left + j);
        pixels[kInputSide * i + j] = inside ? x + (line + left + j) * channels : zeros;
      }
    }
    return pixels;
  }

  // The offsets of the tile's own pixels; negative for one beyond the edge.
  std::array<int64_t, kSide * kSide> Outputs(int64_t channels) const {
    std::array<int64_t, kSide * kSide> offsets;
    for (int64_t i = 0; i < kSide * kSide; ++i) {
      const int64_t y = y_ + i / kSide;
      const int64_t x = x_ + i % kSide;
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

// The floats from one plane to the next. The extra cache line keeps the planes from falling into
// the same sets of the cache.
constexpr int64_t PlaneStrideFor(int64_t size) { return CeilDiv(size, 32) * 32 + 16; }

}  // namespace weir::cpu
