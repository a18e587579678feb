#pragma once

#include <span>
#include <string>
#include <vector>

#include "executor/compiler/statements.h"
#include "executor/plan/plan.h"

namespace weir::compiler {

// Walks the plan's stages as a run would, with types in place of tensors. The plan's feeds are the
// inputs and then the fixed values. Throws, naming the op, where a size depends on data.
Routine Lower(const Plan& plan, std::vector<NamedType> inputs, std::span<const Tensor> fixed,
              const std::vector<std::string>& fetches);

}  // namespace weir::compiler
