#pragma once

#include <cstring>

#include "platform/runtime/kernel.h"

namespace weir::cpu {

// Overwrites its first input with its second.
class Assign final : public Kernel {
 public:
  static constexpr char kName[] = "assign";
  struct Params {
    size_t bytes;
  };

  explicit Assign(const Params& params) : params_(params) {}
  void Run(const KernelArgs& args) const override {
    std::memmove(args.updated<void>(0), args.inputs[1], params_.bytes);
  }

 private:
  Params params_;
};

}  // namespace weir::cpu
