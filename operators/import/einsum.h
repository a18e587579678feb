#pragma once

#include <optional>
#include <string>
#include <vector>

#include "framework/ir/term.h"

namespace weir {

struct EinsumOperand {
  Term value;
  std::optional<int64_t> rank;
};

// Writes transposes, batched matrix products and sums. Fails with a phrase, as a rule does.
std::string Einsum(std::string equation, const std::vector<EinsumOperand>& given);

}  // namespace weir
