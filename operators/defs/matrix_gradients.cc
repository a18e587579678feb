// The transpose flags make the gradients of a product products too, so they need no kernels.

#include <algorithm>

#include "operators/defs/epilogue.h"
#include "operators/defs/gradients.h"
#include "operators/defs/rule_parts.h"

namespace weir {
namespace {

// Adds a stack of matrices with the output's leading axes to the input's gradient.
void AccumulateStack(GradContext& g, size_t input, const Term& gradient) {
  const std::optional<Dims>& own = g.input_facts(input).type.dims;
  const std::optional<Dims>& all = g.output_facts().type.dims;
  const bool same_stack = own && all && own->size() == all->size() && own->size() >= 2 &&
                          std::equal(own->begin(), own->end() - 2, all->begin());
  same_stack ? g.Accumulate(input, gradient) : g.AccumulateSummed(input, gradient);
}

// A vector as a row or a column, and anything else as it is, where only the run knows which.
Term AsMatrix(GradContext& g, const Term& x, bool as_row) {
  Emitter& e = g.emitter();
  const std::string sizes = g.ShapeOf(x);
  const Term rank(e, g.ShapeOf(sizes), DType::kI64);
  const std::string ones = e.Call("constant_of_shape", {(2 - rank).Call("relu")},
                                  {{"value", Tensor::Scalar(int64_t{1})}});
  const std::string target =
      e.Call("concat", {as_row ? ones : sizes, as_row ? sizes : ones}, {{"axis", 0}});
  return x.Call("reshape", {target}, {{"allowzero", true}});
}

// The gradients of the two factors, with the leading axes of the product.
Term LeftGradient(const Term& b, const Term& dy, bool transpose_a, bool transpose_b) {
  return transpose_a ? MatrixProduct(b, dy, transpose_b, true)
                     : MatrixProduct(dy, b, false, !transpose_b);
}

Term RightGradient(const Term& a, const Term& dy, bool transpose_a, bool transpose_b) {
  return transpose_b ? MatrixProduct(dy, a, true, transpose_a)
                     : MatrixProduct(a, dy, !transpose_a, false);
}

void ProductGradientOfAnyRank(GradContext& g, Term dy, bool transpose_a, bool transpose_b) {
  const Term a = AsMatrix(g, g.input(0), !transpose_a);
  const Term b = AsMatrix(g, g.input(1), transpose_b);
  dy = g.ReshapedLike(dy, MatrixProduct(a, b, transpose_a, transpose_b));
  const auto give = [&](size_t input, const Term& matrix, const Term& gradient) {
    g.Accumulate(input,
                 g.ReshapedLike(gradient.Call("sum_to", {g.ShapeOf(matrix)}), g.input(input)));
  };
  give(0, a, LeftGradient(b, dy, transpose_a, transpose_b));
  give(1, b, RightGradient(a, dy, transpose_a, transpose_b));
}

// For `dy` in the shape of the product of the first two inputs.
void ProductGradient(GradContext& g, Term dy, bool transpose_a, bool transpose_b) {
  if (!g.input_facts(0).type.dims || !g.input_facts(1).type.dims) {
    return ProductGradientOfAnyRank(g, dy, transpose_a, transpose_b);
  }
  Term a = g.input(0);
  Term b = g.input(1);
  const bool a_is_vector = g.rank(0) == 1;
  const bool b_is_vector = g.rank(1) == 1;
  const auto add_axis = [&](Term& term, int64_t axis) {
    term = term.Call("unsqueeze", {g.Ints({axis})});
  };
  if (b_is_vector) {
    add_axis(b, -1);
    add_axis(dy, -1);
    transpose_b = false;
  }
  if (a_is_vector) {
    add_axis(a, 0);
    add_axis(dy, -2);
    transpose_a = false;
  }

  const Term da = LeftGradient(b, dy, transpose_a, transpose_b);
  if (g.rank(1) <= 2 && !a_is_vector) {
    g.Accumulate(0, da);
  } else {
    AccumulateStack(g, 0, da);
  }

  // One matrix serves all rows, so its gradient is one product over them all.
  const bool over_rows = g.rank(1) <= 2 && (!transpose_a || g.rank(0) <= 2);
  if (over_rows && g.rank(0) > 2) {
    a = a.Call("flatten", {}, {{"axis", -1}});
    dy = dy.Call("flatten", {}, {{"axis", -1}});
  }
  Term db = RightGradient(a, dy, transpose_a, transpose_b);
  if (b_is_vector) db = db.Call("squeeze", {g.Ints({-1})});
  if (over_rows) {
    g.Accumulate(1, db);
  } else if (a_is_vector || b_is_vector) {
    g.AccumulateSummed(1, db);
  } else {
    AccumulateStack(g, 1, db);
  }
}

bool BiasIsARow(const GradContext& g) {
  const std::optional<Dims>& bias = g.input_facts(Epilogue::kBiasInput).type.dims;
  const std::optional<Dims>& weights = g.input_facts(1).type.dims;
  return bias && weights && weights->size() == 2 &&
         *bias == Dims{(*weights)[g.flag("transpose_b") ? 0 : 1]};
}

}  // namespace

void MatmulGradient(GradContext& g) {
  ProductGradient(g, g.output_grad(), g.flag("transpose_a"), g.flag("transpose_b"));
}

void LinearGradient(GradContext& g) {
  const bool transpose_b = g.flag("transpose_b");
  Term dy = EpilogueGradient(g);
  if (g.has_input(Epilogue::kBiasInput)) {
    g.AccumulateSummed(Epilogue::kBiasInput, dy);
    if (!BiasIsARow(g)) {
      dy =
          dy.Call("sum_to", {g.ShapeOf(MatrixProduct(g.input(0), g.input(1), false, transpose_b))});
    }
  }
  ProductGradient(g, dy, false, transpose_b);
}

}  // namespace weir
