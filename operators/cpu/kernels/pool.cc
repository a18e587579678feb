#include "operators/cpu/kernels/pool.h"

#include <algorithm>
#include <limits>

#include "operators/common/scalar_math.h"
#include "operators/cpu/kernels/eigen.h"
#include "operators/cpu/kernels/simd.h"
#include "platform/runtime/parallel.h"
#include "platform/runtime/visit_dtype.h"

namespace weir::cpu {
namespace {

// The taps that fall in the input or its declared padding, beyond which ceil_mode may reach.
int64_t TapsWithPadding(const Window& window, int64_t pixel) {
  int64_t taps = 1;
  for (auto axis = window.axes.rbegin(); axis != window.axes.rend(); ++axis) {
    const int64_t room = axis->input + axis->pad_end - axis->Position(pixel % axis->output, 0);
    taps *= std::min(axis->kernel, CeilDiv(room, axis->dilation));
    pixel /= axis->output;
  }
  return taps;
}

// One pixel of one block of channels.
template <typename T>
void PoolPixel(const PoolGeometry& pool, const T* plane, int64_t pixel, int64_t block, T* y) {
  const Window& window = pool.window;
  if (pool.kind == PoolKind::kMax) {
    std::fill_n(y, block, -std::numeric_limits<T>::infinity());
    window.ForEachTap(pixel, [&](int64_t /*tap*/, int64_t input) {
      const T* x = plane + input * block;
      for (int64_t i = 0; i < block; ++i) y[i] = scalar::Max(y[i], x[i]);
    });
    return;
  }
  auto sum = ArrayAt(y, block);
  sum.setZero();
  int64_t taps = 0;
  window.ForEachTap(pixel, [&](int64_t /*tap*/, int64_t input) {
    sum += ArrayAt(plane + input * block, block);
    ++taps;
  });
  sum /= static_cast<T>(pool.kind == PoolKind::kAverage ? taps : TapsWithPadding(window, pixel));
}

// The mean of a whole plane, summed in f64 since it may have a million pixels.
template <typename T>
void AveragePlane(const T* plane, int64_t pixels, int64_t block, T* y) {
  const auto count = static_cast<double>(pixels);
  if (block == 1) {
    *y = static_cast<T>(ArrayAt(plane, pixels).template cast<double>().sum() / count);
    return;
  }
  constexpr int64_t kChannelsAtOnce = 1024;
  double totals[kChannelsAtOnce];
  for (int64_t first = 0; first < block; first += kChannelsAtOnce) {
    const int64_t channels = std::min(kChannelsAtOnce, block - first);
    std::fill_n(totals, channels, 0);
    if constexpr (std::is_same_v<T, float>) {
      Simd().add_rows(plane + first, block, pixels, channels, totals);
    } else {
      for (int64_t pixel = 0; pixel < pixels; ++pixel) {
        for (int64_t i = 0; i < channels; ++i) totals[i] += plane[pixel * block + first + i];
      }
    }
    for (int64_t i = 0; i < channels; ++i) y[first + i] = static_cast<T>(totals[i] / count);
  }
}

bool AveragesWholePlanes(const PoolGeometry& pool) {
  return pool.kind != PoolKind::kMax &&
         std::ranges::all_of(pool.window.axes, [](const WindowAxis& axis) {
           return axis.kernel == axis.input && axis.dilation == 1 && axis.pad_begin == 0 &&
                  axis.output == 1;
         });
}

// As in PyTorch, the first of equal maxima wins, and the last NaN.
template <typename T>
void AddToMaxima(const Window& window, int64_t pixel, int64_t block, const T* dy, const T* x,
                 T* dx) {
  for (int64_t i = 0; i < block; ++i) {
    int64_t winner = -1;
    window.ForEachTap(pixel, [&](int64_t /*tap*/, int64_t input) {
      const int64_t offset = input * block + i;
      if (winner < 0 || x[offset] > x[winner] || scalar::IsNan(x[offset])) winner = offset;
    });
    if (winner >= 0) dx[winner] += dy[i];
  }
}

template <typename T>
void AddToAveraged(const PoolGeometry& pool, int64_t pixel, int64_t block, const T* dy, T* dx) {
  int64_t taps = 0;
  if (pool.kind == PoolKind::kAverage) {
    pool.window.ForEachTap(pixel, [&](int64_t /*tap*/, int64_t /*input*/) { ++taps; });
  } else {
    taps = TapsWithPadding(pool.window, pixel);
  }
  const T share = 1 / static_cast<T>(taps);
  pool.window.ForEachTap(pixel, [&](int64_t /*tap*/, int64_t input) {
    ArrayAt(dx + input * block, block) += ArrayAt(dy, block) * share;
  });
}

}  // namespace

void Pool::Run(const KernelArgs& args) const {
  const PoolGeometry& pool = params_.geometry;
  const int64_t block = params_.layout.channel_block;
  const int64_t inputs = pool.window.input_size();
  const int64_t outputs = pool.window.output_size();
  const int64_t count = pool.batch * pool.channels / block * outputs;
  const bool whole_planes = AveragesWholePlanes(pool);
  const int threads = ThreadsFor(count * block * pool.window.taps(), params_.threads);
  VisitFloat(params_.dtype, [&]<typename T>() {
    ParallelFor(count, threads, [&](int64_t first, int64_t last, int /*thread*/) {
      for (int64_t index = first; index < last; ++index) {
        const T* plane = args.input<T>(0) + index / outputs * inputs * block;
        T* y = args.output<T>() + index * block;
        if (whole_planes) {
          AveragePlane(plane, inputs, block, y);
        } else {
          PoolPixel(pool, plane, index % outputs, block, y);
        }
      }
    });
  });
}

void PoolGrad::Run(const KernelArgs& args) const {
  const PoolGeometry& pool = params_.geometry;
  const int64_t block = params_.layout.channel_block;
  const int64_t plane_size = pool.window.input_size() * block;
  const int64_t outputs = pool.window.output_size();
  const int64_t planes = pool.batch * pool.channels / block;
  const int threads = ThreadsFor(planes * outputs * block * pool.window.taps(), params_.threads);
  VisitFloat(params_.dtype, [&]<typename T>() {
    ParallelFor(planes, threads, [&](int64_t first, int64_t last, int /*thread*/) {
      for (int64_t plane = first; plane < last; ++plane) {
        T* dx = args.output<T>() + plane * plane_size;
        std::fill_n(dx, plane_size, 0);
        for (int64_t pixel = 0; pixel < outputs; ++pixel) {
          const T* dy = args.input<T>(0) + (plane * outputs + pixel) * block;
          if (pool.kind == PoolKind::kMax) {
            AddToMaxima(pool.window, pixel, block, dy, args.input<T>(1) + plane * plane_size, dx);
          } else {
            AddToAveraged(pool, pixel, block, dy, dx);
          }
        }
      }
    });
  });
}

}  // namespace weir::cpu
