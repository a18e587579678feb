#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <utility>

#include "framework/formats/bytes.h"
#include "operators/import/onnx/outline.h"
#include "weir/tensor.h"

namespace weir::onnx_import {

// Makes tensors of bytes that lie in the model or in data files beside it. Large ones in a file are
// read only when they are needed.
class Payloads {
 public:
  explicit Payloads(ByteSource model) : model_(std::move(model)) {}

  Tensor Embedded(DType dtype, const Shape& shape, ByteRange range) const;
  // `entries` is the tensor's external_data: its location, and perhaps its offset and length.
  Tensor External(DType dtype, const Shape& shape,
                  const std::map<std::string, std::string>& entries);

  // The files that External has read from.
  std::set<std::filesystem::path> DataFiles() const;

 private:
  ByteSource DataFile(const std::string& location);

  ByteSource model_;
  // Some exporters write a file for each tensor, so only those that hold deferred tensors stay
  // open.
  std::map<std::string, std::weak_ptr<const InputFile>> data_files_;
};

}  // namespace weir::onnx_import
