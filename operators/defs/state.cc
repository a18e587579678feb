// Ops that act on the run itself, or on its persistables.

#include "framework/ir/infer.h"
#include "operators/defs/defs.h"
#include "platform/fail.h"

namespace weir {
namespace {

void InferAssign(InferContext& c) {
  c.CommonDType();
  c.RequireRank(1, c.rank(0), c.rank(0));
  for (size_t axis = 0; axis < c.rank(0); ++axis) {
    RequireEqual(c.dims(0)[axis], c.dims(1)[axis], "the sizes of the target and the value");
  }
}

}  // namespace

void AddStateOps(OpRegistry& ops) {
  ops.Add({.name = "assign",
           .inputs = {{.name = "target", .updated = true}, {"value"}},
           .outputs = 0,
           .infer = InferAssign});
  // It may name one output, as Paddle's does, but never writes it.
  ops.Add({.name = kMarkerOp,
           .outputs = OpDef::kAnyCount,
           .attributes = {{"marker_role", "forward"}, {"marker_pos", "B"}},
           .traits = {.side_effect = true},
           .infer = [](InferContext&) {}});
  ops.Add({.name = kCopyOp,
           .inputs = {{"x"}},
           .traits = {.internal = true},
           .infer = [](InferContext& c) { c.SetOutput(c.dtype(0), c.dims(0)); }});
}

}  // namespace weir
