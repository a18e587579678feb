#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "framework/kernel_registry.h"
#include "weir/profile.h"

namespace weir {

struct Schedule;
struct Stage;

// A tensor that a step reads or writes.
struct WatchedOperand {
  // The elements where the kernel has them, in `layout`.
  Tensor AsStored(const void* data) const { return Tensor::Borrow(dtype, shape, data); }
  Tensor RowMajorCopy(const void* data) const;

  std::string name;
  // Its position in KernelArgs.
  size_t index = 0;
  DType dtype = DType::kUnknown;
  Shape shape;
  Layout layout;
  // For an input that the kernel gets in a packing of its own, the value before that.
  Tensor unpacked;
  bool updated = false;
};

struct WatchedStep {
  StepInfo info;
  bool has_effects = false;
  // Without those that are left out, or whose elements are not read.
  std::vector<WatchedOperand> inputs;
  std::vector<WatchedOperand> outputs;
};

// Sees the values that pass through a plan. The plan's fusions, kernels, layouts and memory are
// the same as without it.
class StepWatcher {
 public:
  virtual ~StepWatcher() = default;

  // Whether an op with this result may be computed while planning, where it is not watched.
  virtual bool AllowsFolding(const Tensor& /*result*/) const { return true; }
  // Before each stage that has kernels.
  virtual void BeforeStage(const Schedule& /*schedule*/, const Stage& /*stage*/,
                           std::span<const Tensor> /*slots*/) {}
  // Must run the kernel. Views and steps without elements are not passed here.
  virtual void RunStep(const WatchedStep& step, const Kernel& kernel, const KernelArgs& args) = 0;
};

// Puts the chosen kernel inside one that runs it through the watcher, which must outlive it.
void WatchKernel(StepWatcher& watcher, const Problem& problem, const StepInfo& info,
                 KernelChoice& choice);

// Gives this watcher to the Executors that this thread constructs meanwhile.
class WatchScope {
 public:
  explicit WatchScope(std::shared_ptr<StepWatcher> watcher);
  WatchScope(const WatchScope&) = delete;
  WatchScope& operator=(const WatchScope&) = delete;
  ~WatchScope();

 private:
  std::shared_ptr<StepWatcher> outer_;
};

// That of a WatchScope, or else the one that FLAGS_check_nan_inf asks for, or else null.
std::shared_ptr<StepWatcher> WatcherOfNewExecutor();

}  // namespace weir
