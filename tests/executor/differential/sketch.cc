#include "tests/executor/differential/sketch.h"

#include <utility>

namespace weir::differential {
namespace {

using Tensors = std::vector<Tensor>;

Tensors RunAlone(const Op& op, const Values& values) {
  static const Executor executor(CPUPlace(), {.threads = 1, .opt_level = 0, .use_mkldnn = false});
  if (op.type == "constant") return {op.attributes.at("value").AsTensor()};
  Program program;
  Feeds feeds;
  for (const std::string& input : op.inputs) {
    if (input.empty() || feeds.contains(input)) continue;
    const Tensor& value = feeds[input] = values.at(input);
    program.AddInput(0, {input, TensorType::Of(value.dtype(), value.shape())});
  }
  program.AppendOp(0, op);
  return executor.Run(program, Scope(), feeds, op.outputs);
}

Tensors Read(const std::vector<std::string>& names, const Values& values) {
  Tensors tensors;
  tensors.reserve(names.size());
  for (const std::string& name : names) tensors.push_back(values.at(name));
  return tensors;
}

Tensors RunBody(const Body& body, const Tensors& inputs, Values values) {
  for (size_t i = 0; i < inputs.size(); ++i) values[body.inputs[i]] = inputs[i];
  for (const Node& node : body.nodes) Interpret(node, values);
  return Read(body.outputs, values);
}

Tensors RunControl(const Node& node, const Values& values) {
  Tensors carried = Read(node.op.inputs, values);
  const auto holds = [&] { return carried[0].values<bool>()[0]; };
  const auto state = [&] { return Tensors(carried.begin() + 1, carried.end()); };
  if (node.op.type == "if") return RunBody(node.bodies[holds() ? 0 : 1], {}, values);
  while (holds()) carried = RunBody(node.bodies[0], state(), values);
  return state();
}

}  // namespace

void Interpret(const Node& node, Values& values) {
  const Tensors results =
      node.bodies.empty() ? RunAlone(node.op, values) : RunControl(node, values);
  for (size_t i = 0; i < results.size(); ++i) values[node.op.outputs[i]] = results[i];
}

void AppendBody(const Body& body, int block, Program& program) {
  for (const std::string& input : body.inputs) program.AddInput(block, {input});
  for (const Node& node : body.nodes) {
    Op op = node.op;
    for (const Body& child : node.bodies) {
      op.blocks.push_back(program.AddBlock(block));
      AppendBody(child, op.blocks.back(), program);
    }
    program.AppendOp(block, std::move(op));
  }
  std::vector<Variable> outputs;
  outputs.reserve(body.outputs.size());
  for (const std::string& output : body.outputs) outputs.push_back({output});
  program.SetOutputs(block, std::move(outputs));
}

}  // namespace weir::differential
