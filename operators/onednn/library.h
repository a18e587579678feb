#pragma once

#include "framework/kernel_registry.h"

namespace weir::onednn {

// oneDNN's f32 kernels. They decline what oneDNN would compute differently from Weir's definition,
// as far as shapes and attributes can tell. What remains depends on the values:
//
// - A NaN does not get through relu, clip, hard_sigmoid, exp or max_pool, and gets through max and
//   min from one side only.
// - A NaN or +inf in a row of softmax spoils its own element and not the whole row.
// - max_pool gives the lowest finite number for a window that holds only -inf.
KernelLibrary MakeLibrary();

}  // namespace weir::onednn
