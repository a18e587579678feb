#include "operators/import/final_names.h"

#include "framework/ir/op_def.h"

namespace weir {

FinalNames::FinalNames(const std::vector<Op>& ops) {
  for (const Op& op : ops) {
    for (const std::string& output : op.outputs) names_[output] = output;
  }
}

void FinalNames::Assign(const std::string& result, const std::string& wanted, Emitter& emitter) {
  // An input, or a result that is another output already, has to keep its name.
  const auto own = names_.find(result);
  const bool can_rename = own != names_.end() && own->second == result;
  names_[can_rename ? result : emitter.Call(kIdentityOp, {result})] = wanted;
}

void FinalNames::Rename(Op& op) const {
  for (std::vector<std::string>* names : {&op.inputs, &op.outputs}) {
    for (std::string& name : *names) {
      if (const auto found = names_.find(name); found != names_.end()) name = found->second;
    }
  }
}

}  // namespace weir
