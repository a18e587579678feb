#pragma once

#include "operators/cpu/kernels/conv.h"
#include "operators/cpu/kernels/winograd_tiles.h"

namespace weir::cpu {

// Whether Winograd's algorithm can compute this: 3 x 3 filters of stride 1, in one group.
bool FitsWinograd(const ConvGeometry& conv);

// The side of the largest tile that repays its transforms and its larger filters; 0 if none does.
int BestWinogradSide(const ConvParams& params);

// Winograd's F(kSide x kSide, 3 x 3), as one matrix product for each of a tile's planes.
//
//   side  planes  multiplications saved  packed filters
//   2     16      5 in 9                 16 / 9 of their size
//   4     36      3 in 4                 4 times their size
//
// The first only adds and halves, so it rounds about as the direct sum does. The second rounds a
// few times more, relative to the largest input of a tile, and a NaN there may reach all its
// outputs. With either, an infinity may become NaN.
//
// `conv_grad_input` is such a convolution too, with the filters flipped and transposed.
template <int64_t kSide>
class WinogradConv final : public Kernel {
 public:
  static constexpr const char* kName = kSide == 2 ? "winograd_conv" : "winograd4_conv";
  using Params = ConvParams;

  explicit WinogradConv(const Params& params);
  size_t scratch_bytes() const override;
  std::optional<Packing> packing(size_t input) const override;
  void Pack(size_t input, const void* source, void* packed) const override;
  void PackPiece(size_t input, size_t offset, size_t bytes, const void* piece,
                 void* packed) const override;
  void Run(const KernelArgs& args) const override;

 private:
  using Tiles = WinogradTiles<kSide>;
  static const WinogradRoutines& Routines() {
    return kSide == 2 ? Simd().winograd2 : Simd().winograd4;
  }

  int64_t FilterPlaneStride() const;
  int64_t PlaneStride(int64_t channels) const;
  int64_t ScratchPerThread() const;
  void PackFilters(const float* filters, int64_t count, float* packed) const;
  void TransformOutput(const KernelArgs& args, const Tiles& tile, const ProductGrid::Part& part,
                       const float* planes) const;

  Params params_;
  // From the first input to the result, also where that is backward.
  ConvGeometry conv_;
  ProductGrid grid_;
  int64_t tiles_at_once_;
};

}  // namespace weir::cpu
