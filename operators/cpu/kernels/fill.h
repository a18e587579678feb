#pragma once

#include <cstdint>
#include <vector>

#include "platform/runtime/kernel.h"
#include "weir/dtype.h"

// Kernels whose output follows from their parameters, or from scalars.
namespace weir::cpu {

// Repeats a pattern of bytes.
class Fill final : public Kernel {
 public:
  static constexpr char kName[] = "fill";
  struct Params {
    std::vector<uint8_t> pattern;
    int64_t repeats;
  };

  explicit Fill(const Params& params) : params_(params) {}
  void Run(const KernelArgs& args) const override;

 private:
  Params params_;
};

// For every dtype but bool and the half-precision floats.
class Range final : public Kernel {
 public:
  static constexpr char kName[] = "range";
  struct Params {
    DType dtype;
    int64_t count;
  };

  explicit Range(const Params& params) : params_(params) {}
  void Run(const KernelArgs& args) const override;

 private:
  Params params_;
};

}  // namespace weir::cpu
