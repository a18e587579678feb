#include "operators/import/onnx/heads.h"

namespace weir::onnx_import {

Term Rotated(const Term& x, const Term& cosines, const Term& sines, bool interleaved) {
  Emitter& e = x.emitter();
  const Term half = ShapeOf(cosines, -1);
  const Term width = half * 2;
  const Term turned = Slice(x, 3, List(e, {0}), width);
  // The two halves of each pair get an axis of their own.
  const int64_t axis = interleaved ? 4 : 3;
  const Term two = List(e, {2});
  const Term pairs =
      Reshape(turned, {ShapeOf(x, 0, 3), interleaved ? half : two, interleaved ? two : half});
  const Term a = At(pairs, axis, 0);
  const Term b = At(pairs, axis, 1);
  const Term rotated =
      Join({Unsqueeze(cosines * a - sines * b, {axis}), Unsqueeze(sines * a + cosines * b, {axis})},
           axis);
  return Join({Reshape(rotated, {ShapeOf(turned)}), Slice(x, 3, width, List(e, {INT64_MAX}))}, 3);
}

}  // namespace weir::onnx_import
