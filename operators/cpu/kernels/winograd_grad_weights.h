#pragma once

#include <vector>

#include "operators/cpu/kernels/conv.h"
#include "operators/cpu/kernels/partial_sums.h"

namespace weir::cpu {

// `conv_grad_weights` where WinogradConv suits, by the transpose of its algorithm: the tiles of x
// and of dy are transformed, their products are summed over all tiles, and 16 sums give 9 taps.
// It works on one block of channel pairs at a time, whose sums stay in the L2 cache.
class WinogradConvGradWeights final : public Kernel {
 public:
  static constexpr char kName[] = "winograd_conv_grad_weights";
  using Params = ConvParams;

  explicit WinogradConvGradWeights(const Params& params);
  size_t scratch_bytes() const override;
  void Run(const KernelArgs& args) const override;

 private:
  struct Block {
    int64_t input;
    int64_t inputs;
    int64_t output;
    int64_t outputs;
  };
  struct Planes;

  int64_t BlockCount() const;
  Block BlockAt(int64_t index) const;
  void TransformTiles(const KernelArgs& args, const Block& block, int64_t first, int64_t count,
                      const Planes& planes) const;
  void MultiplyPlanes(const Block& block, int64_t tiles, bool adds, const Planes& planes) const;

  ConvGeometry conv_;
  int threads_;
  PartialSums partial_sums_;
  // The tables of the products: output channels and tiles in dy's planes, and the rows of sums.
  std::vector<int64_t> rows_;
  std::vector<int64_t> depth_;
  std::vector<int64_t> sum_rows_;
};

}  // namespace weir::cpu
