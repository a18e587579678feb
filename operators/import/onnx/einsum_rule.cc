#include "operators/import/einsum.h"
#include "operators/import/onnx/rules.h"

namespace weir::onnx_import {

void AddEinsumRule(Rules& rules) {
  rules["Einsum"] = [](NodeContext& node) {
    std::vector<EinsumOperand> operands;
    for (size_t i = 0; i < node.input_count(); ++i) {
      operands.push_back({Term(node, node.input(i), node.dtype(0)), node.rank(i)});
    }
    return Einsum(node.text("equation"), operands);
  };
}

}  // namespace weir::onnx_import
