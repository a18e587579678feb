#pragma once

#include <string>
#include <string_view>

#include "weir/dtype.h"
#include "weir/shape.h"

namespace weir {

// It is followed by two bytes of version, and they by the length of the header.
inline constexpr std::string_view kNpyMagic = "\x93NUMPY";

// The Python dictionary at the start of a .npy file.
struct NpyHeader {
  DType dtype = DType::kUnknown;
  bool big_endian = false;
  bool fortran_order = false;
  Shape shape;
};

// Errors leave the file for the caller to name.
NpyHeader ParseNpyHeader(std::string_view text);

// All that precedes little-endian elements in row-major order.
std::string NpyPreamble(DType dtype, const Shape& shape);

}  // namespace weir
