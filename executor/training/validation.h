#pragma once

#include <atomic>
#include <optional>
#include <span>

#include "executor/training/objective.h"
#include "executor/training/ranks.h"

namespace weir {

// Evaluates the objective in inference mode, with the examples divided among the ranks. Returns
// nothing if `stop` cut it short. Its plan and packed weights are gone when it returns.
std::optional<Validation> Validate(const Objective& objective, const Scope& scope,
                                   std::span<const int64_t> examples, const TrainerOptions& options,
                                   const Ranks& ranks, const std::atomic<bool>& stop);

}  // namespace weir
