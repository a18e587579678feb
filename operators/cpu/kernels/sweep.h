#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "operators/common/window.h"

// Convolutions as tables of offsets into channels-last images, for TableProduct.
namespace weir::cpu {

// A copy of a batch with zeros around each image, so that no window needs a test for the edge.
struct PaddedImages {
  struct Axis {
    int64_t size;
    // The zeros in front, and the size with all zeros.
    int64_t begin;
    int64_t padded;
  };

  int64_t batch = 0;
  std::array<Axis, Window::kAxes> axes{};
  int64_t channels = 0;

  // The floats between neighbours along an axis; for -1, between images.
  int64_t StrideOf(int axis) const;
  // The floats in the copy; 0 if the images serve as they are.
  int64_t copy_size() const;
  // Returns `images` or `copy`.
  const float* Prepare(const float* images, float* copy, int threads) const;
};

// A grid of result pixels, each of which sums the same taps around its own source pixel.
struct Sweep {
  struct Axis {
    int64_t count;
    int64_t source_step;
    int64_t result_step;
  };
  struct Tap {
    // Its place in the filter, and its offset from the source pixel.
    int64_t index;
    int64_t source;
  };

  // The batch, and then the window's axes.
  std::array<Axis, 1 + Window::kAxes> axes{};
  int64_t first_result = 0;
  std::vector<Tap> taps;

  int64_t pixels() const { return axes[0].count * axes[1].count * axes[2].count * axes[3].count; }
  // Writes the offsets of `count` pixels from `first` on.
  void Locate(int64_t first, int64_t count, int64_t* sources, int64_t* results) const;
};

// Together, the sweeps cover each result pixel once.
struct SweepPlan {
  // From x to y, in one sweep.
  static SweepPlan Forward(const ConvGeometry& conv);
  // The same from a row-major x, which is padded as one image for each channel.
  static SweepPlan ForwardFromPlanes(const ConvGeometry& conv);
  // From y's gradient to x's. Pixels that lie a stride apart meet the same taps, and are one sweep.
  static SweepPlan Backward(const ConvGeometry& conv);

  PaddedImages source;
  std::vector<Sweep> sweeps;
};

// Whether the tensors have elements, and padding would not multiply their size.
bool CanSweep(const ConvGeometry& conv);

}  // namespace weir::cpu
