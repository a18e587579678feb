#pragma once

#include "platform/runtime/kernel.h"
#include "platform/runtime/layout.h"
#include "weir/dtype.h"

namespace weir::cpu {

// The f32 `layer_norm` and `rms_norm`.
class RowNorm final : public Kernel {
 public:
  static constexpr char kName[] = "row_norm";
  struct Params {
    int64_t rows;
    int64_t size;
    bool centered;
    bool scale;
    bool bias;
    float epsilon;
    int threads;
  };

  explicit RowNorm(const Params& params) : params_(params) {}
  void Run(const KernelArgs& args) const override;

 private:
  Params params_;
};

// Their backward ops, in f32.
class RowNormGrad final : public Kernel {
 public:
  static constexpr char kName[] = "row_norm_grad";
  struct Params {
    int64_t rows;
    int64_t size;
    bool centered;
    bool scale;
    float epsilon;
    int threads;
  };

  explicit RowNormGrad(const Params& params) : params_(params) {}
  size_t scratch_bytes() const override;
  void Run(const KernelArgs& args) const override;

 private:
  Params params_;
};

// `softmax` and `log_softmax` of f32 or f64, along the middle axis of [outer, size, inner].
class Softmax final : public Kernel {
 public:
  static constexpr char kName[] = "softmax";
  struct Params {
    int64_t outer;
    int64_t size;
    int64_t inner;
    bool logarithm;
    DType dtype;
    int threads;
  };

  explicit Softmax(const Params& params) : params_(params) {}
  void Run(const KernelArgs& args) const override;

 private:
  Params params_;
};

// For f32 or f64, in any layout.
class BatchNorm final : public Kernel {
 public:
  static constexpr char kName[] = "eigen_batch_norm";
  struct Params {
    int64_t batch;
    int64_t channels;
    int64_t pixels;
    Layout layout;
    double epsilon;
    DType dtype;
    int threads;
  };

  explicit BatchNorm(const Params& params) : params_(params) {}
  size_t scratch_bytes() const override { return params_.channels * SizeOf(params_.dtype); }
  void Run(const KernelArgs& args) const override;

 private:
  template <typename T>
  void RunAs(const KernelArgs& args) const;

  Params params_;
};

}  // namespace weir::cpu
