#include "operators/adapt/editable_model.h"

#include <algorithm>
#include <utility>

#include "framework/ir/program_names.h"
#include "operators/builtins.h"

namespace weir::adapt {
namespace {

void CopyBlock(const std::vector<Block>& blocks, int from, Program& program, int to) {
  for (const Variable& input : blocks[from].inputs) program.AddInput(to, input);
  program.SetOutputs(to, blocks[from].outputs);
  for (Op op : blocks[from].ops) {
    for (int& child : op.blocks) {
      const int original = std::exchange(child, program.AddBlock(to));
      CopyBlock(blocks, original, program, child);
    }
    program.AppendOp(to, std::move(op));
  }
}

void NoteReads(const std::vector<Block>& blocks, const Op& op,
               std::unordered_set<std::string>& reads) {
  reads.insert(op.inputs.begin(), op.inputs.end());
  for (const int child : op.blocks) {
    for (const Op& inner : blocks[child].ops) NoteReads(blocks, inner, reads);
    for (const Variable& output : blocks[child].outputs) reads.insert(output.name);
  }
}

template <typename T>
std::span<const T> ListOf(const std::unordered_map<std::string, std::vector<T>>& lists,
                          const std::string& name) {
  const auto found = lists.find(name);
  return found == lists.end() ? std::span<const T>() : found->second;
}

}  // namespace

EditableModel::EditableModel(const Model& model, Evaluator evaluator)
    : blocks(model.program.blocks()),
      persistables(model.program.persistables()),
      metadata(model.program.metadata()),
      names(NamesIn(model.program)),
      evaluate(std::move(evaluator)) {
  for (size_t i = 0; i < persistables.size(); ++i) {
    const std::string& name = persistables[i].name;
    positions_[name] = i;
    scope.Set(name, model.scope.Get(name));
  }
}

Program EditableModel::ToProgram() const {
  Program program;
  for (const auto& [key, value] : metadata) program.SetMetadata(key, value);
  for (const Persistable& persistable : persistables) program.AddPersistable(persistable);
  CopyBlock(blocks, 0, program, 0);
  return program;
}

Persistable* EditableModel::FindPersistable(const std::string& name) {
  const auto found = positions_.find(name);
  return found == positions_.end() ? nullptr : &persistables[found->second];
}

const Persistable* EditableModel::FindPersistable(const std::string& name) const {
  const auto found = positions_.find(name);
  return found == positions_.end() ? nullptr : &persistables[found->second];
}

void EditableModel::SetPersistable(const std::string& name, const Tensor& value,
                                   bool is_parameter) {
  if (positions_.emplace(name, persistables.size()).second) persistables.emplace_back();
  *FindPersistable(name) = {name, TensorType::Of(value.dtype(), value.shape()), is_parameter};
  scope.Set(name, value);
}

void EditableModel::RemoveWriters(const std::unordered_set<std::string>& variables) {
  for (Block& block : blocks) {
    std::erase_if(block.ops, [&](const Op& op) {
      return op.outputs.size() == 1 && variables.contains(op.outputs[0]);
    });
  }
}

void EditableModel::Prune() {
  std::unordered_set<std::string> needed;
  for (const Variable& output : blocks[0].outputs) needed.insert(output.name);
  const auto is_needed = [&](const std::string& name) { return needed.contains(name); };
  std::vector<Op> kept;
  for (auto op = blocks[0].ops.rbegin(); op != blocks[0].ops.rend(); ++op) {
    const bool has_effects = KnownOps().Get(op->type).has_effects();
    if (!has_effects && std::ranges::none_of(op->outputs, is_needed)) continue;
    NoteReads(blocks, *op, needed);
    kept.push_back(std::move(*op));
  }
  std::ranges::reverse(kept);
  blocks[0].ops = std::move(kept);
}

void EditableModel::ForEachOp(const std::function<void(const Op&)>& visit, int block) const {
  for (const Op& op : blocks[block].ops) {
    for (const int child : op.blocks) ForEachOp(visit, child);
    visit(op);
  }
}

Wiring::Wiring(EditableModel& model) { Add(model, 0); }

void Wiring::Add(EditableModel& model, int block) {
  for (Op& op : model.blocks[block].ops) {
    for (size_t slot = 0; slot < op.inputs.size(); ++slot) {
      uses_[op.inputs[slot]].push_back({&op, slot});
    }
    for (const std::string& output : op.outputs) writers_[output] = &op;
    for (const int child : op.blocks) {
      Add(model, child);
      for (size_t i = 0; op.type == kIfOp && i < op.outputs.size(); ++i) {
        branch_results_[model.blocks[child].outputs[i].name].push_back(op.outputs[i]);
      }
    }
  }
  for (const Variable& output : model.blocks[block].outputs) outputs_.insert(output.name);
}

Op* Wiring::Writer(const std::string& variable) const {
  const auto found = writers_.find(variable);
  return found == writers_.end() ? nullptr : found->second;
}

std::span<const Use> Wiring::Uses(const std::string& variable) const {
  return ListOf(uses_, variable);
}

std::span<const std::string> Wiring::BranchResults(const std::string& variable) const {
  return ListOf(branch_results_, variable);
}

bool IsOneOf(const Op& op, std::initializer_list<std::string_view> types) {
  return std::ranges::count(types, op.type) > 0;
}

bool CameFrom(const Op& op, std::string_view node_type) {
  return std::ranges::count(op.sources, node_type, &SourceNode::type) > 0;
}

bool IsView(const Op& op) { return KnownOps().Get(op.type).traits.view; }

bool IsElementwise(const Op& op) {
  return KnownOps().Get(op.type).traits.elementwise || op.type == "sum";
}

bool IsProduct(const Op& op) { return IsOneOf(op, {"matmul", "linear", "conv"}); }

}  // namespace weir::adapt
