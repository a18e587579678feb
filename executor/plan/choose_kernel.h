#pragma once

#include <string>
#include <vector>

#include "framework/kernel_registry.h"
#include "framework/passes/graph.h"

namespace weir {

// How a problem is to be computed: by a kernel, or else by other ops.
struct Decision {
  KernelChoice choice;
  std::vector<Op> replacement;
  std::string library;
  std::string reason;
  std::vector<std::string> declined;
};

// Tries the preferred library, then the op's decomposition there, then `cpu`. Half-precision floats
// that no kernel accepts are computed in f32. Throws, with every refusal, if nothing serves.
Decision ChooseKernel(const Problem& problem, const Preference& preference,
                      const KernelRegistry& kernels, UniqueNames& names);

}  // namespace weir
