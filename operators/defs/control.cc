#include "operators/defs/defs.h"

namespace weir {

// Neither has a shape rule or a kernel: the planner and the executor enter their blocks.
void AddControlOps(OpRegistry& ops) {
  ops.Add({.name = kIfOp, .inputs = {{"condition"}}, .outputs = OpDef::kAnyCount, .blocks = 2});
  ops.Add({.name = kWhileOp,
           .inputs = {{"condition"}, {.name = "state", .variadic = true}},
           .outputs = OpDef::kAnyCount,
           .blocks = 1});
}

}  // namespace weir
