#pragma once

#include "operators/cpu/kernels/channelwise.h"

// The backward ops of the kernels in channelwise.h, which walk over the same runs of windows.
namespace weir::cpu {

class DepthwiseConvGradInput final : public Kernel {
 public:
  static constexpr char kName[] = "depthwise_conv_grad_input";
  using Params = ConvParams;

  explicit DepthwiseConvGradInput(const Params& params);
  size_t scratch_bytes() const override;
  void Run(const KernelArgs& args) const override;

 private:
  ConvGeometry conv_;
  int threads_;
};

class DepthwiseConvGradWeights final : public Kernel {
 public:
  static constexpr char kName[] = "depthwise_conv_grad_weights";
  using Params = ConvParams;

  explicit DepthwiseConvGradWeights(const Params& params);
  size_t scratch_bytes() const override;
  void Run(const KernelArgs& args) const override;

 private:
  int64_t PartStride() const;

  ConvGeometry conv_;
  // The rows are summed in this many fixed parts, one for each thread.
  int parts_;
};

class VectorMaxPoolGrad final : public Kernel {
 public:
  static constexpr char kName[] = "vector_max_pool_grad";
  using Params = VectorMaxPool::Params;

  // It numbers a window's taps in f32.
  static bool Suits(const PoolGeometry& pool, Layout layout, DType dtype) {
    return VectorMaxPool::Suits(pool, layout, dtype) && pool.window.taps() < (1 << 24);
  }

  explicit VectorMaxPoolGrad(const Params& params);
  size_t scratch_bytes() const override;
  void Run(const KernelArgs& args) const override;

 private:
  Params params_;
  int threads_;
};

}  // namespace weir::cpu
