#include "weir/builder.h"

#include <utility>

#include "framework/ir/op_def.h"

namespace weir {

std::string Builder::NewName(const std::string& stem) {
  std::string name;
  for (size_t suffix = names_.size(); name.empty() || !names_.insert(name).second; ++suffix) {
    name = stem + "." + std::to_string(suffix);
  }
  return name;
}

std::string Builder::Input(const std::string& name, TensorType type) {
  names_.insert(name);
  model_.program.AddInput(0, {name, std::move(type)});
  return name;
}

std::string Builder::Parameter(const std::string& name, Tensor value) {
  const TensorType type = TensorType::Of(value.dtype(), value.shape());
  model_.scope.Set(name, std::move(value));
  names_.insert(name);
  model_.program.AddPersistable({name, type, IsFloat(type.dtype)});
  return name;
}

std::string Builder::Constant(Tensor value) {
  return Call(kConstantOp, {}, {{"value", std::move(value)}});
}

std::string Builder::Call(std::string type, Names inputs, Attributes attributes) {
  return Append({std::move(type), std::move(inputs), {""}, std::move(attributes)})[0];
}

Builder::Names Builder::Append(Op op) {
  for (std::string& output : op.outputs) {
    if (output.empty()) output = NewName(op.type);
    names_.insert(output);
  }
  return model_.program.AppendOp(block_, std::move(op)).outputs;
}

int Builder::BuildBlock(size_t input_count, const std::function<Names(const Names&)>& body) {
  const int parent = block_;
  const int block = model_.program.AddBlock(parent);
  Names inputs(input_count);
  for (std::string& input : inputs) {
    input = NewName("state");
    model_.program.AddInput(block, {input});
  }
  block_ = block;
  std::vector<Variable> outputs;
  try {
    for (const std::string& output : body(inputs)) outputs.push_back({output});
  } catch (...) {
    block_ = parent;
    throw;
  }
  block_ = parent;
  model_.program.SetOutputs(block, std::move(outputs));
  return block;
}

Builder::Names Builder::If(const std::string& condition, const std::function<Names()>& then_branch,
                           const std::function<Names()>& else_branch) {
  const int then_block = BuildBlock(0, [&](const Names&) { return then_branch(); });
  const int else_block = BuildBlock(0, [&](const Names&) { return else_branch(); });
  return Append({.type = kIfOp,
                 .inputs = {condition},
                 .outputs = Names(model_.program.block(then_block).outputs.size()),
                 .blocks = {then_block, else_block}});
}

Builder::Names Builder::While(const std::string& condition, const Names& state,
                              const std::function<Names(const Names&)>& body) {
  Names inputs = state;
  inputs.insert(inputs.begin(), condition);
  return Append({.type = kWhileOp,
                 .inputs = inputs,
                 .outputs = Names(state.size()),
                 .blocks = {BuildBlock(state.size(), body)}});
}

void Builder::Output(const std::string& name) {
  std::vector<Variable> outputs = model_.program.outputs();
  outputs.push_back({name});
  model_.program.SetOutputs(0, std::move(outputs));
}

Model Builder::Build() {
  Verify(model_.program);
  names_.clear();
  return std::exchange(model_, {});
}

}  // namespace weir
