#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "weir/model.h"

namespace weir {

// Reads and verifies an ONNX model. Large tensors stay in their files until they are needed.
Model ImportOnnx(const std::filesystem::path& path);
// The same from memory, which is copied. The model may not have external data.
Model ImportOnnx(std::string_view bytes);

// Gives what is known of a variable of a trained model.
using TypeOf = std::function<TensorType(const std::string& variable)>;

struct OnnxWriting {
  // Stops short of writing.
  bool only_check = false;
  // Beyond this, tensors go to a data file. Protobuf's limit is 2 GiB, and the nodes need room too.
  size_t max_embedded_bytes = size_t{1900} << 20;
};

// Writes `source` to `path`, with the stored tensors of a model that was imported from it.
void WriteOnnx(const Model& trained, const TypeOf& type_of, const std::filesystem::path& source,
               const std::filesystem::path& path, const OnnxWriting& how);

// The ONNX op types that can be imported, sorted.
std::vector<std::string> OnnxOpTypes();
// Whether Weir imports one of those with no plugin.
bool HasOwnOnnxRule(std::string_view type);

// Reads a file that holds one TensorProto, as ONNX's test data does.
Tensor ReadOnnxTensor(const std::filesystem::path& path);

}  // namespace weir
