#pragma once

#include "weir/tensor.h"

namespace weir {

// Converts among floats, or among integers and bool. Throws if a value does not fit, saying "it" of
// the tensor, for the caller to name.
Tensor ConvertChecked(const Tensor& tensor, DType dtype);

}  // namespace weir
