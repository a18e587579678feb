#include "operators/import/formula.h"

#include "framework/ir/op_def.h"
#include "framework/tensor_values.h"

namespace weir {
inline namespace formula {
namespace {

Term AsIndices(const Term& term) { return {term.emitter(), term, DType::kI64}; }

}  // namespace

Term Cast(const Term& x, DType dtype) {
  if (x.dtype() == dtype) return x;
  return {x.emitter(), x.Call(kCastOp, {}, {{"to", std::string(ToString(dtype))}}), dtype};
}

Term Select(const std::string& condition, const Term& a, const Term& b) {
  return a.Named(a.emitter().Call("where", {condition, a, b}));
}

Term SumOver(const Term& x, const Integers& axes) {
  return x.Call("reduce_sum", {x.emitter().Ints(axes)}, {{"keepdims", false}});
}

Term List(Emitter& emitter, const Integers& values) {
  return {emitter, emitter.Ints(values), DType::kI64};
}

Term ShapeOf(const Term& x, int64_t start, int64_t end) {
  return AsIndices(x.Call("shape", {}, {{"start", start}, {"end", end}}));
}

Term Extent(const Term& x, int64_t axis) { return Gather(ShapeOf(x), List(x.emitter(), {axis})); }

Term Count(const Term& x) { return Unsqueeze(AsIndices(x.Call("size")), {0}); }

Term Iota(const Term& size) { return size.Number(0).Call("range", {size, size.Number(1)}); }

Term Filled(const Term& shape, DType dtype, double value) {
  const Attributes attributes = {{"value", TensorOf<double>(dtype, {}, {value})}};
  return {shape.emitter(), shape.Call("constant_of_shape", {}, attributes), dtype};
}

Term Join(const std::vector<Term>& parts, int64_t axis) {
  if (parts.size() == 1) return parts[0];
  return parts[0].Call("concat", std::vector<std::string>(parts.begin() + 1, parts.end()),
                       {{"axis", axis}});
}

std::vector<Term> Split(const Term& x, size_t parts, int64_t axis) {
  std::vector<Term> terms;
  for (const std::string& name : x.emitter().CallForMany(parts, "split", {x}, {{"axis", axis}})) {
    terms.push_back(x.Named(name));
  }
  return terms;
}

Term Reshape(const Term& x, const std::vector<Term>& sizes) {
  return x.Call("reshape", {Join(sizes)}, {{"allowzero", true}});
}

Term Flat(const Term& x) { return x.Call("reshape", {x.emitter().Ints({-1})}); }

Term AsScalar(const Term& x) { return x.Call("reshape", {x.emitter().Ints({})}); }

Term Unsqueeze(const Term& x, const Integers& axes) {
  return x.Call("unsqueeze", {x.emitter().Ints(axes)});
}

Term Transpose(const Term& x, const Integers& perm) {
  return x.Call("transpose", {}, {{"perm", perm}});
}

Term Slice(const Term& x, int64_t axis, const Term& start, const Term& end) {
  return x.Call("slice", {start, end, x.emitter().Ints({axis})});
}

Term At(const Term& x, int64_t axis, int64_t index) {
  Emitter& e = x.emitter();
  return Slice(x, axis, List(e, {index}), List(e, {index + 1})).Call("squeeze", {e.Ints({axis})});
}

Term Along(const Term& vector, const Term& like, int64_t axis) {
  const Term rank = Count(ShapeOf(like));
  const Term chosen = List(like.emitter(), {axis});
  const std::string is_chosen = Equal(Iota(rank), axis < 0 ? chosen + rank : chosen);
  return Reshape(vector, {Select(is_chosen, Count(vector), rank.Number(1))});
}

Term Gather(const Term& x, const Term& indices, int64_t axis) {
  return x.Call("gather", {indices}, {{"axis", axis}});
}

Term Scatter(const Term& table, const Term& indices, const Term& updates,
             const std::string& reduction) {
  return table.Call("scatter_nd", {Unsqueeze(indices, {-1}), updates}, {{"reduction", reduction}});
}

Term Positions(const Term& x) { return Reshape(Iota(Count(x)), {ShapeOf(x)}); }

Term TruePositions(Emitter& emitter, const std::string& mask) {
  const Term flat = Flat({emitter, mask, DType::kBool});
  const Term ones = Cast(flat, DType::kI64);
  // The false elements all go to a spare place in front.
  const Term places = ones.Call("cumsum", {ones.Number(0)}).Where(flat);
  const Term packed = Scatter(Filled(Count(flat) + 1, DType::kI64, 0), places, Iota(Count(flat)));
  return Slice(packed, 0, List(emitter, {1}), ones.Call("reduce_sum") + 1);
}

Term SortingOrder(const Term& vector, bool descending) {
  return AsIndices(vector.Call("top_k_indices", {Count(vector)}, {{"largest", descending}}));
}

Term Inverted(const Term& order) { return Scatter(order, order, Iota(Count(order))); }

}  // namespace formula
}  // namespace weir
