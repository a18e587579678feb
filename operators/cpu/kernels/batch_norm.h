#pragma once

#include "operators/cpu/kernels/simd.h"
#include "platform/runtime/kernel.h"
#include "weir/dtype.h"

// Batch norm for training, and other sums over pixels. Tensors are f32 and channels-last.
namespace weir::cpu {

struct ChannelParams {
  // The pixels of all images.
  int64_t rows = 0;
  int64_t channels = 0;
  double epsilon = 0;
  // Whether the mean and the variance are those of x, or else are given.
  bool batch_statistics = false;
  int threads = 1;
};

// `batch_norm_training` and `batch_norm`.
class VectorBatchNorm final : public Kernel {
 public:
  static constexpr char kName[] = "vector_batch_norm";
  using Params = ChannelParams;

  explicit VectorBatchNorm(const Params& params) : params_(params) {}
  size_t scratch_bytes() const override;
  void Run(const KernelArgs& args) const override;

 private:
  Params params_;
};

class BatchNormGrad final : public Kernel {
 public:
  static constexpr char kName[] = "vector_batch_norm_grad";
  using Params = ChannelParams;

  explicit BatchNormGrad(const Params& params) : params_(params) {}
  size_t scratch_bytes() const override;
  void Run(const KernelArgs& args) const override;

 private:
  Params params_;
};

// A `reduce_sum` along the middle axis of [planes, rows, channels], as for a bias's gradient.
class ChannelSum final : public Kernel {
 public:
  static constexpr char kName[] = "channel_sum";
  struct Params {
    int64_t planes;
    ChannelParams plane;
  };

  explicit ChannelSum(const Params& params) : params_(params) {}
  size_t scratch_bytes() const override;
  void Run(const KernelArgs& args) const override;

 private:
  Params params_;
};

// `update_statistics`, for every float.
class UpdateStatistics final : public Kernel {
 public:
  static constexpr char kName[] = "update_statistics";
  struct Params {
    int64_t rows;
    int64_t channels;
    double momentum;
    DType dtype;
  };

  explicit UpdateStatistics(const Params& params) : params_(params) {}
  void Run(const KernelArgs& args) const override;

 private:
  Params params_;
};

}  // namespace weir::cpu
