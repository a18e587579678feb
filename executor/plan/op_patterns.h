#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "weir/program.h"

namespace weir {

// Whether the type is the op's own or that of one of its source nodes.
bool HasType(const Op& op, std::string_view type);

// A pattern is an op's or a source node's name, in which `*` matches anything, or "type:" and a
// type.
bool Matches(std::string_view pattern, const Op& op);

// All the patterns without a wildcard that match some op.
std::vector<std::string> ExactPatterns(const Program& program);

}  // namespace weir
