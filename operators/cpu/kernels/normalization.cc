#include "operators/cpu/kernels/normalization.h"

#include <cmath>

#include "operators/cpu/kernels/eigen.h"
#include "operators/cpu/kernels/reduce.h"
#include "operators/cpu/kernels/simd.h"
#include "platform/runtime/parallel.h"
#include "platform/runtime/visit_dtype.h"

namespace weir::cpu {
namespace {

// Each such block sums the weights' gradients by itself, whatever the number of threads.
constexpr int64_t kRowsInBlock = 64;

template <typename T>
void SoftmaxLine(const T* input, T* output, int64_t size, int64_t stride, bool logarithm) {
  const auto x = StridedArrayAt(input, size, stride);
  auto y = StridedArrayAt(output, size, stride);
  y = x - x.maxCoeff();
  const auto weights = y.unaryExpr([](T value) { return std::exp(value); });
  const double sum = weights.template cast<double>().sum();
  if (logarithm) {
    y -= static_cast<T>(std::log(sum));
  } else {
    y = weights / static_cast<T>(sum);
  }
}

}  // namespace

void RowNorm::Run(const KernelArgs& args) const {
  const Params& p = params_;
  const float* scale = p.scale ? args.input<float>(1) : nullptr;
  const float* bias = p.bias ? args.input<float>(2) : nullptr;
  ParallelFor(p.rows, ThreadsFor(2 * p.rows * p.size, p.threads),
              [&](int64_t first, int64_t last, int /*thread*/) {
                for (int64_t row = first; row < last; ++row) {
                  Simd().normalize(args.input<float>(0) + row * p.size, p.centered, p.epsilon,
                                   scale, bias, args.output<float>() + row * p.size, p.size);
                }
              });
}

size_t RowNormGrad::scratch_bytes() const {
  return CeilDiv(params_.rows, kRowsInBlock) * 2 * params_.size * sizeof(float);
}

void RowNormGrad::Run(const KernelArgs& args) const {
  const Params& p = params_;
  const int64_t blocks = CeilDiv(p.rows, kRowsInBlock);
  auto* sums = static_cast<float*>(args.scratch);
  const auto run_blocks = [&](int64_t first, int64_t last, int /*thread*/) {
    std::fill(sums + first * 2 * p.size, sums + last * 2 * p.size, 0.0F);
    for (int64_t row = first * kRowsInBlock; row < std::min(last * kRowsInBlock, p.rows); ++row) {
      float* block_sums = sums + row / kRowsInBlock * 2 * p.size;
      Simd().normalize_grad({.count = p.size,
                             .centered = p.centered,
                             .epsilon = p.epsilon,
                             .dy = args.input<float>(0) + row * p.size,
                             .x = args.input<float>(1) + row * p.size,
                             .scale = p.scale ? args.input<float>(2) : nullptr,
                             .dx = args.output<float>() + row * p.size,
                             .dscale = block_sums,
                             .dbias = block_sums + p.size});
    }
  };
  ParallelFor(blocks, ThreadsFor(4 * p.rows * p.size, p.threads), run_blocks);
  SumColumns(sums, 2 * p.size, blocks, p.size, 1, args.output<float>(1));
  if (p.centered) SumColumns(sums + p.size, 2 * p.size, blocks, p.size, 1, args.output<float>(2));
}

void Softmax::Run(const KernelArgs& args) const {
  const Params& p = params_;
  const bool vectorized = p.dtype == DType::kF32 && p.inner == 1 && !p.logarithm;
  const int64_t lines = p.outer * p.inner;
  ParallelFor(lines, ThreadsFor(4 * lines * p.size, p.threads),
              [&](int64_t first, int64_t last, int /*thread*/) {
                for (int64_t line = first; line < last; ++line) {
                  const int64_t offset = line / p.inner * p.size * p.inner + line % p.inner;
                  if (vectorized) {
                    Simd().softmax(args.input<float>(0) + offset, 1, nullptr,
                                   args.output<float>() + offset, p.size);
                    continue;
                  }
                  VisitFloat(p.dtype, [&]<typename T>() {
                    SoftmaxLine(args.input<T>(0) + offset, args.output<T>() + offset, p.size,
                                p.inner, p.logarithm);
                  });
                }
              });
}

template <typename T>
void BatchNorm::RunAs(const KernelArgs& args) const {
  const Params& p = params_;
  const T* bias = args.input<T>(2);
  const T* mean = args.input<T>(3);
  T* factor = static_cast<T*>(args.scratch);
  ArrayAt(factor, p.channels) =
      ArrayAt(args.input<T>(1), p.channels) /
      (ArrayAt(args.input<T>(4), p.channels) + static_cast<T>(p.epsilon)).sqrt();
  // A line is the pixels of one channel, or else the channels of one block at one pixel.
  const int64_t block = p.layout.channel_block;
  const int64_t length = block == 1 ? p.pixels : block;
  const int64_t total = p.batch * p.channels * p.pixels;
  ParallelFor(total / length, ThreadsFor(total, p.threads),
              [&](int64_t first, int64_t last, int /*thread*/) {
                for (int64_t line = first; line < last; ++line) {
                  const auto x = ArrayAt(args.input<T>(0) + line * length, length);
                  auto y = ArrayAt(args.output<T>() + line * length, length);
                  const int64_t c = (block == 1 ? line : line / p.pixels * block) % p.channels;
                  if (block == 1) {
                    y = (x - mean[c]) * factor[c] + bias[c];
                  } else {
                    y = (x - ArrayAt(mean + c, block)) * ArrayAt(factor + c, block) +
                        ArrayAt(bias + c, block);
                  }
                }
              });
}

void BatchNorm::Run(const KernelArgs& args) const {
  VisitFloat(params_.dtype, [&]<typename T>() { RunAs<T>(args); });
}

}  // namespace weir::cpu
