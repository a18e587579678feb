#pragma once

#include <cstdint>

#include "platform/runtime/kernel.h"
#include "weir/dtype.h"

namespace weir::cpu {

// `top_k_indices` along the middle axis of [outer, size, inner], for all but half-precision floats.
class TopK final : public Kernel {
 public:
  static constexpr char kName[] = "top_k";
  struct Params {
    DType dtype;
    int64_t outer;
    int64_t size;
    int64_t inner;
    int64_t k;
    bool largest;
  };

  explicit TopK(const Params& params) : params_(params) {}
  void Run(const KernelArgs& args) const override;
  size_t scratch_bytes() const override { return params_.size * sizeof(int64_t); }

 private:
  Params params_;
};

// `suppress_boxes` in f32 or f64.
class SuppressBoxes final : public Kernel {
 public:
  static constexpr char kName[] = "suppress_boxes";
  struct Params {
    DType dtype;
    int64_t batch;
    int64_t classes;
    int64_t boxes;
    bool centered;
    bool has_score_threshold;
  };

  explicit SuppressBoxes(const Params& params) : params_(params) {}
  void Run(const KernelArgs& args) const override;

 private:
  Params params_;
};

}  // namespace weir::cpu
