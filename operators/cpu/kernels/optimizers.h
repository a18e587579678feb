#pragma once

#include <cstdint>
#include <vector>

#include "platform/runtime/kernel.h"
#include "weir/dtype.h"

namespace weir::cpu {

// One step of an optimizer, in one pass over the parameter, its gradient and its state.
class ParameterUpdate final : public Kernel {
 public:
  static constexpr char kName[] = "parameter_update";
  enum class Kind { kSgd, kMomentum, kAdam, kAdamW };
  struct Params {
    Kind kind = Kind::kSgd;
    DType dtype = DType::kF32;
    int64_t count = 0;
    // The momentum, for kMomentum.
    double beta1 = 0;
    double beta2 = 0;
    double epsilon = 0;
    double weight_decay = 0;
    // The index of the gradient's scale among the inputs; 0 if there is none.
    size_t scale_input = 0;
    int threads = 1;
  };

  explicit ParameterUpdate(const Params& params) : params_(params) {}
  void Run(const KernelArgs& args) const override;

 private:
  Params params_;
};

// Adds its second input to its first, or sets the first to 0.
class Accumulate final : public Kernel {
 public:
  static constexpr char kName[] = "accumulate";
  struct Params {
    bool clears;
    DType dtype;
    int64_t count;
    int threads;
  };

  explicit Accumulate(const Params& params) : params_(params) {}
  void Run(const KernelArgs& args) const override;

 private:
  Params params_;
};

class LearningRateSchedule final : public Kernel {
 public:
  static constexpr char kName[] = "lr_schedule";
  enum class Decay { kNone, kLinear, kCosine };
  struct Params {
    double learning_rate;
    Decay decay;
    int64_t warmup_steps;
    int64_t total_steps;
  };

  explicit LearningRateSchedule(const Params& params) : params_(params) {}
  void Run(const KernelArgs& args) const override;

 private:
  Params params_;
};

// The factor that brings the joint norm of its inputs down to a limit.
class ClipFactor final : public Kernel {
 public:
  static constexpr char kName[] = "clip_factor";
  struct Input {
    DType dtype;
    int64_t count;
  };
  struct Params {
    std::vector<Input> inputs;
    double max_norm;
    int threads;
  };

  explicit ClipFactor(const Params& params);
  size_t scratch_bytes() const override { return pieces_.size() * sizeof(double); }
  void Run(const KernelArgs& args) const override;

 private:
  // Each is summed by one thread, so the result does not depend on their number.
  struct Piece {
    size_t input;
    int64_t begin;
    int64_t count;
  };

  Params params_;
  std::vector<Piece> pieces_;
  int64_t elements_ = 0;
};

}  // namespace weir::cpu
