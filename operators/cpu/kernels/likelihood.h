#pragma once

#include <cstdint>

#include "platform/runtime/kernel.h"
#include "weir/dtype.h"

namespace weir::cpu {

// Minus the mean of the elements of [outer, classes, inner] that i64 labels pick.
class NegativeLogLikelihood final : public Kernel {
 public:
  static constexpr char kName[] = "negative_log_likelihood";
  struct Params {
    int64_t outer;
    int64_t classes;
    int64_t inner;
    // f32 or f64.
    DType dtype;
  };

  explicit NegativeLogLikelihood(const Params& params) : params_(params) {}
  void Run(const KernelArgs& args) const override;

 private:
  Params params_;
};

}  // namespace weir::cpu
