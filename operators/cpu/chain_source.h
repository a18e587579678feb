#pragma once

#include <string>

#include "framework/kernel_source.h"
#include "operators/cpu/kernels/elementwise.h"

namespace weir::cpu {

// Defines the chain's links as one function in the unit, and returns the text of a CompiledChain.
std::string CompiledChainSource(const ElementwiseChain::Params& chain, SourceUnit& unit);

}  // namespace weir::cpu
