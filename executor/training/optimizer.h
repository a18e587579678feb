#pragma once

#include <optional>
#include <set>
#include <string>

#include "weir/training.h"

namespace weir {

// The i64 scalar in the scope that counts the updates made so far. Like the next name, it gets a
// suffix for a second optimizer.
inline constexpr char kOptimizerStep[] = "optimizer@STEP";
// An f64 scalar. It can be fetched unless `apply_when` is set.
inline constexpr char kOptimizerLearningRate[] = "optimizer@LEARNING_RATE";

// The persistables that the ops of this role update in place, or with none, that any op does.
std::set<std::string> UpdatedVariables(const Program& program, std::optional<OpRole> role = {});

}  // namespace weir
