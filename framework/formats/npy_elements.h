#pragma once

#include "framework/formats/npy_header.h"

namespace weir {

// Turns a .npy file's elements, in place, into row-major ones in this machine's byte order.
void DecodeNpyElements(const NpyHeader& header, void* elements);

}  // namespace weir
