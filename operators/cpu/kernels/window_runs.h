#pragma once

#include <algorithm>

#include "operators/common/window.h"
#include "operators/cpu/kernels/simd.h"
#include "platform/runtime/buffer.h"
#include "platform/runtime/kernel.h"
#include "platform/runtime/parallel.h"

// How the channelwise kernels cut their output into WindowRuns. Their scratch memory starts with a
// table of taps for each thread.
namespace weir::cpu {

inline size_t TapTableBytes(const Window& window) {
  return AlignUp(window.taps() * sizeof(WindowRun::Tap));
}

inline WindowRun::Tap* TapTableOf(const KernelArgs& args, const Window& window, int thread) {
  return reinterpret_cast<WindowRun::Tap*>(static_cast<std::byte*>(args.scratch) +
                                           thread * TapTableBytes(window));
}

inline int ThreadsForWindows(const Window& window, int64_t planes, int threads) {
  return ThreadsFor(planes * window.output_size() * 2, threads);
}

// Covers one row of an image's output with runs, and calls `visit(run, pixel)` with the first pixel
// of each. The pixels whose windows lie inside the input's width are one run; each of the others
// has taps of its own.
template <typename Visit>
void ForEachRunOfRow(const Window& window, const float* image, int64_t channels, int64_t row,
                     WindowRun::Tap* taps, const Visit& visit) {
  const WindowAxis& across = window.axes[2];
  const int64_t first_inside = CeilDiv(across.pad_begin, across.stride);
  const int64_t room = across.input - across.Position(0, across.kernel - 1);
  const int64_t end_inside =
      std::min(CeilDiv(std::max<int64_t>(room, 0), across.stride), across.output);
  for (int64_t x = 0, pixels = 0; x < across.output; x += pixels) {
    pixels = x == first_inside ? std::max<int64_t>(end_inside - x, 1) : 1;
    size_t count = 0;
    window.ForEachTap(row * across.output + x, [&](int64_t tap, int64_t input) {
      taps[count++] = {input * channels, tap * channels};
    });
    visit(WindowRun{image, {taps, count}, across.stride * channels, pixels, channels, nullptr},
          row * across.output + x);
  }
}

// From [channel][tap] to [tap][channel], as a run's taps count.
inline void PackDepthwiseFilters(const ConvGeometry& conv, const float* filters, float* packed) {
  const int64_t taps = conv.window.taps();
  Simd().transpose(filters, taps, conv.groups, taps, packed, conv.groups);
}

}  // namespace weir::cpu
