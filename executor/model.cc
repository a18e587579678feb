#include "weir/model.h"

#include "framework/ir/verifier.h"
#include "operators/builtins.h"

namespace weir {

void Verify(const Program& program) { Verify(program, BuiltinOps()); }

}  // namespace weir
