#pragma once

#include "operators/common/window.h"
#include "platform/runtime/kernel.h"
#include "platform/runtime/layout.h"
#include "weir/dtype.h"

namespace weir::cpu {

// Every pooling of f32 or f64, in any layout.
class Pool final : public Kernel {
 public:
  static constexpr char kName[] = "eigen_pool";
  struct Params {
    PoolGeometry geometry;
    Layout layout;
    DType dtype;
    int threads;
  };

  explicit Pool(const Params& params) : params_(params) {}
  void Run(const KernelArgs& args) const override;

 private:
  Params params_;
};

}  // namespace weir::cpu
