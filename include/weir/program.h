#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <unordered_set>
#include <vector>

#include "weir/op.h"
#include "weir/tensor_type.h"

namespace weir {

struct Variable {
  std::string name;
  TensorType type;

  friend bool operator==(const Variable&, const Variable&) = default;
};

// A variable whose tensor lives in a Scope.
struct Persistable {
  std::string name;
  TensorType type;
  // True for a weight; false for statistics, masks and other fixed tables.
  bool is_parameter = true;

  friend bool operator==(const Persistable&, const Persistable&) = default;
};

// An ordered list of ops. They may read what enclosing blocks defined before the owning op.
struct Block {
  // -1 for block 0.
  int parent = -1;
  // The model's inputs in block 0; the loop state in the body of a `while`.
  std::vector<Variable> inputs;
  // Their types are hints for readers, and are never relied on.
  std::vector<Variable> outputs;
  std::vector<Op> ops;

  friend bool operator==(const Block&, const Block&) = default;
};

// A list of blocks, of which block 0 runs. Variable names are unique in the whole program, and
// each variable is written once. Edits check only their indices; Verify() checks the rest.
class Program {
 public:
  Program();

  const std::vector<Block>& blocks() const { return blocks_; }
  const Block& block(int index) const;
  const Block& global_block() const { return block(0); }
  const std::vector<Variable>& inputs() const { return global_block().inputs; }
  const std::vector<Variable>& outputs() const { return global_block().outputs; }
  const std::vector<Persistable>& persistables() const { return persistables_; }
  const std::map<std::string, std::string>& metadata() const { return metadata_; }

  // Returns the new block's index.
  int AddBlock(int parent);
  void AddInput(int block, Variable input);
  void SetOutputs(int block, std::vector<Variable> outputs);
  void AddPersistable(Persistable persistable);
  void SetMetadata(const std::string& key, std::string value);

  // Both name an unnamed op after its type, and throw if a given name is taken. The reference is
  // valid until the next edit.
  const Op& AppendOp(int block, Op op);
  const Op& InsertOp(int block, size_t index, Op op);
  // Returns the op, so that a changed one can be inserted in its place.
  Op RemoveOp(int block, size_t index);

  // Changes with every edit. Equal revisions mean equal programs.
  uint64_t revision() const { return revision_; }

  friend bool operator==(const Program& a, const Program& b) {
    return a.blocks_ == b.blocks_ && a.persistables_ == b.persistables_ &&
           a.metadata_ == b.metadata_;
  }

 private:
  Block& Edit(int block);

  std::vector<Block> blocks_;
  std::vector<Persistable> persistables_;
  std::map<std::string, std::string> metadata_;
  std::unordered_set<std::string> op_names_;
  std::map<std::string, int64_t> next_suffix_by_type_;
  uint64_t revision_;
};

// Throws an Error that names the first op to break a rule: an unknown type or attribute, a wrong
// number of operands, a variable read before it is written or written twice, a misplaced block.
// Operand types are checked later, when an Executor knows the feeds.
void Verify(const Program& program);

}  // namespace weir
