#pragma once

#include <optional>
#include <vector>

#include "framework/ir/infer.h"
#include "framework/problem.h"
#include "operators/common/axis_taps.h"

namespace weir {

// For `resize` and `resize_grad`: the axes that change, those that shrink most first.
std::vector<AxisTaps> ResizeTapsOf(const Problem& problem);

// What the definition shares with the arithmetic of the taps.

// What a `resize` does to one axis.
struct AxisResize {
  size_t axis = 0;
  int64_t input = 0;
  int64_t output = 0;
  // The scale is their quotient. Where sizes give it, they keep it exact.
  double numerator = 1;
  double denominator = 1;
  double roi_start = 0;
  double roi_end = 1;
};

AxisTaps TapsOf(const AxisResize& resize, const OpView& attributes);
AxisTaps Transposed(const AxisTaps& taps);
// Scales are f32, and 10 * 0.7f is meant to be 7. Large values keep their precision.
double RoundedAsF32(double value);

}  // namespace weir
