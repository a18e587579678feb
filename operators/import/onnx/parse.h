#pragma once

#include "framework/formats/bytes.h"
#include "operators/import/onnx/graph.h"

namespace weir::onnx_import {

// Throws for what is malformed. What is only unsupported is marked, to be reported all at once.
ParsedModel ParseModel(const ByteSource& source);

Tensor ParseTensor(const ByteSource& source);

}  // namespace weir::onnx_import
