#pragma once

#include "framework/ir/op_def.h"
#include "framework/kernel_registry.h"
#include "framework/passes/rewrite.h"

namespace weir {

// Filled on first use by explicit calls, since a linker may drop static registrar objects.
const OpRegistry& BuiltinOps();
const KernelRegistry& BuiltinKernels();
const Fusions& BuiltinFusions();

}  // namespace weir
