#pragma once

#include "operators/cpu/kernels/simd.h"
#include "weir/dtype.h"

namespace weir::cpu {

// The scalar loop for a function whose last operand has this dtype; null if there is none.
RowFunction FindScalarRow(Function function, DType dtype);
RowFunction FindCastRow(DType from, DType to);

// The vector loop for f32 where there is one, else the scalar loop.
inline RowFunction FindFloatRow(Function function) {
  const RowFunction vectorized = Simd().find_row(function);
  return vectorized != nullptr ? vectorized : FindScalarRow(function, DType::kF32);
}

// Applies an activation, if there is one, in place.
inline void Activate(const std::optional<FunctionCall>& activation, float* values, int64_t count) {
  const void* input = values;
  if (activation) FindFloatRow(activation->function)(&input, values, count, *activation);
}

}  // namespace weir::cpu
