#include "framework/ir/program_names.h"

#include <algorithm>

#include "framework/ir/op_def.h"

namespace weir {

std::vector<std::string> NamesOf(const std::vector<Variable>& variables) {
  std::vector<std::string> names(variables.size());
  std::ranges::transform(variables, names.begin(), &Variable::name);
  return names;
}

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
  std::vector<std::string> names = NamesOf(program.inputs());
  for (const Persistable& persistable : program.persistables()) names.push_back(persistable.name);
  for (const Op& op : program.global_block().ops) {
    if (op.type != kMarkerOp) names.insert(names.end(), op.outputs.begin(), op.outputs.end());
  }
  return names;
}

}  // namespace weir
