#pragma once

#include <memory>

#include "platform/runtime/buffer.h"
#include "platform/runtime/kernel.h"
#include "weir/tensor.h"

namespace weir {

// The constant as the kernel wants that input packed. All bindings in the process that ask for the
// same packing of the same contents share one copy, which lives as long as any of them does.
std::shared_ptr<const Buffer> PackedWeights(const Tensor& constant, const Kernel& kernel,
                                            size_t input, const Packing& packing);

}  // namespace weir
