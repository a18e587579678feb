#pragma once

#include "weir/tensor.h"
#include "weir/tensor_type.h"

namespace weir {

// Whether the tensor has the declared dtype, rank and fixed sizes, where they are declared.
bool Fits(const Tensor& tensor, const TensorType& declared);

// What holds for a value that may have either type, such as the result of a branch.
TensorType CommonType(const TensorType& a, const TensorType& b);

}  // namespace weir
