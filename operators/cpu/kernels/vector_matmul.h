#pragma once

#include "operators/common/epilogue.h"
#include "operators/common/matmul_sizes.h"
#include "operators/cpu/kernels/strided_view.h"
#include "platform/runtime/kernel.h"

namespace weir::cpu {

// The f32 `matmul` and `linear` of one row. Each element of b is used once, so packing b would
// cost more than the product, and a packed copy would be no faster to read.
class VectorMatmul final : public Kernel {
 public:
  static constexpr char kName[] = "vector_matmul";
  struct Params {
    MatmulSizes sizes;
    Epilogue epilogue;
    int threads;
  };

  explicit VectorMatmul(const Params& params);
  void Run(const KernelArgs& args) const override;

 private:
  void RunColumns(const KernelArgs& args, int64_t product, int64_t column) const;

  Params params_;
  int threads_;
  int64_t columns_at_once_;
  StridedView a_rows_;
  StridedView b_matrices_;
};

}  // namespace weir::cpu
