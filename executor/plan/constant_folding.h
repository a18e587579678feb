#pragma once

#include <span>
#include <vector>

#include "framework/kernel_registry.h"
#include "framework/passes/rewrite.h"

namespace weir {

// Runs one op with the `cpu` library. An input that is left out is an absent tensor.
std::vector<Tensor> Evaluate(const Op& op, std::span<const Tensor> inputs, const OpRegistry& ops,
                             const KernelRegistry& kernels);

// Runs a problem's op with the kernel that the preference leads to. What is constant in the problem
// is so here too, and may be packed.
std::vector<Tensor> EvaluateAs(const Problem& problem, const Preference& preference,
                               std::span<const Tensor> inputs, const OpRegistry& ops,
                               const KernelRegistry& kernels);

// Folds with Evaluate. A large result is deferred, so that a weight which is scaled or transposed
// and then packed never stays in memory in either of its first two forms.
Folder MakeFolder(const Graph& graph, const KernelRegistry& kernels);

}  // namespace weir
