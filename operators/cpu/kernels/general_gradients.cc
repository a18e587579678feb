#include "operators/cpu/kernels/general_gradients.h"

#include <algorithm>

#include "operators/cpu/kernels/eigen.h"
#include "platform/runtime/parallel.h"
#include "platform/runtime/visit_dtype.h"

namespace weir::cpu {
namespace {

// The gradient of one group's channels of one image.
template <typename T>
void InputGradient(const ConvGeometry& conv, const T* dy, const T* filters, int64_t index, T* dx) {
  const Window& window = conv.window;
  const int64_t depth = conv.group_inputs();
  dx += index * depth * window.input_size();
  dy += index * conv.group_outputs() * window.output_size();
  filters += index % conv.groups * conv.group_outputs() * depth * window.taps();
  std::fill_n(dx, depth * window.input_size(), 0);
  for (int64_t i = 0; i < conv.group_outputs(); ++i, filters += depth * window.taps()) {
    for (int64_t pixel = 0; pixel < window.output_size(); ++pixel, ++dy) {
      window.ForEachTap(pixel, [&](int64_t tap, int64_t input) {
        StridedArrayAt(dx + input, depth, window.input_size()) +=
            *dy * StridedArrayAt(filters + tap, depth, window.taps());
      });
    }
  }
}

template <typename T>
void FilterGradient(const ConvGeometry& conv, const T* dy, const T* x, int64_t filter, T* dw) {
  const Window& window = conv.window;
  const int64_t depth = conv.group_inputs();
  dw += filter * depth * window.taps();
  std::fill_n(dw, depth * window.taps(), 0);
  for (int64_t image = 0; image < conv.batch; ++image) {
    const int64_t plane = image * conv.output_channels + filter;
    const T* group = x + plane / conv.group_outputs() * depth * window.input_size();
    for (int64_t pixel = 0; pixel < window.output_size(); ++pixel) {
      window.ForEachTap(pixel, [&](int64_t tap, int64_t input) {
        StridedArrayAt(dw + tap, depth, window.taps()) +=
            dy[plane * window.output_size() + pixel] *
            StridedArrayAt(group + input, depth, window.input_size());
      });
    }
  }
}

}  // namespace

void GeneralConvGrad::Run(const KernelArgs& args) const {
  const ConvGeometry& conv = params_.geometry;
  const int64_t count = params_.of_weights ? conv.output_channels : conv.batch * conv.groups;
  const int threads =
      ThreadsFor(conv.batch * conv.window.output_size() * conv.weight_count(), params_.threads);
  VisitFloat(params_.dtype, [&]<typename T>() {
    const auto gradient = params_.of_weights ? FilterGradient<T> : InputGradient<T>;
    ParallelFor(count, threads, [&](int64_t first, int64_t last, int /*thread*/) {
      for (int64_t index = first; index < last; ++index) {
        gradient(conv, args.input<T>(0), args.input<T>(1), index, args.output<T>());
      }
    });
  });
}

}  // namespace weir::cpu
