#include "framework/ir/program_names.h"

#include "framework/ir/op_def.h"

namespace weir {

UniqueNames NamesIn(const Program& program) {
  UniqueNames names;
  for (const Persistable& persistable : program.persistables()) names.Reserve(persistable.name);
  for (const Block& block : program.blocks()) {
    for (const Variable& input : block.inputs) names.Reserve(input.name);
    for (const Op& op : block.ops) {
      names.Reserve(op.name);
      for (const std::string& output : op.outputs) names.Reserve(output);
    }
  }
  return names;
}

std::vector<std::string> VariablesOfBlockZero(const Program& program) {
  std::vector<std::string> names;
  for (const Variable& input : program.inputs()) names.push_back(input.name);
  for (const Persistable& persistable : program.persistables()) names.push_back(persistable.name);
  for (const Op& op : program.global_block().ops) {
    if (op.type != kMarkerOp) names.insert(names.end(), op.outputs.begin(), op.outputs.end());
  }
  return names;
}

}  // namespace weir
