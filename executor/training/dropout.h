#pragma once

#include <string>

#include "weir/program.h"

namespace weir {

// Gives every dropout a seed of its own and this key, an i64 scalar that the caller declares and
// changes for each step. Returns whether there was any that drops something.
bool EnableDropout(Program& program, const std::string& key_variable);

}  // namespace weir
