#pragma once

// What the rules for attention and rotary embeddings share.

#include <limits>
#include <optional>

#include "operators/import/onnx/formula.h"

namespace weir::onnx_import {

// The score of a key that a query may not see.
inline constexpr double kMasked = -std::numeric_limits<double>::infinity();

// [batch, time, heads * size] to [batch, time, heads, size].
inline Term SplitHeads(const Term& x, int64_t heads) {
  const Term count = List(x.emitter(), {heads});
  return Reshape(x, {ShapeOf(x, 0, 2), count, ShapeOf(x, 2) / count});
}

inline Term JoinHeads(const Term& x) {
  return Reshape(x, {ShapeOf(x, 0, 2), ShapeOf(x, 2, 3) * ShapeOf(x, 3)});
}

inline Term SwapTimeAndHeads(const Term& x) { return Transpose(x, {0, 2, 1, 3}); }

// Repeats each head, so that there are `heads`.
inline Term RepeatHeads(const Term& x, int64_t axis, const Term& heads) {
  return Gather(x, Iota(heads) / (heads / Extent(x, axis)), axis);
}

// Turns pairs at the start of the last of four axes, one pair for each cosine. A pair is two
// neighbours if `interleaved`, and else has one element in each half.
Term Rotated(const Term& x, const Term& cosines, const Term& sines, bool interleaved);

}  // namespace weir::onnx_import
