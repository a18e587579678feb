#include "weir/program.h"

#include <utility>

#include "framework/revision.h"
#include "platform/fail.h"
#include "platform/strings.h"

namespace weir {

Program::Program() : blocks_(1), revision_(NextRevision()) {}

const Block& Program::block(int index) const {
  if (index < 0 || std::cmp_greater_equal(index, blocks_.size())) {
    Fail("there is no block {}: the program has {}. Use the index of an added block, or 0.", index,
         blocks_.size());
  }
  return blocks_[index];
}

Block& Program::Edit(int block) {
  this->block(block);
  revision_ = NextRevision();
  return blocks_[block];
}

int Program::AddBlock(int parent) {
  Edit(parent);
  blocks_.push_back({.parent = parent});
  return static_cast<int>(blocks_.size()) - 1;
}

void Program::AddInput(int block, Variable input) {
  Edit(block).inputs.push_back(std::move(input));
}

void Program::SetOutputs(int block, std::vector<Variable> outputs) {
  Edit(block).outputs = std::move(outputs);
}

void Program::AddPersistable(Persistable persistable) {
  persistables_.push_back(std::move(persistable));
  revision_ = NextRevision();
}

void Program::SetMetadata(const std::string& key, std::string value) {
  metadata_[key] = std::move(value);
  revision_ = NextRevision();
}

const Op& Program::AppendOp(int block, Op op) {
  return InsertOp(block, this->block(block).ops.size(), std::move(op));
}

const Op& Program::InsertOp(int block, size_t index, Op op) {
  std::vector<Op>& ops = Edit(block).ops;
  if (index > ops.size()) {
    Fail("cannot insert an op at index {} of block {}. Use an index from 0 to {}.", index, block,
         ops.size());
  }
  if (op.name.empty()) {
    int64_t& suffix = next_suffix_by_type_[op.type];
    do {
      op.name = fmt::format("{}_{}", op.type, suffix++);
    } while (op_names_.contains(op.name));
  }
  if (!op_names_.insert(op.name).second) {
    Fail("two ops are named {}. Rename one, or leave its name out.", Quoted(op.name));
  }
  return *ops.insert(ops.begin() + static_cast<ptrdiff_t>(index), std::move(op));
}

Op Program::RemoveOp(int block, size_t index) {
  std::vector<Op>& ops = Edit(block).ops;
  if (index >= ops.size()) {
    Fail("cannot remove op {} of block {}. Use an index below {}.", index, block, ops.size());
  }
  Op op = std::move(ops[index]);
  ops.erase(ops.begin() + static_cast<ptrdiff_t>(index));
  op_names_.erase(op.name);
  return op;
}

}  // namespace weir
