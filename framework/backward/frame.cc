#include "framework/backward/frame.h"

#include <utility>

#include "framework/kernel_registry.h"

namespace weir {

Frame::Frame(BackwardPass& pass, Frame* parent) : pass_(pass), parent_(parent) {
  if (parent != nullptr) {
    block_ = static_cast<int>(pass.result.blocks.size());
    pass.result.blocks.emplace_back();
    return;
  }
  for (const Node& node : pass.forward.blocks[0].nodes) {
    for (const std::string& output : node.op.outputs) producers_[output] = &node;
  }
}

std::string Frame::Value(const std::string& forward) {
  if (forward.empty() || pass_.visible.contains(forward)) return forward;
  if (const auto found = values_.find(forward); found != values_.end()) return found->second;
  if (parent_ != nullptr) return parent_->Value(forward);

  if (const Tensor& constant = pass_.forward.FactsOf(forward).constant; constant.defined()) {
    Emit({{.type = kConstantOp, .name = forward}},
         [&](Emitter& emitter) { SetValue(forward, emitter.Constant(constant)); });
  } else {
    RecomputeNode(*producers_.at(forward));
  }
  return values_.at(forward);
}

void Frame::Recompute(int forward_block) {
  for (const Node& node : pass_.forward.blocks[forward_block].nodes) {
    // An update or a marker has had its effect already.
    if (!node.op.outputs.empty()) RecomputeNode(node);
  }
}

void Frame::RecomputeNode(const Node& node) {
  UniqueNames& names = pass_.result.names;
  const Op origin = OriginFor(node);
  Op op = node.op;
  op.name = names.Take(origin.name + "/recomputed");
  op.role = origin.role;
  op.sources = origin.sources;
  for (std::string& input : op.inputs) input = Value(input);
  for (int& child : op.blocks) {
    const GraphBlock& block = pass_.forward.blocks[child];
    Frame inner(pass_, this);
    for (const std::string& input : block.inputs) inner.SetValue(input, inner.AddInput(input));
    inner.Recompute(child);
    std::vector<std::string> outputs = block.outputs;
    for (std::string& output : outputs) output = inner.Value(output);
    inner.SetOutputs(std::move(outputs));
    child = inner.block();
  }
  for (std::string& output : op.outputs) {
    const std::string copy = names.Take(output);
    SetValue(std::exchange(output, copy), copy);
  }
  Append({std::move(op)}, node);
}

// Its first source ties it to the forward op, and brings that op's overrides.
Op Frame::OriginFor(const Node& node) {
  const Op& op = node.op;
  Op origin{.name = op.name + "@grad",
            .role = op.role == OpRole::kLoss ? OpRole::kLossBackward : OpRole::kBackward,
            .sources = {{op.name, op.type}}};
  MergeSources(op, origin);
  return origin;
}

void Frame::Append(std::vector<Op> ops, const Node& node) {
  const std::string& library = node.preference.library;
  for (Op& op : ops) {
    if (!library.empty() && pass_.forward.ops->Get(op.type).flops) {
      op.attributes[kUseMkldnnAttribute] = library == kOneDnnLibrary;
    }
    pass_.result.blocks[block_].nodes.push_back({std::move(op)});
  }
}

std::vector<std::string> Frame::AppendControl(const Node& node, const char* type,
                                              std::vector<std::string> inputs,
                                              std::vector<int> blocks) {
  const size_t results = pass_.result.blocks[blocks[0]].outputs.size();
  std::vector<std::string> outputs;
  Emit(node, [&](Emitter& emitter) {
    const bool has_condition = std::string_view(type) == kWhileOp;
    outputs = emitter.CallForMany(results - (has_condition ? 1 : 0), type, std::move(inputs));
  });
  pass_.result.blocks[block_].nodes.back().op.blocks = std::move(blocks);
  return outputs;
}

void Frame::AppendOwn(const char* type, std::vector<std::string> inputs,
                      const std::string& output) {
  pass_.result.blocks[block_].nodes.push_back({{.type = type,
                                                .inputs = std::move(inputs),
                                                .outputs = {output},
                                                .name = output,
                                                .role = OpRole::kBackward}});
}

void Frame::AppendAlias(const std::string& value, const std::string& name) {
  AppendOwn(kIdentityOp, {value}, name);
}

std::string Frame::AddInput(const std::string& stem) {
  return pass_.result.blocks[block_].inputs.emplace_back(pass_.result.names.Take(stem));
}

void Frame::SetOutputs(std::vector<std::string> outputs) {
  pass_.result.blocks[block_].outputs = std::move(outputs);
}

void Frame::Accumulate(const std::string& forward, const std::string& term) {
  if (pass_.activity.Contains(forward)) gradients_[forward].push_back(term);
}

std::string Frame::Gradient(const std::string& forward) {
  const auto found = gradients_.find(forward);
  if (found == gradients_.end()) return "";
  std::vector<std::string>& terms = found->second;
  if (terms.size() > 1) {
    const std::string total = pass_.result.names.Take(forward + "@grad/sum");
    AppendOwn("sum", std::exchange(terms, {total}), total);
  }
  return terms[0];
}

std::string Frame::GradientOrZeros(const std::string& forward, const Node& node) {
  const std::string gradient = Gradient(forward);
  return gradient.empty() ? Zeros(forward, Value(forward), node) : gradient;
}

std::string Frame::Zeros(const std::string& forward, const std::string& like, const Node& node) {
  std::string zeros;
  Emit(node, [&](Emitter& emitter) {
    zeros = emitter.Call("constant_of_shape", {emitter.Call("shape", {like})},
                         {{"value", Tensor(pass_.activity.DTypeOf(forward), {})}});
  });
  return zeros;
}

}  // namespace weir
