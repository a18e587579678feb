#pragma once

// A node's inputs as the terms of a formula.

#include <cstdint>
#include <string_view>

#include "operators/import/formula.h"
#include "operators/import/onnx/node_context.h"

namespace weir::onnx_import {

Term Input(NodeContext& node, size_t index);
Term InputAs(NodeContext& node, size_t index, DType dtype);
// Half-precision floats become f32, so that a formula rounds only once.
Term WideInput(NodeContext& node, size_t index);
// Refuses the node unless the rank is evident.
int64_t RankOf(NodeContext& node, size_t index);
// The dtype that an attribute gives as a TensorProto.DataType, unless that is 0 or missing.
DType DTypeIn(NodeContext& node, std::string_view attribute, DType fallback);
// Refuses the node unless the attribute is a count that fits 32 bits.
int64_t Positive(NodeContext& node, std::string_view attribute);

}  // namespace weir::onnx_import
