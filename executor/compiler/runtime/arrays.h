#pragma once

// The values that a compiled program reads from its command line and writes to files.
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "weir/dtype.h"
#include "weir/shape.h"

namespace weir::compiled {

struct Array {
  // All zeros.
  Array(DType element_type, const Shape& sizes);

  // Wide enough for every dtype.
  long double At(int64_t index) const;

  DType dtype;
  Shape shape;
  std::vector<std::byte> bytes;
};

// The array of a .npy file under an empty name, or those of an uncompressed .npz file.
std::map<std::string, Array> ReadArrays(const std::filesystem::path& path);
// NumPy has no bf16, so that is written as f32.
void WriteArray(const std::filesystem::path& path, const Array& array);

// Converts among floats, or among integers and bool. Throws if a value does not fit.
Array Converted(const Array& array, DType dtype);
// A scalar, or nothing if the text is not a number, `true` or `false`. Throws if it does not fit.
std::optional<Array> ParseScalar(const std::string& text, DType dtype);

}  // namespace weir::compiled
