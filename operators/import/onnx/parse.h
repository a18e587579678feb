#pragma once

#include "operators/import/onnx/graph.h"
#include "operators/import/onnx/source.h"

namespace weir::onnx_import {

// Throws for what is malformed. What is only unsupported is marked, to be reported all at once.
ParsedModel ParseModel(const Source& source);

Tensor ParseTensor(const Source& source);

}  // namespace weir::onnx_import
