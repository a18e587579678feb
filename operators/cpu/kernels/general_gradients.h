#pragma once

#include "operators/common/window.h"
#include "platform/runtime/kernel.h"
#include "weir/dtype.h"

namespace weir::cpu {

// `conv_grad_input` and `conv_grad_weights` in plain, row-major loops, for f32 and f64.
class GeneralConvGrad final : public Kernel {
 public:
  static constexpr char kName[] = "eigen_conv_grad";
  struct Params {
    ConvGeometry geometry;
    bool of_weights;
    DType dtype;
    int threads;
  };

  explicit GeneralConvGrad(const Params& params) : params_(params) {}
  void Run(const KernelArgs& args) const override;

 private:
  Params params_;
};

}  // namespace weir::cpu
