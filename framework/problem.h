#pragma once

#include <cstdint>
#include <vector>

#include "framework/ir/op_def.h"
#include "platform/runtime/layout.h"

namespace weir {

struct Operand {
  // kUnknown for an input that is left out.
  DType dtype = DType::kUnknown;
  Shape shape;
  // The layout that an input is in now. A kernel may ask for another.
  Layout layout;
  // Its value if that is the same in every run, as it always is for an input that decides a shape.
  Tensor constant;

  int64_t size() const { return SizeOfAxes(shape, 0); }
  size_t bytes() const { return static_cast<size_t>(size()) * SizeOf(dtype); }
};

// One op with concrete operands that its shape rule has accepted: what a kernel is chosen for.
struct Problem : OpView {
  using OpView::OpView;

  const Shape& shape(size_t input) const { return inputs[input].shape; }
  const Operand& output() const { return outputs[0]; }
  DType dtype() const { return inputs[0].dtype; }

  std::vector<Operand> inputs;
  std::vector<Operand> outputs;
  int threads = 1;
};

}  // namespace weir
