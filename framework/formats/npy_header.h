#pragma once

#include <string>
#include <string_view>

#include "weir/dtype.h"
#include "weir/shape.h"

namespace weir {

// The Python dictionary at the start of a .npy file.
struct NpyHeader {
  DType dtype = DType::kUnknown;
  bool big_endian = false;
  bool fortran_order = false;
  Shape shape;
};

// Errors leave the file for the caller to name.
NpyHeader ParseNpyHeader(std::string_view text);

// For little-endian elements in row-major order, without padding.
std::string FormatNpyHeader(DType dtype, const Shape& shape);

}  // namespace weir
