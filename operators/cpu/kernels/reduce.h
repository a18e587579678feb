#pragma once

#include "operators/cpu/kernels/strided_view.h"
#include "platform/runtime/kernel.h"
#include "weir/dtype.h"

namespace weir::cpu {

// The `reduce_*` and `arg_*` ops, for every dtype but the half-precision floats.
class Reduce final : public Kernel {
 public:
  static constexpr char kName[] = "reduce";
  enum class Kind : uint8_t { kSum, kMean, kProduct, kMax, kMin, kArgMax, kArgMin };
  struct Params {
    Kind kind;
    DType dtype;
    // Each output reduces the runs that start at its own offset plus each of `runs`.
    StridedView outputs;
    StridedView runs;
    StridedView::Axis run;
    bool last_index;
    int threads;
  };

  explicit Reduce(const Params& params) : params_(params) {}
  void Run(const KernelArgs& args) const override;

 private:
  Params params_;
};

// Sums each column of a matrix in double precision, and divides that.
void SumColumns(const float* x, int64_t stride, int64_t rows, int64_t columns, double divisor,
                float* y);

// The f32 `reduce_sum` and `reduce_mean` along the middle axis of [outer, size, inner].
class VectorSum final : public Kernel {
 public:
  static constexpr char kName[] = "vector_sum";
  struct Params {
    int64_t outer;
    int64_t size;
    int64_t inner;
    bool mean;
    int threads;
  };

  explicit VectorSum(const Params& params) : params_(params) {}
  void Run(const KernelArgs& args) const override;

 private:
  Params params_;
};

// `cumsum` along the middle axis of [outer, size, inner], for the same dtypes.
class CumulativeSum final : public Kernel {
 public:
  static constexpr char kName[] = "cumulative_sum";
  struct Params {
    DType dtype;
    int64_t outer;
    int64_t size;
    int64_t inner;
    bool exclusive;
    bool reverse;
  };

  explicit CumulativeSum(const Params& params) : params_(params) {}
  void Run(const KernelArgs& args) const override;

 private:
  Params params_;
};

}  // namespace weir::cpu
