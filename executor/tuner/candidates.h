#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "framework/kernel_registry.h"

namespace weir {

// The kernels that could serve a problem, as "library kernel".
struct Candidates {
  std::string automatic;
  // By the name that a tuning has for each. None is the automatic one.
  std::map<std::string, std::string> others;
  // Those that gave wrong results, in words.
  std::vector<std::string> rejected;
};

// Runs each kernel that accepts the problem, on its constants and on seeded values, and keeps those
// that agree with the `cpu` library's own choice.
Candidates VerifiedCandidates(const Problem& problem, const OpRegistry& ops,
                              const KernelRegistry& kernels);

// Whether each tensor is within 1e-4 of the largest finite value that is expected of it.
bool Agree(std::span<const Tensor> actual, std::span<const Tensor> expected);

}  // namespace weir
