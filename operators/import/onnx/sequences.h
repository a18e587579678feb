#pragma once

// Writes the ops that work on a Bundle. Lengths and positions are i64 vectors of one element.

#include <optional>
#include <vector>

#include "operators/import/onnx/bundle.h"
#include "operators/import/onnx/formula.h"

namespace weir::onnx_import {

// The width of a packed sequence's table.
inline constexpr int64_t kTableColumns = 1 + Shape::kMaxRank;

Bundle ListOf(Names items, DType dtype);
// `sizes` is a vector that adds up to the size of the axis.
Bundle CutOf(const Term& whole, int64_t axis, const Term& sizes, bool keeps_axis);
Bundle PackedOf(const Term& elements, const Term& table);
// Refuses the node unless the value is a sequence.
Bundle AsSequence(NodeContext& node, const Bundle& value);
Bundle Packed(NodeContext& node, const Bundle& sequence);

Term Length(NodeContext& node, const Bundle& sequence);
// Positions may count from the end. One that is out of range fails the run.
Term ItemAt(NodeContext& node, const Bundle& sequence, const Term& position);
Bundle Appended(NodeContext& node, const Bundle& sequence, const Term& item);
Bundle Inserted(NodeContext& node, const Bundle& sequence, const Term& position, const Term& item);
Bundle Erased(NodeContext& node, const Bundle& sequence, const Term& position);
Term Concatenated(NodeContext& node, const Bundle& sequence, int64_t axis, bool new_axis);

// What an optional holds. If it is empty, the run fails.
Bundle Unwrapped(NodeContext& node, const Bundle& value);

// Branches and iterations must agree on the number of tensors that they give, so what leaves or
// enters a block is packed if it is a sequence, and optional only on all paths or on none.
Bundle Portable(NodeContext& node, const Bundle& value, bool as_sequence, bool as_optional);
// All the variables that a bundle names, to be read or replaced.
std::vector<std::string*> VariablesOf(Bundle& value);

}  // namespace weir::onnx_import
