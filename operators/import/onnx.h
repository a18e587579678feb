#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "weir/model.h"

namespace weir {

// Reads and verifies an ONNX model. Large tensors stay in their files until they are needed.
Model ImportOnnx(const std::filesystem::path& path);
// The same from memory, which is copied. The model may not have external data.
Model ImportOnnx(std::string_view bytes);

// The ONNX op types that can be imported, sorted.
std::vector<std::string> OnnxOpTypes();

// Reads a file that holds one TensorProto, as ONNX's test data does.
Tensor ReadOnnxTensor(const std::filesystem::path& path);

}  // namespace weir
