#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "framework/ir/unique_names.h"
#include "weir/model.h"

namespace weir::adapt {

// Runs one op. An input that is left out is an absent tensor.
using Evaluator = std::function<std::vector<Tensor>(const Op&, std::span<const Tensor>)>;

// A model whose ops can be changed in place. Copies share the scope.
struct EditableModel {
  // Has a scope of its own, which shares the model's tensors.
  EditableModel(const Model& model, Evaluator evaluator);

  // Leaves out the blocks that no op owns.
  Program ToProgram() const;

  // Null if there is none. The pointer is valid until the next persistable is added.
  Persistable* FindPersistable(const std::string& name);
  const Persistable* FindPersistable(const std::string& name) const;
  // Adds a persistable, or replaces the one of that name.
  void SetPersistable(const std::string& name, const Tensor& value, bool is_parameter);

  // Removes the ops that write these variables, from every block.
  void RemoveWriters(const std::unordered_set<std::string>& variables);
  // Removes the ops of block 0 that its outputs do not need.
  void Prune();

  // Visits the ops in execution order, those of a block before its owner.
  void ForEachOp(const std::function<void(const Op&)>& visit, int block = 0) const;

  // An exporter does not say what is a parameter, whereas the author of a Program does.
  bool is_exported() const { return metadata.contains("opset"); }

  std::vector<Block> blocks;
  std::vector<Persistable> persistables;
  std::map<std::string, std::string> metadata;
  Scope scope;
  // Of ops and of variables.
  UniqueNames names;
  Evaluator evaluate;

 private:
  std::unordered_map<std::string, size_t> positions_;
};

// One input of an op.
struct Use {
  Op* op = nullptr;
  size_t slot = 0;

  std::string& variable() const { return op->inputs[slot]; }
};

// Who writes and who reads each variable. Valid until an op is added or removed.
class Wiring {
 public:
  explicit Wiring(EditableModel& model);

  // Null for an input or a persistable.
  Op* Writer(const std::string& variable) const;
  std::span<const Use> Uses(const std::string& variable) const;
  // The outputs of `if` ops that a branch gives this value.
  std::span<const std::string> BranchResults(const std::string& variable) const;
  bool IsBlockOutput(const std::string& variable) const { return outputs_.contains(variable); }
  bool IsReadOnce(const std::string& variable) const {
    return Uses(variable).size() == 1 && !IsBlockOutput(variable);
  }

 private:
  void Add(EditableModel& model, int block);

  std::unordered_map<std::string, Op*> writers_;
  std::unordered_map<std::string, std::vector<Use>> uses_;
  std::unordered_map<std::string, std::vector<std::string>> branch_results_;
  std::unordered_set<std::string> outputs_;
};

bool IsOneOf(const Op& op, std::initializer_list<std::string_view> types);
// Whether the op was made for a node of this type in the model's file.
bool CameFrom(const Op& op, std::string_view node_type);
bool IsView(const Op& op);
bool IsElementwise(const Op& op);
bool IsProduct(const Op& op);

}  // namespace weir::adapt
