#pragma once

#include "operators/common/matmul_sizes.h"
#include "operators/common/window.h"
#include "operators/cpu/kernels/strided_view.h"
#include "platform/runtime/kernel.h"
#include "weir/dtype.h"

// Plain, row-major products for the dtypes that have no tuned kernel.
namespace weir::cpu {

// For f64, and for integers of 32 and 64 bits, which wrap.
class GeneralMatmul final : public Kernel {
 public:
  static constexpr char kName[] = "eigen_matmul";
  struct Params {
    MatmulSizes sizes;
    DType dtype;
    int threads;
  };

  explicit GeneralMatmul(const Params& params);
  void Run(const KernelArgs& args) const override;

 private:
  template <typename T>
  void RunAs(const KernelArgs& args) const;

  Params params_;
  StridedView a_matrices_;
  StridedView b_matrices_;
};

// For f64.
class GeneralConv final : public Kernel {
 public:
  static constexpr char kName[] = "eigen_conv";
  struct Params {
    ConvGeometry geometry;
    bool bias;
    int threads;
  };

  explicit GeneralConv(const Params& params) : params_(params) {}
  void Run(const KernelArgs& args) const override;

 private:
  Params params_;
};

}  // namespace weir::cpu
