#include "operators/defs/reduction.h"

#include <algorithm>

#include "framework/ir/infer.h"
#include "framework/tensor_values.h"
#include "operators/defs/defs.h"
#include "operators/defs/gradients.h"
#include "platform/fail.h"

namespace weir {
namespace {

std::vector<bool> MarkReduced(const OpView& view, const std::vector<int64_t>& axes, size_t rank) {
  if (axes.empty()) return std::vector<bool>(rank, !view.flag("noop_with_empty_axes"));
  return MarkAxes(axes, rank);
}

Dims ReducedDims(const InferContext& c, const std::vector<bool>& reduced) {
  Dims dims;
  for (size_t axis = 0; axis < reduced.size(); ++axis) {
    if (!reduced[axis] || c.flag("keepdims")) dims.push_back(reduced[axis] ? 1 : c.dims(0)[axis]);
  }
  return dims;
}

int64_t OnePerInputElement(const Problem& p) { return p.inputs[0].size(); }

OpDef ReduceOp(std::string name, bool takes_bool) {
  return {
      .name = std::move(name),
      .inputs = {{"x"}, {.name = "axes", .optional = true, .decides_shape = true}},
      .attributes = {{"keepdims", true}, {"noop_with_empty_axes", false}},
      .infer =
          [takes_bool](InferContext& c) {
            if (!takes_bool) c.RequireNumbers();
            if (c.has_input(1)) c.RequireIndices(1, 1);
            const auto axes = c.has_input(1) ? c.numbers(1) : std::vector<int64_t>{};
            if (axes) {
              c.SetOutput(c.dtype(0), ReducedDims(c, MarkReduced(c, *axes, c.rank(0))));
            } else if (c.flag("keepdims")) {
              c.SetOutput(c.dtype(0), Dims(c.rank(0)));
            } else {
              c.SetOutputOfUnknownRank(c.dtype(0));
            }
          },
      .flops = OnePerInputElement,
      .gradient = ReduceGradient,
  };
}

void InferSumTo(InferContext& c) {
  c.RequireNumbers();
  c.RequireIndices(1, 1);
  const std::optional<Dims> target = c.elements(1);
  if (!target) return c.SetOutputOfUnknownRank(c.dtype(0));
  c.RequireRank(0, target->size());
  const Dims broadcast = Broadcast(c.dims(0), *target);
  for (size_t axis = 0; axis < broadcast.size(); ++axis) {
    RequireEqual(c.dims(0)[axis], broadcast[axis], "the sizes of the input and of the target");
  }
  c.SetOutput(c.dtype(0), *target);
}

std::string DecomposeSumTo(const Problem& p, Emitter& e) {
  const Shape& x = p.shape(0);
  const Shape& target = p.output().shape;
  const size_t added = x.rank() - target.rank();
  std::vector<int64_t> axes;
  for (size_t axis = 0; axis < x.rank(); ++axis) {
    const int64_t size = axis < added ? 1 : target[axis - added];
    if (x[axis] != size) axes.push_back(static_cast<int64_t>(axis));
  }
  std::string sum = p.op().inputs[0];
  if (!axes.empty()) sum = e.Call("reduce_sum", {sum, e.Ints(axes)});
  if (added == 0) return sum;
  return e.Call("reshape", {sum, e.Ints({target.begin(), target.end()})}, {{"allowzero", true}});
}

// Undoes a broadcast: sums over the axes along which a tensor of this shape would be repeated.
OpDef SumToOp() {
  return {
      .name = "sum_to",
      .inputs = {{"x"}, {.name = "shape", .decides_shape = true}},
      .infer = InferSumTo,
      .flops = OnePerInputElement,
      .decompose = DecomposeSumTo,
      .gradient =
          [](GradContext& g) {
            g.Accumulate(0, g.output_grad().Call("expand", {g.ShapeOf(g.input(0))}));
          },
  };
}

OpDef ArgExtremeOp(std::string name) {
  return {
      .name = std::move(name),
      .inputs = {{"x"}},
      .attributes = {{"axis", 0}, {"keepdims", true}, {"select_last_index", false}},
      .traits = {.zero_gradient = true},
      .infer =
          [](InferContext& c) {
            if (c.dims(0)[NormalizeAxis(c.integer("axis"), c.rank(0))] == 0) {
              Fail("the axis is empty, so no element is the extreme. Give it at least one.");
            }
            c.SetOutput(DType::kI64, ReducedDims(c, MarkAxes({c.integer("axis")}, c.rank(0))));
          },
      .flops = OnePerInputElement,
  };
}

// The axis does not decide the shape, but a kernel is chosen for its value all the same.
OpDef CumulativeSumOp() {
  return {
      .name = "cumsum",
      .inputs = {{"x"}, {.name = "axis", .decides_shape = true}},
      .attributes = {{"exclusive", false}, {"reverse", false}},
      .infer =
          [](InferContext& c) {
            c.RequireNumbers();
            c.RequireIndices(1, 1);
            RequireEqual(Product(c.dims(1)), 1, "the axis's elements and one");
            if (const auto axis = c.numbers(1)) NormalizeAxis(axis->front(), c.rank(0));
            c.SetOutput(c.dtype(0), c.dims(0));
          },
      .flops = OnePerInputElement,
      .gradient =
          [](GradContext& g) {
            const Attributes mirrored = {{"exclusive", g.flag("exclusive")},
                                         {"reverse", !g.flag("reverse")}};
            g.Accumulate(0, g.output_grad().Call("cumsum", {g.input(1)}, mirrored));
          },
  };
}

}  // namespace

std::vector<bool> ReducedAxes(const Problem& problem) {
  std::vector<int64_t> axes;
  if (problem.has_input(1)) axes = ValuesAs<int64_t>(problem.inputs[1].constant);
  return MarkReduced(problem, axes, problem.shape(0).rank());
}

void AddReductionOps(OpRegistry& ops) {
  ops.Add(CumulativeSumOp());
  ops.Add(SumToOp());
  for (const char* name : {"reduce_sum", "reduce_mean", "reduce_prod"})
    ops.Add(ReduceOp(name, false));
  for (const char* name : {"reduce_max", "reduce_min"}) ops.Add(ReduceOp(name, true));
  for (const char* name : {"arg_max", "arg_min"}) ops.Add(ArgExtremeOp(name));
}

}  // namespace weir
