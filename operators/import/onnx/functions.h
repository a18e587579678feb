#pragma once

namespace onnx {
class ModelProto;
}  // namespace onnx

namespace weir::onnx_import {

// Replaces each call of one of the model's own functions by the function's nodes, whose names and
// values get the call's name in front. Returns whether there was a call.
bool InlineFunctions(onnx::ModelProto& model);

}  // namespace weir::onnx_import
