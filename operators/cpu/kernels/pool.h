#pragma once

#include "operators/common/window.h"
#include "platform/runtime/kernel.h"
#include "platform/runtime/layout.h"
#include "weir/dtype.h"

namespace weir::cpu {

inline constexpr int64_t kFillsAVector = 8;

// Windows are so much faster across channels that a reorder pays.
inline Layout LayoutForPool(const PoolGeometry& pool, Layout given) {
  const bool reorders =
      given.is_plain() && pool.channels >= kFillsAVector && pool.window.output_size() > 1;
  return reorders ? Layout{pool.channels} : given;
}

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

// The backward op of each of those.
class PoolGrad final : public Kernel {
 public:
  static constexpr char kName[] = "eigen_pool_grad";
  using Params = Pool::Params;

  explicit PoolGrad(const Params& params) : params_(params) {}
  void Run(const KernelArgs& args) const override;

 private:
  Params params_;
};

}  // namespace weir::cpu
