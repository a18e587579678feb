#pragma once

#include "framework/ir/op_def.h"
#include "framework/kernel_registry.h"
#include "framework/passes/rewrite.h"

namespace weir {

class Program;

// Filled on first use by explicit calls, since a linker may drop static registrar objects.
const OpRegistry& BuiltinOps();
const KernelRegistry& BuiltinKernels();
const Fusions& BuiltinFusions();

// As UseBatchStatistics, but a batch norm whose scale is not a parameter stays as it is.
void UseBatchStatisticsWhereTrained(Program& program, double momentum = 0.1);

}  // namespace weir
