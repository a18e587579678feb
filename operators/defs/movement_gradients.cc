// The gradients of ops that move, pick or replace elements.

#include <algorithm>

#include "framework/tensor_values.h"
#include "operators/defs/gradients.h"
#include "operators/defs/rule_parts.h"

namespace weir {
namespace {

const Attributes& Adding() {
  static const Attributes attributes = {{"reduction", "add"}};
  return attributes;
}

// The same op on other data.
Term Reapplied(const GradContext& g, const Term& data) {
  std::vector<std::string> others;
  for (size_t i = 1; i < g.input_count(); ++i) others.push_back(g.input(i));
  return data.Call(g.op().type, others, g.op().attributes);
}

Term AsIntegers(const GradContext& g, const std::string& name) {
  return {g.emitter(), name, DType::kI64};
}

// 0, 1, 2 and so on, one for each element.
Term Counting(const GradContext& g, const Term& like) {
  const Term size = AsIntegers(g, like.Call("size"));
  return size.Number(0).Call("range", {size, size.Number(1)});
}

Term AsList(const GradContext& g, const Term& indices) {
  return CastTo(indices, DType::kI64).Call("reshape", {g.Ints({-1})});
}

bool HasUnitSteps(const GradContext& g) {
  if (!g.has_input(4)) return true;
  const Tensor& steps = g.input_facts(4).constant;
  return steps.defined() && std::ranges::count(ValuesAs<int64_t>(steps), 1) == steps.size();
}

// Of several updates of one place, only the last has a gradient.
void ReplacementGradient(GradContext& g) {
  const Term indices = g.input(1);
  const Term updates = g.input(2);
  const Term dy = g.output_grad();
  g.Accumulate(0, dy.Call("scatter_nd", {indices, g.ZerosLike(updates)}));
  const Term numbers = g.ReshapedLike(Counting(g, updates), updates);
  const Term winners = g.ZerosLike(AsIntegers(g, dy))
                           .Call("scatter_nd", {indices, numbers})
                           .Call("gather_nd", {indices});
  g.Accumulate(2, dy.Call("gather_nd", {indices}).Where(winners.Call("equal", {numbers})));
}

void MultiplicationGradient(GradContext& g) {
  const Term indices = g.input(1);
  const Term updates = g.input(2);
  const Term dy = g.output_grad();
  g.Accumulate(0, Reapplied(g, dy));
  // The product of the other factors, which dividing would not give for a zero.
  const Term is_zero = dy.Number(1).Where(updates.Call("equal", {dy.Number(0)}));
  const Term nonzero = updates + is_zero;
  const Term product = (dy * g.input(0)).Call("scatter_nd", {indices, nonzero}, g.op().attributes);
  const Term zeros = g.ZerosLike(dy).Call("scatter_nd", {indices, is_zero}, Adding());
  g.Accumulate(2, (product.Call("gather_nd", {indices}) / nonzero)
                      .Where(zeros.Call("gather_nd", {indices}) - is_zero < 0.5));
}

// Equal extremes share the gradient.
void ExtremeGradient(GradContext& g) {
  const Term indices = g.input(1);
  const Term one = g.output().Number(1);
  const Term kept = one.Where(g.input(0).Call("equal", {g.output()}));
  const Term won = one.Where(g.input(2).Call("equal", {g.output().Call("gather_nd", {indices})}));
  const Term share = g.output_grad() / kept.Call("scatter_nd", {indices, won}, Adding());
  g.Accumulate(0, share * kept);
  g.Accumulate(2, share.Call("gather_nd", {indices}) * won);
}

// Moving the elements' positions, as `move` does, shows where each one of the output came from.
void ScatterToOrigins(GradContext& g, const std::function<Term(const Term&)>& move) {
  const Term x = g.input(0);
  const Term positions = Counting(g, x);
  const Term origins = move(g.ReshapedLike(positions, x));
  const Term zeros = g.ZerosLike(x).Call("reshape", {g.Ints({-1})});
  const Term flat = zeros.Call(
      "scatter_nd",
      {origins.Call("reshape", {g.Ints({-1, 1})}), g.output_grad().Call("reshape", {g.Ints({-1})})},
      Adding());
  g.Accumulate(0, g.ReshapedLike(flat, x));
}

}  // namespace

void MovedElementsGradient(GradContext& g) {
  ScatterToOrigins(g, [&](const Term& positions) { return Reapplied(g, positions); });
}

void TransposeGradient(GradContext& g) {
  const std::vector<int64_t> forward = g.integers("perm");
  std::vector<int64_t> inverse(forward.size());
  for (int64_t axis = 0; axis < std::ssize(forward); ++axis) {
    inverse[axis] = std::ranges::find(forward, axis) - forward.begin();
  }
  g.Accumulate(0, g.output_grad().Call("transpose", {}, {{"perm", inverse}}));
}

void ConcatGradient(GradContext& g) {
  Emitter& e = g.emitter();
  std::vector<std::string> sizes;
  for (size_t i = 0; i < g.input_count(); ++i) {
    sizes.push_back(e.Call("gather", {g.ShapeOf(g.input(i)), g.Ints({g.integer("axis")})}));
  }
  const std::vector<std::string> parts = e.CallForMany(
      sizes.size(), "split", {g.output_grad(), e.Call("concat", sizes, {{"axis", 0}})},
      {{"axis", g.integer("axis")}});
  for (size_t i = 0; i < parts.size(); ++i) g.Accumulate(i, parts[i]);
}

void SplitGradient(GradContext& g) {
  std::vector<std::string> parts;
  for (size_t i = 0; i < g.op().outputs.size(); ++i) parts.push_back(g.output_grad(i));
  g.Accumulate(0, g.emitter().Call("concat", parts, {{"axis", g.integer("axis")}}));
}

void SliceGradient(GradContext& g) {
  if (!HasUnitSteps(g)) return MovedElementsGradient(g);
  const Term dy = g.output_grad();
  const Term starts = AsList(g, g.input(1));
  const Term axes = g.has_input(3) ? AsList(g, g.input(3)) : Counting(g, starts);
  const auto sizes_of = [&](const Term& term) {
    return AsIntegers(g, g.ShapeOf(term)).Call("gather", {axes});
  };
  const Term sizes = sizes_of(g.input(0));
  const Term front =
      (starts + sizes.Where(starts < 0)).Call("max", {starts.Number(0)}).Call("min", {sizes});
  const Term pads = front.Call("concat", {sizes - front - sizes_of(dy)}, {{"axis", 0}});
  // The reshape only tells the planner what the sizes come to.
  g.Accumulate(0, g.ReshapedLike(dy.Call("pad", {pads, "", axes}), g.input(0)));
}

void PadGradient(GradContext& g) {
  const Term x = g.input(0);
  const Term dy = g.output_grad();
  const auto pad = [&](const Term& data, const Term& pads, const std::string& value) {
    return data.Call("pad", {pads, value, g.input(3)}, g.op().attributes);
  };
  if (g.text("mode") != "constant") {
    return ScatterToOrigins(g,
                            [&](const Term& positions) { return pad(positions, g.input(1), ""); });
  }
  g.Accumulate(0, g.ReshapedLike(pad(dy, -g.input(1), ""), x));
  if (!g.wants(2)) return;
  const Term is_padding = pad(g.ZerosLike(x), g.input(1), x.Number(1));
  g.Accumulate(2, g.ReshapedLike(dy.Where(is_padding > 0).Call("reduce_sum"), g.input(2)));
}

// Whole rows, as in an embedding, need no positions.
void GatherGradient(GradContext& g) {
  const bool by_coordinates = g.op().type == "gather_nd";
  if (g.integer(by_coordinates ? "batch_dims" : "axis") != 0) return MovedElementsGradient(g);
  const Term indices = by_coordinates ? g.input(1) : g.input(1).Call("unsqueeze", {g.Ints({-1})});
  g.Accumulate(0, g.ZerosLike(g.input(0)).Call("scatter_nd", {indices, g.output_grad()}, Adding()));
}

void ScatterNdGradient(GradContext& g) {
  const std::string& reduction = g.text("reduction");
  if (reduction == "none") return ReplacementGradient(g);
  if (reduction == "mul") return MultiplicationGradient(g);
  if (reduction != "add") return ExtremeGradient(g);
  g.Accumulate(0, g.output_grad());
  g.Accumulate(2, g.output_grad().Call("gather_nd", {g.input(1)}));
}

}  // namespace weir
