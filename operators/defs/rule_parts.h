#pragma once

// What the rules of unrelated ops share.

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "framework/ir/infer.h"
#include "framework/ir/term.h"
#include "framework/problem.h"

namespace weir {

// The FLOPs of an op that spends this many on each element of its output.
inline std::function<int64_t(const Problem&)> PerElement(int64_t flops) {
  return [flops](const Problem& p) { return flops * p.output().size(); };
}

// Checks that dy, the first input of a backward op, has the sizes `y`.
inline void RequireGradientOf(
    const InferContext& c, const Dims& y,
    std::string_view what = "the sizes of dy and of the forward op's output") {
  c.RequireRank(0, y.size(), y.size());
  for (size_t axis = 0; axis < y.size(); ++axis) RequireEqual(c.dims(0)[axis], y[axis], what);
}

// An input of the op that is being decomposed, which must have the problem's dtype.
inline Term InputOf(const Problem& p, Emitter& e, size_t index) {
  return {e, p.op().inputs[index], p.dtype()};
}

// Unlike Term::Call, it gives a term of the new dtype.
inline Term CastTo(const Term& term, DType dtype) {
  return {term.emitter(), term.Call(kCastOp, {}, {{"to", std::string(ToString(dtype))}}), dtype};
}

inline Term MatrixProduct(const Term& a, const Term& b, bool transpose_a, bool transpose_b) {
  return a.Call("matmul", {b}, {{"transpose_a", transpose_a}, {"transpose_b", transpose_b}});
}

}  // namespace weir
