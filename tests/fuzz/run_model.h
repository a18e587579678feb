#pragma once

#include "weir/model.h"

namespace weir::fuzz {

// Plans and runs the model in several ways, on made-up feeds, under a small memory budget and a
// limit on its steps. Tries all ways before it throws the first one's Error.
void RunModel(const Model& model);

}  // namespace weir::fuzz
