#pragma once

#include <string>
#include <vector>

#include "framework/ir/unique_names.h"
#include "weir/program.h"

namespace weir {

std::vector<std::string> NamesOf(const std::vector<Variable>& variables);

// With the names of all the program's ops and variables taken.
UniqueNames NamesIn(const Program& program);

// The inputs, the persistables, and what the ops of block 0 write.
std::vector<std::string> VariablesOfBlockZero(const Program& program);

}  // namespace weir
