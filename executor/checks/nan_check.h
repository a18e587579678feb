#pragma once

#include "executor/checks/step_watcher.h"

namespace weir {

// FLAGS_check_nan_inf: fails the first step that writes a NaN, or an infinity that it was not
// given. Infinities that come from feeds and constants pass, since attention masks hold them.
class NanCheck final : public StepWatcher {
 public:
  bool AllowsFolding(const Tensor& result) const override;
  void RunStep(const WatchedStep& step, const Kernel& kernel, const KernelArgs& args) override;
};

}  // namespace weir
