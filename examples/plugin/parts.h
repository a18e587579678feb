#pragma once

#include <weir/plugin.h>

namespace example {

weir::OpDef SnakeOp();
weir::KernelChoice ChooseSnake(const weir::Problem& problem);

weir::KernelLibrary SparseLibrary();

}  // namespace example
