#pragma once

#include <cstdint>
#include <vector>

#include "operators/common/axis_taps.h"
#include "platform/runtime/kernel.h"
#include "weir/dtype.h"

namespace weir::cpu {

// `resize` and its gradient, one axis after another.
class Resample final : public Kernel {
 public:
  static constexpr char kName[] = "resample";
  // Takes [outer, taps.inputs, inner] to [outer, taps.outputs(), inner].
  struct Pass {
    int64_t outer;
    int64_t inner;
    AxisTaps taps;
  };
  struct Params {
    std::vector<Pass> passes;
    // Unless it is f32 or f64, no output may have several taps.
    DType dtype;
    // The bytes of an output that has no taps.
    uint64_t fill;
    int threads;
  };

  explicit Resample(const Params& params);
  void Run(const KernelArgs& args) const override;
  size_t scratch_bytes() const override { return 2 * half_scratch_; }
  size_t footprint_bytes() const override;

 private:
  Params params_;
  size_t half_scratch_ = 0;
};

}  // namespace weir::cpu
