// The gradients of softmax and of reductions.

#include "operators/defs/gradients.h"
#include "operators/defs/rule_parts.h"

namespace weir {
namespace {

Term SumAlongAxis(GradContext& g, const Term& term) {
  return term.Call("reduce_sum", {g.Ints({g.integer("axis")})});
}

Term AsFloats(const std::string& bools, const Term& like) { return like.Number(1).Where(bools); }

}  // namespace

void SoftmaxGradient(GradContext& g) {
  const Term dy = g.output_grad();
  g.Accumulate(0, g.output() * (dy - SumAlongAxis(g, dy * g.output())));
}

void LogSoftmaxGradient(GradContext& g) {
  const Term dy = g.output_grad();
  g.Accumulate(0, dy - g.output().Call("exp") * SumAlongAxis(g, dy));
}

void ReduceGradient(GradContext& g) {
  const Term x = g.input(0);
  const auto with_axes = [&](const Term& term) {
    return g.flag("keepdims") || !g.has_input(1) ? term : term.Call("unsqueeze", {g.input(1)});
  };
  const auto reduce = [&](const char* type, const Term& term) {
    return term.Call(type, {g.input(1)},
                     {{"noop_with_empty_axes", g.flag("noop_with_empty_axes")}});
  };
  const auto size_of = [&](const Term& term) { return CastTo(term.Call("size"), DType::kF64); };
  const Term dy = with_axes(g.output_grad());
  const std::string& type = g.op().type;
  if (type == "reduce_sum") {
    g.Accumulate(0, dy.Call("expand", {g.ShapeOf(x)}));
  } else if (type == "reduce_mean") {
    // In f64, since a count may be beyond the range of f16.
    const Term share = CastTo(size_of(g.output_grad()) / size_of(x), x.dtype());
    g.Accumulate(0, (dy * share).Call("expand", {g.ShapeOf(x)}));
  } else if (type == "reduce_prod") {
    // The product of the other elements, which dividing would not give for a zero.
    const Term is_zero = AsFloats(x.Call("equal", {x.Number(0)}), x);
    const Term nonzero = x + is_zero;
    const Term others = reduce("reduce_prod", nonzero) / nonzero;
    g.Accumulate(0, (dy * others).Where(reduce("reduce_sum", is_zero) - is_zero < 0.5));
  } else {
    // Equal extremes share the gradient.
    const Term is_extreme = AsFloats(x.Call("equal", {with_axes(g.output())}), x);
    g.Accumulate(0, is_extreme * (dy / reduce("reduce_sum", is_extreme)));
  }
}

}  // namespace weir
