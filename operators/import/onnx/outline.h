#pragma once

#include <cstddef>
#include <string>

#include "framework/formats/bytes.h"

namespace weir::onnx_import {

// Protobuf's parser copies every payload into memory. So it is given an outline: the same message,
// in which each tensor's raw_data holds only the position of its bytes in the source.
std::string OutlineOfModel(const ByteSource& source);
std::string OutlineOfTensor(const ByteSource& source);

struct ByteRange {
  size_t offset = 0;
  size_t size = 0;
};

// Decodes the raw_data of a tensor in an outline.
ByteRange PayloadRange(const std::string& raw_data);

// Throws the error for bytes that are not a whole ONNX message.
[[noreturn]] void FailAsDamaged(const std::string& symptom);

}  // namespace weir::onnx_import
