// Branches and loops. What a body writes to outer variables becomes results of the op that owns it.

#include <algorithm>
#include <array>

#include "operators/import/paddle/converter.h"
#include "operators/import/paddle/node_context.h"
#include "platform/fail.h"

namespace weir::paddle_import {

Names Converter::WrittenBy(const Node& node) {
  Names written = node.results;
  if (!node.overwrites.empty()) written.push_back(node.overwrites);
  std::unordered_set<std::string> seen;
  for (const Body& body : node.bodies) {
    for (const Node& inner : body.nodes) {
      for (const std::string& name : WrittenBy(inner)) {
        if (!body.locals.contains(name) && seen.insert(name).second) written.push_back(name);
      }
    }
  }
  return written;
}

void Converter::SetResults(int block, const Names& variables) {
  std::vector<Variable> outputs;
  for (const std::string& variable : variables) outputs.push_back({variable});
  draft_.SetOutputs(block, std::move(outputs));
}

// Stands for a variable that has no value yet, and that a sound program does not read.
std::string Converter::Placeholder(NodeContext& context, int block, const TensorType& type) {
  const Ints zeros(type.dims ? type.dims->size() : 1);
  Emitter emitter(context.origin(), names_);
  const DType dtype = type.dtype != DType::kUnknown ? type.dtype : DType::kF32;
  std::string variable = emitter.Constant(Tensor(dtype, Shape(zeros)));
  draft_.Append(block, emitter.TakeOps());
  return variable;
}

// A conditional_block is an `if` without an else.
Names Converter::If(NodeContext& context, int block, const Names& written) {
  const Node& node = context.node();
  if (node.type != "if" && !context.flag("is_scalar_condition", false)) {
    Fail("whose condition is that its inputs are not empty");
  }
  if (node.bodies.empty() || node.bodies.size() > 2) Fail("with {} blocks", node.bodies.size());
  const std::string condition = context.input("0");
  const size_t own = node.results.size();
  // Empty where there is no value.
  const auto outer_values = [&] {
    Names values;
    for (size_t i = own; i < written.size(); ++i) {
      values.push_back(current_.contains(written[i]) ? current_[written[i]] : "");
    }
    return values;
  };
  const Names before = outer_values();
  const std::vector<int> blocks = {draft_.AddBlock(block), draft_.AddBlock(block)};
  std::array<Names, 2> results;
  for (size_t side = 0; side < 2; ++side) {
    if (side < node.bodies.size()) {
      ConvertNodes(node.bodies[side], blocks[side]);
      results[side] = ReadAll(node.bodies[side].results);
    }
    if (results[side].size() != own) Fail("whose branches do not match its outputs");
    for (const std::string& value : outer_values()) results[side].push_back(value);
    for (size_t i = 0; i < before.size(); ++i) {
      current_[written[own + i]] = before[i];
      if (before[i].empty()) current_.erase(written[own + i]);
    }
  }
  for (size_t side = 0; side < 2; ++side) {
    for (size_t i = 0; i < written.size(); ++i) {
      if (!results[side][i].empty()) continue;
      results[side][i] = Placeholder(context, blocks[side], TypeOf(results[1 - side][i]));
    }
    SetResults(blocks[side], results[side]);
  }
  return context.CallWithBlocks(kIfOp, {condition}, blocks, written.size());
}

Names Converter::SelectInput(NodeContext& context, int block) {
  const Names choices = context.inputs("X");
  if (choices.size() != 2) Fail("with {} inputs", choices.size());
  const std::vector<int> blocks = {draft_.AddBlock(block), draft_.AddBlock(block)};
  SetResults(blocks[0], {choices[1]});
  SetResults(blocks[1], {choices[0]});
  return context.CallWithBlocks(kIfOp, {context.As("Mask", DType::kBool)}, blocks, 1);
}

Names Converter::While(NodeContext& context, int block, const Names& written) {
  const Node& node = context.node();
  const size_t own = node.results.size();
  if (node.bodies.size() != 1 || written.empty() || node.bodies[0].arguments.size() != own ||
      node.bodies[0].results.size() != own + 1) {
    Fail("whose body does not match its outputs");
  }
  const Body& body = node.bodies[0];
  const Names outer(written.begin() + static_cast<ptrdiff_t>(own), written.end());
  Names inputs;
  for (size_t i = 0; i <= own; ++i) inputs.push_back(context.input(std::to_string(i)));
  for (const std::string& name : outer) {
    inputs.push_back(current_.contains(name) ? Read(name)
                                             : Placeholder(context, block, source_.TypeOf(name)));
  }

  const int inner = draft_.AddBlock(block);
  for (size_t i = 0; i < written.size(); ++i) {
    const std::string& name = i < own ? body.arguments[i] : written[i];
    const std::string variable = names_.Take(name);
    // Its shape may change with every iteration.
    draft_.AddInput(inner, variable, TensorType(TypeOf(inputs[i + 1]).dtype));
    Bind(name, variable);
  }
  ConvertNodes(body, inner);
  Names next = ReadAll(body.results);
  for (const std::string& variable : ReadAll(outer)) next.push_back(variable);
  SetResults(inner, next);
  return context.CallWithBlocks(kWhileOp, inputs, {inner}, written.size());
}

}  // namespace weir::paddle_import
