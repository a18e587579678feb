#pragma once

#include "framework/ir/op_def.h"
#include "framework/kernel_registry.h"
#include "framework/passes/rewrite.h"

namespace weir {

class Program;

// Weir's own ops and kernels, and those of the plugins that are loaded.
const OpRegistry& KnownOps();
const KernelRegistry& KnownKernels();

const Fusions& BuiltinFusions();

// As UseBatchStatistics, but a batch norm whose scale is not a parameter stays as it is.
void UseBatchStatisticsWhereTrained(Program& program, double momentum = 0.1);

}  // namespace weir
