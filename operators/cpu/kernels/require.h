#pragma once

#include <algorithm>
#include <cstring>
#include <string>
#include <utility>

#include "platform/runtime/kernel.h"
#include "weir/error.h"

namespace weir::cpu {

// Copies its first input, and throws unless all of its second is true.
class Require final : public Kernel {
 public:
  static constexpr char kName[] = "require";
  struct Params {
    size_t bytes;
    int64_t conditions;
    std::string message;
  };

  explicit Require(Params params) : params_(std::move(params)) {}
  void Run(const KernelArgs& args) const override {
    const bool* conditions = args.input<bool>(1);
    if (std::count(conditions, conditions + params_.conditions, false) > 0) {
      throw Error(params_.message);
    }
    std::memcpy(args.output<void>(), args.inputs[0], params_.bytes);
  }

 private:
  Params params_;
};

}  // namespace weir::cpu
