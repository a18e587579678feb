#include "framework/ir/grad_context.h"
#include "framework/problem.h"
#include "operators/defs/defs.h"
#include "platform/fail.h"

namespace weir {
namespace {

void InferDropout(InferContext& c) {
  const double ratio = c.number("ratio");
  const bool is_share = ratio >= 0 && ratio <= 1;
  if (!is_share) Fail("ratio is {}. Use a number from 0 to 1.", ratio);
  if (c.has_input(1) && (c.dtype(1) != DType::kI64 || c.rank(1) != 0)) {
    Fail("key is not an i64 scalar. Cast or reshape it.");
  }
  if (!IsFloat(c.dtype(0))) Fail("x is {}. Cast it to floats.", ToString(c.dtype(0)));
  c.SetOutput(c.dtype(0), c.dims(0));
}

}  // namespace

// The mask follows from the seed, the key and each element's index, so the gradient draws it again.
void AddDropoutOp(OpRegistry& ops) {
  ops.Add({
      .name = "dropout",
      .inputs = {{"x"}, {.name = "key", .optional = true}},
      .attributes = {{"ratio", 0.5}, {"seed", 0}},
      .infer = InferDropout,
      .flops = [](const Problem& p) { return p.output().size(); },
      .decompose = [](const Problem& p, Emitter& /*emitter*/) -> std::optional<std::string> {
        if (p.has_input(1)) return std::nullopt;
        return p.op().inputs[0];
      },
      .gradient =
          [](GradContext& g) {
            g.Accumulate(0, g.output_grad().Call("dropout", {g.input(1)}, g.op().attributes));
          },
  });
}

}  // namespace weir
