// Sums over all the processes of a job. Starting and waiting are two ops, so that others can run
// in between.

#include "framework/ir/infer.h"
#include "operators/defs/defs.h"
#include "platform/fail.h"

namespace weir {
namespace {

void InferWait(InferContext& c) {
  if (c.dtype(0) != DType::kI64 || c.rank(0) != 0) {
    Fail("the ticket is not an i64 scalar. Give it the output of an all_reduce.");
  }
  const size_t count = c.input_count() - 1;
  if (c.op().outputs.size() != count) {
    Fail("it has {} outputs. Give it one for each of its {} tensors.", c.op().outputs.size(),
         count);
  }
  for (size_t i = 0; i < count; ++i) c.SetOutput(c.CommonDType(1), c.dims(i + 1), i);
}

}  // namespace

void AddCollectiveOps(OpRegistry& ops) {
  ops.Add({.name = "all_reduce",
           .inputs = {{.name = "tensors", .variadic = true}},
           .traits = {.side_effect = true},
           .infer = [](InferContext& c) {
             c.CommonFloatDType();
             c.SetOutput(DType::kI64, {});
           }});
  ops.Add({.name = "all_reduce_wait",
           .inputs = {{"ticket"}, {.name = "like", .variadic = true, .shape_only = true}},
           .outputs = OpDef::kAnyCount,
           .traits = {.side_effect = true},
           .infer = InferWait});
}

}  // namespace weir
