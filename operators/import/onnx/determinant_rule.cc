// Det, by Gaussian elimination in f64.

#include "operators/import/onnx/counted_loop.h"
#include "operators/import/onnx/rules.h"

namespace weir::onnx_import {
namespace {

std::string Det(NodeContext& node) {
  const Term x = InputAs(node, 0, DType::kF64);
  const Term size = Require(ShapeOf(x, -1), Equal(ShapeOf(x, -1), ShapeOf(x, -2, -1)),
                            "the matrices are not square. Check the shapes of the feeds.");
  const Term batch = ShapeOf(x, 0, -2);
  const Term count = batch.Call("reduce_prod");
  const Term rows = Unsqueeze(Iota(size), {1});
  CountedLoop loop(
      node, size,
      {Reshape(x, {count, size, size}), Filled(Join({count, List(node, {1, 1})}), x.dtype(), 1)});
  const Term matrices = loop.state()[0];
  const Term step = Flat(loop.index());
  const Term sizes = Gather(matrices, step, 2).Call("abs");
  const Term candidates = Select(Less(rows, step), x.Number(-1), sizes);
  const Term best(node, candidates.Call("arg_max", {}, {{"axis", 1}}), DType::kI64);
  const Term pivot_row = matrices.Call("gather_nd", {best}, {{"batch_dims", 1}});
  const Term pivot = Gather(pivot_row, step, 2);
  // This step's row is not read again, so half of the swap is enough.
  const Term swapped = Select(Equal(rows, best), Gather(matrices, step, 1), matrices);
  const Term factors =
      Gather(swapped, step, 2) / Select(Equal(pivot, x.Number(0)), x.Number(1), pivot);
  const Term product = loop.state()[1] * Select(Equal(best, step), pivot, -pivot);
  return Cast(Reshape(loop.Finish({swapped - factors * pivot_row, product})[1], {batch}),
              node.dtype(0));
}

}  // namespace

void AddDeterminantRule(Rules& rules) { rules["Det"] = Det; }

}  // namespace weir::onnx_import
