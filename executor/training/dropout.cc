#include "executor/training/dropout.h"

#include <set>
#include <utility>

#include "operators/builtins.h"

namespace weir {

bool EnableDropout(Program& program, const std::string& key_variable) {
  std::set<uint64_t> seeds;
  for (int block = 0; std::cmp_less(block, program.blocks().size()); ++block) {
    for (size_t index = 0; index < program.block(block).ops.size(); ++index) {
      const Op& found = program.block(block).ops[index];
      if (found.type != "dropout") continue;
      const OpView view = KnownOps().View(found);
      if (view.number("ratio") == 0 || !view.has_input(0)) continue;
      auto seed = static_cast<uint64_t>(view.integer("seed"));
      while (!seeds.insert(seed).second) ++seed;
      Op op = program.RemoveOp(block, index);
      op.inputs = {op.inputs[0], key_variable};
      op.attributes["seed"] = static_cast<int64_t>(seed);
      program.InsertOp(block, index, std::move(op));
    }
  }
  return !seeds.empty();
}

}  // namespace weir
