#pragma once

#include "operators/common/matmul_sizes.h"
#include "operators/cpu/kernels/gemm.h"
#include "operators/cpu/kernels/strided_view.h"
#include "weir/dtype.h"

namespace weir::cpu {

// The f32 `matmul` and `linear`.
class PackedMatmul final : public Kernel {
 public:
  static constexpr char kName[] = "packed_matmul";
  struct Params {
    MatmulSizes sizes;
    Epilogue epilogue;
    // Whether b is a constant matrix, packed once. Otherwise each run packs it piece by piece.
    bool prepacked;
    int threads;
  };

  explicit PackedMatmul(const Params& params);
  size_t scratch_bytes() const override;
  std::optional<Packing> packing(size_t input) const override;
  void Pack(size_t input, const void* source, void* packed) const override;
  void PackPiece(size_t input, size_t offset, size_t bytes, const void* piece,
                 void* packed) const override;
  void Run(const KernelArgs& args) const override;

 private:
  int64_t DepthAtOnce() const;
  int64_t RowsAtOnce() const;
  int64_t PanelFloats() const;
  int64_t ScratchPerThread() const;
  // Packs `depth` rows of b from the row `start` on.
  void PackColumns(const float* b, int64_t start, int64_t depth, int64_t column, int64_t columns,
                   float* panels) const;
  // Adds the products of one slice of the inner dimension, which begins at `start`.
  void RunSlice(const KernelArgs& args, const ProductGrid::Part& part, int64_t start,
                float* scratch) const;

  Params params_;
  ProductGrid grid_;
  StridedView a_matrices_;
  StridedView b_matrices_;
};

}  // namespace weir::cpu
