#pragma once

#include <optional>
#include <string>

#include "framework/kernel_registry.h"
#include "operators/common/elementwise_functions.h"
#include "operators/onednn/kernels/primitive_kernel.h"
#include "platform/runtime/parallel.h"

// What the parts of the library share. A factory sees only f32 operands that have elements, and
// may let a kernel's constructor throw: MakeLibrary turns that into a refusal.
namespace weir::onednn {

void AddElementwiseKernels(KernelLibrary& library);
void AddProductKernels(KernelLibrary& library);
void AddStatisticsKernels(KernelLibrary& library);
void AddSources(KernelLibrary& library);

Claim ClaimFor(const Problem& problem);

// Why oneDNN's version of a unary function will not do, alone or as an activation.
std::optional<std::string> ObjectionTo(const FunctionCall& call);

// One thread or all of them, since libgomp ends and starts threads when a team's size changes.
inline int ThreadsOf(const Problem& problem) {
  const int64_t work = problem.def().flops ? problem.def().flops(problem) : problem.output().size();
  return ThreadsFor(work, problem.threads) == 1 ? 1 : problem.threads;
}

// For a choice that holds one of this library's kernels.
inline bool IsReference(const KernelChoice& choice) {
  return static_cast<const PrimitiveKernel&>(*choice.kernel).is_reference();
}

}  // namespace weir::onednn
