#pragma once

#include "operators/cpu/kernels/conv.h"
#include "operators/cpu/kernels/winograd_tiles.h"

namespace weir::cpu {

// A 3 x 3 convolution of stride 1 by Winograd's F(2 x 2, 3 x 3): each tile of 2 x 2 outputs takes
// 16 multiplications for a pair of channels instead of 36, as 16 matrix products. Its transforms
// only add and halve, so it rounds about as the direct sum does, but an infinity may become NaN.
// The filters take 16 / 9 of their size when packed.
//
// `conv_grad_input` is such a convolution too, with the filters flipped and transposed.
class WinogradConv final : public Kernel {
 public:
  static constexpr char kName[] = "winograd_conv";
  using Params = ConvParams;

  // Whether the kernel can compute this, and has enough channels and tiles to repay its transforms
  // and its larger filters.
  static bool Suits(const Params& params);

  explicit WinogradConv(const Params& params);
  size_t scratch_bytes() const override;
  std::optional<Packing> packing(size_t input) const override;
  void Pack(size_t input, const void* source, void* packed) const override;
  void Run(const KernelArgs& args) const override;

 private:
  int64_t FilterPlaneStride() const;
  int64_t PlaneStride(int64_t channels) const;
  int64_t ScratchPerThread() const;
  void TransformOutput(const KernelArgs& args, const WinogradTiles& tile,
                       const ProductGrid::Part& part, const float* planes) const;

  Params params_;
  // From the first input to the result, also where that is backward.
  ConvGeometry conv_;
  ProductGrid grid_;
  int64_t tiles_at_once_;
};

}  // namespace weir::cpu
