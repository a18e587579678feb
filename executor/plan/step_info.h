#pragma once

#include <string>

#include "executor/plan/choose_kernel.h"
#include "weir/profile.h"

namespace weir {

// "nchw", "nhwc" or "nChw8c", as oneDNN spells them.
std::string LayoutName(Layout layout, const Shape& shape);

// What can be said of a node that has no kernel of its own, or none yet.
StepInfo DescribeNode(const Node& node, int block);
StepInfo DescribeControl(const Node& node, int block);
StepInfo DescribeStep(const Node& node, int block, const Problem& problem,
                      const Decision& decision);

}  // namespace weir
