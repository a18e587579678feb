#include "executor/checks/plain_path.h"

#include <map>

#include "executor/plan/constant_folding.h"
#include "operators/builtins.h"
#include "platform/runtime/parallel.h"

namespace weir {
namespace {

constexpr size_t kMaxKeptBytes = 64 << 10;

Tensor Find(const std::unordered_map<std::string, Tensor>& values, const std::string& name) {
  const auto found = values.find(name);
  return found == values.end() ? Tensor() : found->second;
}

}  // namespace

PlainPath::PlainPath(const Model& model) : model_(&model) {
  size_t position = 0;
  IndexBlock(0, position);
}

void PlainPath::IndexBlock(int block, size_t& position) {
  for (const Op& op : model_->program.block(block).ops) {
    for (const int child : op.blocks) IndexBlock(child, position);
    for (const std::string& output : op.outputs) writers_[output] = {&op, block, position};
    ++position;
  }
}

const Op* PlainPath::WriterOf(const std::string& name) const {
  const auto found = writers_.find(name);
  return found == writers_.end() ? nullptr : found->second.op;
}

bool PlainPath::CanCompute(const std::string& name) const {
  const Op* op = WriterOf(name);
  return op != nullptr && op->blocks.empty() && !KnownOps().Get(op->type).has_effects();
}

Tensor PlainPath::Observed(const std::string& name) const { return Find(observed_, name); }

void PlainPath::Forget(int block) {
  for (const Op& op : model_->program.block(block).ops) {
    for (const std::string& output : op.outputs) observed_.erase(output);
    for (const int child : op.blocks) Forget(child);
  }
}

Tensor PlainPath::Known(const std::string& name) const {
  if (Tensor value = Observed(name); value.defined()) return value;
  return writers_.contains(name) ? Find(computed_, name) : model_->scope.Find(name);
}

std::vector<const Op*> PlainPath::OpsBehind(
    const Names& names, const std::function<bool(const std::string&)>& is_given) const {
  std::map<size_t, const Op*> ops;
  for (Names pending = names; !pending.empty();) {
    const std::string name = std::move(pending.back());
    pending.pop_back();
    if (!CanCompute(name)) continue;
    const Writer& writer = writers_.at(name);
    if (!ops.emplace(writer.position, writer.op).second) continue;
    for (const std::string& input : writer.op->inputs) {
      if (!is_given(input)) pending.push_back(input);
    }
  }
  std::vector<const Op*> in_order;
  for (const auto& [position, op] : ops) in_order.push_back(op);
  return in_order;
}

std::vector<Tensor> PlainPath::Compute(const Names& names) {
  const ThreadLimit one_thread(1);
  std::unordered_map<std::string, Tensor> fresh;
  const auto is_known = [&](const std::string& name) { return Known(name).defined(); };
  for (const Op* op : OpsBehind(names, is_known)) {
    std::vector<Tensor> inputs;
    for (const std::string& name : op->inputs) {
      inputs.push_back(fresh.contains(name) && !is_known(name) ? fresh.at(name) : Known(name));
      if (!name.empty() && !inputs.back().defined()) return {};
    }
    const std::vector<Tensor> outputs = Evaluate(*op, inputs, KnownOps(), KnownKernels());
    for (size_t i = 0; i < outputs.size(); ++i) {
      const std::string& name = op->outputs[i];
      fresh[name] = outputs[i];
      const bool keep = writers_.at(name).block == 0 && outputs[i].bytes() <= kMaxKeptBytes;
      if (keep) computed_[name] = outputs[i];
    }
  }
  std::vector<Tensor> results;
  for (const std::string& name : names) {
    if (!fresh.contains(name)) return {};
    results.push_back(fresh.at(name));
  }
  return results;
}

}  // namespace weir
