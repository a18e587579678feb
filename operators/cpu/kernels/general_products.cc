#include "operators/cpu/kernels/general_products.h"

#include "operators/cpu/kernels/eigen.h"
#include "platform/runtime/parallel.h"

namespace weir::cpu {

GeneralMatmul::GeneralMatmul(const Params& params) : params_(params) {
  const MatmulSizes& sizes = params.sizes;
  a_matrices_ = StridedView::Broadcasting(sizes.a_batch, sizes.batch, sizes.m * sizes.k);
  b_matrices_ = StridedView::Broadcasting(sizes.b_batch, sizes.batch, sizes.k * sizes.n);
}

// Row by row, because Eigen's blocked product allocates.
template <typename T>
void GeneralMatmul::RunAs(const KernelArgs& args) const {
  const MatmulSizes& s = params_.sizes;
  const int64_t rows = a_matrices_.size() * s.m;
  const int64_t a_step = s.transpose_a ? s.m : 1;
  ParallelFor(rows, ThreadsFor(rows * s.n * s.k, params_.threads),
              [&](int64_t first, int64_t last, int /*thread*/) {
                for (int64_t row = first; row < last; ++row) {
                  const T* a = args.input<T>(0) + a_matrices_.OffsetOf(row / s.m) +
                               row % s.m * (s.transpose_a ? 1 : s.k);
                  const T* b = args.input<T>(1) + b_matrices_.OffsetOf(row / s.m);
                  auto y = ArrayAt(args.output<T>() + row * s.n, s.n);
                  if (s.transpose_b) {
                    for (int64_t j = 0; j < s.n; ++j)
                      y[j] = (StridedArrayAt(a, s.k, a_step) * ArrayAt(b + j * s.k, s.k)).sum();
                  } else {
                    y.setZero();
                    for (int64_t i = 0; i < s.k; ++i)
                      y += a[i * a_step] * ArrayAt(b + i * s.n, s.n);
                  }
                }
              });
}

void GeneralMatmul::Run(const KernelArgs& args) const {
  // In two's complement, signed and unsigned products have the same bits.
  if (params_.dtype == DType::kF64) {
    RunAs<double>(args);
  } else if (SizeOf(params_.dtype) == sizeof(uint32_t)) {
    RunAs<uint32_t>(args);
  } else {
    RunAs<uint64_t>(args);
  }
}

void GeneralConv::Run(const KernelArgs& args) const {
  const ConvGeometry& conv = params_.geometry;
  const Window& window = conv.window;
  const int64_t planes = conv.batch * conv.output_channels;
  const int64_t depth = conv.group_inputs();
  const int threads = ThreadsFor(planes * window.output_size() * window.taps(), params_.threads);
  ParallelFor(planes, threads, [&](int64_t first, int64_t last, int /*thread*/) {
    for (int64_t plane = first; plane < last; ++plane) {
      const int64_t channel = plane % conv.output_channels;
      const double* x =
          args.input<double>(0) + plane / conv.group_outputs() * depth * window.input_size();
      const double* filter = args.input<double>(1) + channel * depth * window.taps();
      for (int64_t pixel = 0; pixel < window.output_size(); ++pixel) {
        double sum = params_.bias ? args.input<double>(2)[channel] : 0;
        window.ForEachTap(pixel, [&](int64_t tap, int64_t input) {
          sum += (StridedArrayAt(x + input, depth, window.input_size()) *
                  StridedArrayAt(filter + tap, depth, window.taps()))
                     .sum();
        });
        args.output<double>()[plane * window.output_size() + pixel] = sum;
      }
    }
  });
}

}  // namespace weir::cpu
