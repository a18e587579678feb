#pragma once

#include "operators/cpu/kernels/conv.h"
#include "operators/cpu/kernels/pool.h"
#include "platform/runtime/layout.h"

// f32 windows that treat each channel by itself, and so are vectorised across channels.
namespace weir::cpu {

// A convolution with one filter for each channel.
class DepthwiseConv final : public Kernel {
 public:
  static constexpr char kName[] = "depthwise_conv";
  using Params = ConvParams;

  explicit DepthwiseConv(const Params& params);
  size_t scratch_bytes() const override;
  std::optional<Packing> packing(size_t input) const override;
  void Pack(size_t input, const void* source, void* packed) const override;
  void Run(const KernelArgs& args) const override;

 private:
  size_t FilterBytes() const;
  void RunRows(const KernelArgs& args, DepthwiseRowFunction convolve, const float* filters) const;

  Params params_;
  int threads_;
};

// For any layout with enough channels in a block to fill a vector.
class VectorMaxPool final : public Kernel {
 public:
  static constexpr char kName[] = "vector_max_pool";
  struct Params {
    PoolGeometry geometry;
    Layout layout;
    int threads;
  };

  static bool Suits(const PoolGeometry& pool, Layout layout, DType dtype) {
    return pool.kind == PoolKind::kMax && dtype == DType::kF32 &&
           layout.channel_block >= kFillsAVector;
  }

  explicit VectorMaxPool(const Params& params);
  size_t scratch_bytes() const override;
  void Run(const KernelArgs& args) const override;

 private:
  Params params_;
  int threads_;
};

}  // namespace weir::cpu
