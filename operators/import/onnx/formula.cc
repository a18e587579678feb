#include "operators/import/onnx/formula.h"

#include "framework/tensor_values.h"
#include "platform/fail.h"

namespace weir::onnx_import {

Term Input(NodeContext& node, size_t index) { return {node, node.input(index), node.dtype(index)}; }

Term InputAs(NodeContext& node, size_t index, DType dtype) {
  return Cast({node, node.input(index), node.facts(index).type.dtype}, dtype);
}

Term WideInput(NodeContext& node, size_t index) {
  return IsHalf(node.dtype(index)) ? InputAs(node, index, DType::kF32) : Input(node, index);
}

int64_t RankOf(NodeContext& node, size_t index) {
  const std::optional<int64_t> rank = node.rank(index);
  if (!rank) Fail("where the rank of its input {} is not evident", index);
  return *rank;
}

DType DTypeIn(NodeContext& node, std::string_view attribute, DType fallback) {
  const int64_t code = node.integer(attribute, 0);
  if (code == 0) return fallback;
  if (DTypeOfCode(code) == DType::kUnknown) Fail("with {} = {}", attribute, NameOfCode(code));
  return DTypeOfCode(code);
}

int64_t Positive(NodeContext& node, std::string_view attribute) {
  const int64_t value = node.integer(attribute);
  if (value < 1 || value > INT32_MAX) Fail("with {} = {}", attribute, value);
  return value;
}

}  // namespace weir::onnx_import
