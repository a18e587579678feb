// Ops that give the same elements another shape.

#include <algorithm>

#include "framework/ir/grad_context.h"
#include "framework/ir/infer.h"
#include "operators/defs/defs.h"
#include "platform/fail.h"

namespace weir {
namespace {

using DimsRule = std::function<std::optional<Dims>(const InferContext&)>;

OpDef ViewOp(std::string name, std::vector<InputDef> inputs, std::vector<AttributeDef> attributes,
             DimsRule rule) {
  return {
      .name = std::move(name),
      .inputs = std::move(inputs),
      .attributes = std::move(attributes),
      .traits = {.view = true},
      .infer =
          [rule = std::move(rule)](InferContext& c) {
            if (c.has_input(1)) c.RequireIndices(1, 1);
            if (const std::optional<Dims> dims = rule(c)) {
              c.SetOutput(c.dtype(0), *dims);
              c.SetOutputElements(c.elements(0));
            } else {
              c.SetOutputOfUnknownRank(c.dtype(0));
            }
          },
      .gradient =
          [](GradContext& g) { g.Accumulate(0, g.ReshapedLike(g.output_grad(), g.input(0))); },
  };
}

OpDef IdentityOp(std::string name, bool stops_gradient) {
  OpDef def = ViewOp(std::move(name), {{"x"}}, {}, [](const InferContext& c) { return c.dims(0); });
  def.traits.zero_gradient = stops_gradient;
  def.gradient = [](GradContext& g) { g.Accumulate(0, g.output_grad()); };
  return def;
}

// The size that makes `others` hold as many elements as `input`. Equal names cancel.
Dim RemainingSize(Dims input, const Dims& others) {
  Dim divisor = 1;
  for (const Dim& dim : others) {
    const auto same = dim.is_named() ? std::ranges::find(input, dim) : input.end();
    if (same != input.end()) {
      input.erase(same);
    } else {
      divisor = Product(divisor, dim);
    }
  }
  Dim total = Product(input);
  if (divisor == 1) return total;
  if (divisor == 0) Fail("-1 is ambiguous beside a size of 0. Give that size as a number.");
  if (!total.is_number() || !divisor.is_number()) return {};
  if (total.value() % divisor.value() != 0) {
    Fail("{} elements do not divide into parts of {}. Check the feeds' shapes and the target.",
         total.value(), divisor.value());
  }
  return total.value() / divisor.value();
}

std::optional<Dims> ReshapeDims(const InferContext& c) {
  std::optional<Dims> target = c.elements(1);
  if (!target) return std::nullopt;
  const Dims& input = c.dims(0);
  Dims& dims = *target;
  for (size_t axis = 0; axis < dims.size() && !c.flag("allowzero"); ++axis) {
    const bool has_twin = axis < input.size();
    if (dims[axis] == 0) {
      if (!has_twin) Fail("0 copies axis {}, which the input lacks. Set allowzero.", axis);
      dims[axis] = input[axis];
    } else if (dims[axis].is_named() && has_twin && dims[axis] != input[axis]) {
      // Should the name turn out to be 0, this axis copies a different size.
      dims[axis] = {};
    }
  }
  if (std::ranges::count(dims, Dim(-1)) > 1) Fail("the target has several -1. Keep one.");
  const auto open = std::ranges::find(dims, Dim(-1));
  if (open == dims.end()) {
    RequireEqual(Product(input), Product(dims), "the numbers of elements");
    return target;
  }
  *open = 1;
  Dims whole = input;
  Dims others = dims;
  // An empty axis that is copied cancels as any other does, so that a batch may be empty.
  for (size_t axis = 0; axis < dims.size() && !c.flag("allowzero"); ++axis) {
    if (dims[axis] == 0) whole[axis] = others[axis] = 1;
  }
  *open = RemainingSize(whole, others);
  return target;
}

std::optional<Dims> FlattenDims(const InferContext& c) {
  const std::span<const Dim> input = c.dims(0);
  const int64_t given = c.integer("axis");
  const size_t axis =
      given == std::ssize(input) ? input.size() : NormalizeAxis(given, input.size());
  return Dims{Product(input.first(axis)), Product(input.subspan(axis))};
}

std::optional<Dims> SqueezeDims(const InferContext& c) {
  const Dims& input = c.dims(0);
  Dims dims;
  if (!c.has_input(1)) {
    if (!std::ranges::all_of(input, &Dim::is_number)) return std::nullopt;
    std::ranges::copy_if(input, std::back_inserter(dims), [](const Dim& dim) { return dim != 1; });
    return dims;
  }
  const auto axes = c.numbers(1);
  if (!axes) return std::nullopt;
  const std::vector<bool> removed = MarkAxes(*axes, input.size());
  for (size_t axis = 0; axis < input.size(); ++axis) {
    if (!removed[axis]) {
      dims.push_back(input[axis]);
    } else if (input[axis].is_number() && input[axis] != 1) {
      Fail("axis {} has size {}. Squeeze only axes of size 1.", axis, input[axis].value());
    }
  }
  return dims;
}

std::optional<Dims> UnsqueezeDims(const InferContext& c) {
  const auto axes = c.numbers(1);
  if (!axes) return std::nullopt;
  Dims dims;
  size_t next = 0;
  for (const bool added : MarkAxes(*axes, c.rank(0) + axes->size())) {
    dims.push_back(added ? 1 : c.dims(0)[next++]);
  }
  return dims;
}

}  // namespace

void AddViewOps(OpRegistry& ops) {
  ops.Add(IdentityOp(kIdentityOp, false));
  ops.Add(IdentityOp("stop_gradient", true));
  ops.Add(ViewOp("reshape", {{"x"}, {.name = "shape", .decides_shape = true}},
                 {{"allowzero", false}}, ReshapeDims));
  ops.Add(ViewOp("flatten", {{"x"}}, {{"axis", 1}}, FlattenDims));
  ops.Add(ViewOp("squeeze", {{"x"}, {.name = "axes", .optional = true, .decides_shape = true}}, {},
                 SqueezeDims));
  ops.Add(ViewOp("unsqueeze", {{"x"}, {.name = "axes", .decides_shape = true}}, {}, UnsqueezeDims));
}

}  // namespace weir
