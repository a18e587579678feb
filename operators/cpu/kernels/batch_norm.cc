#include "operators/cpu/kernels/batch_norm.h"

#include <algorithm>
#include <cmath>

#include "platform/runtime/buffer.h"
#include "platform/runtime/convert.h"
#include "platform/runtime/parallel.h"
#include "platform/runtime/visit_dtype.h"

namespace weir::cpu {
namespace {

// Passes over the rows in one fixed part for each thread, and the scratch memory that they need.
class Passes {
 public:
  using Adder = void (*)(const ChannelRows& rows, double* first, double* second);

  Passes(const ChannelParams& params, void* scratch)
      : parts_(ThreadsFor(params.rows * params.channels, params.threads)),
        stride_(static_cast<int64_t>(AlignUp(params.channels * sizeof(float)) / sizeof(float))),
        totals_(static_cast<double*>(scratch)) {}

  size_t scratch_bytes() const {
    return stride_ * (2 * parts_ * sizeof(double) + kVectors * sizeof(float));
  }

  // Room for one value for each channel.
  float* vector(int index) const {
    return reinterpret_cast<float*>(totals_ + 2 * parts_ * stride_) + index * stride_;
  }

  // Returns the two totals of each channel.
  std::pair<const double*, const double*> AddUp(const ChannelRows& all, Adder add) const {
    ForEachPart(all, [&](const ChannelRows& rows, int64_t part, int64_t /*offset*/) {
      double* totals = totals_ + 2 * part * stride_;
      std::fill_n(totals, 2 * stride_, 0);
      add(rows, totals, totals + stride_);
    });
    for (int64_t part = 1; part < parts_; ++part) {
      for (int64_t i = 0; i < 2 * stride_; ++i) totals_[i] += totals_[2 * part * stride_ + i];
    }
    return {totals_, totals_ + stride_};
  }

  void Apply(const ChannelRows& all, const ChannelAffine& affine, float* result) const {
    ForEachPart(all, [&](const ChannelRows& rows, int64_t /*part*/, int64_t offset) {
      Simd().training.affine(rows, affine, result + offset);
    });
  }

 private:
  static constexpr int kVectors = 3;

  template <typename Visitor>
  void ForEachPart(const ChannelRows& all, const Visitor& visit) const {
    ParallelFor(parts_, static_cast<int>(parts_), [&](int64_t first, int64_t last, int /*thread*/) {
      for (int64_t part = first; part < last; ++part) {
        const int64_t row = all.rows * part / parts_;
        ChannelRows rows = all;
        rows.rows = all.rows * (part + 1) / parts_ - row;
        for (const float** tensor : {&rows.x, &rows.dy}) {
          if (*tensor != nullptr) *tensor += row * all.channels;
        }
        visit(rows, part, row * all.channels);
      }
    });
  }

  int64_t parts_;
  int64_t stride_;
  double* totals_;
};

}  // namespace

size_t VectorBatchNorm::scratch_bytes() const { return Passes(params_, nullptr).scratch_bytes(); }

void VectorBatchNorm::Run(const KernelArgs& args) const {
  const Params& p = params_;
  const Passes passes(p, args.scratch);
  const float* x = args.input<float>(0);
  if (p.batch_statistics) {
    // Taken about the first pixel, the moments stay small whatever the mean is.
    const auto [sums, squares] =
        passes.AddUp({p.rows, p.channels, x, x}, Simd().training.add_moments);
    const auto count = static_cast<double>(p.rows);
    for (int64_t c = 0; c < p.channels; ++c) {
      const double shift = sums[c] / count;
      args.output<float>(1)[c] = static_cast<float>(x[c] + shift);
      args.output<float>(2)[c] =
          static_cast<float>(std::max(squares[c] / count - shift * shift, 0.0));
    }
  }
  const float* mean = p.batch_statistics ? args.output<float>(1) : args.input<float>(3);
  const float* variance = p.batch_statistics ? args.output<float>(2) : args.input<float>(4);
  float* factor = passes.vector(0);
  for (int64_t c = 0; c < p.channels; ++c) {
    factor[c] = static_cast<float>(args.input<float>(1)[c] / std::sqrt(variance[c] + p.epsilon));
  }
  passes.Apply({p.rows, p.channels, x, mean}, {.x_factor = factor, .offset = args.input<float>(2)},
               args.output<float>());
}

size_t BatchNormGrad::scratch_bytes() const { return Passes(params_, nullptr).scratch_bytes(); }

void BatchNormGrad::Run(const KernelArgs& args) const {
  const Params& p = params_;
  const Passes passes(p, args.scratch);
  ChannelRows rows{p.rows, p.channels, args.input<float>(1), args.input<float>(3),
                   args.input<float>(0)};
  const auto [sums, products] = passes.AddUp(rows, Simd().training.add_sums);
  float* dy_factor = passes.vector(0);
  float* x_factor = passes.vector(1);
  float* offset = passes.vector(2);
  for (int64_t c = 0; c < p.channels; ++c) {
    const double deviation = std::sqrt(args.input<float>(4)[c] + p.epsilon);
    const double factor = args.input<float>(2)[c] / deviation;
    const double dscale = products[c] / deviation;
    // Through the statistics, every element takes a share of both sums.
    const double share = -factor / static_cast<double>(p.rows);
    args.output<float>(1)[c] = static_cast<float>(dscale);
    args.output<float>(2)[c] = static_cast<float>(sums[c]);
    dy_factor[c] = static_cast<float>(factor);
    x_factor[c] = static_cast<float>(share * dscale / deviation);
    offset[c] = p.batch_statistics ? static_cast<float>(share * sums[c]) : 0;
  }
  if (!p.batch_statistics) rows.x = nullptr;
  passes.Apply(rows, {dy_factor, x_factor, offset}, args.output<float>());
}

size_t ChannelSum::scratch_bytes() const { return Passes(params_.plane, nullptr).scratch_bytes(); }

void ChannelSum::Run(const KernelArgs& args) const {
  const ChannelParams& p = params_.plane;
  const Passes passes(p, args.scratch);
  for (int64_t plane = 0; plane < params_.planes; ++plane) {
    const float* terms = args.input<float>(0) + plane * p.rows * p.channels;
    const double* sums =
        passes
            .AddUp({.rows = p.rows, .channels = p.channels, .dy = terms}, Simd().training.add_sums)
            .first;
    std::transform(sums, sums + p.channels, args.output<float>() + plane * p.channels,
                   [](double sum) { return static_cast<float>(sum); });
  }
}

void UpdateStatistics::Run(const KernelArgs& args) const {
  const Params& p = params_;
  const double unbiased = static_cast<double>(p.rows) / static_cast<double>(p.rows - 1);
  VisitDType(p.dtype, [&]<typename T>() {
    for (const size_t statistic : {0, 1}) {
      T* stored = args.updated<T>(statistic);
      const T* batch = args.input<T>(2 + statistic);
      const double share = p.momentum * (statistic == 0 ? 1 : unbiased);
      for (int64_t c = 0; c < p.channels; ++c) {
        stored[c] = ConvertElement<T>((1 - p.momentum) * ConvertElement<double>(stored[c]) +
                                      share * ConvertElement<double>(batch[c]));
      }
    }
  });
}

}  // namespace weir::cpu
