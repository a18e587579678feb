// The walk that applies each op's gradient rule.

#include <algorithm>

#include "framework/backward/frame.h"
#include "framework/ir/grad_context.h"
#include "platform/fail.h"

namespace weir {
namespace {

GradContext::Operand OperandFor(const std::string& name, DType fallback, Frame& frame) {
  const BackwardPass& pass = frame.pass();
  GradContext::Operand operand{frame.Value(name), pass.forward.FactsOf(name)};
  DType& dtype = operand.facts.type.dtype;
  if (dtype == DType::kUnknown) {
    dtype = pass.activity.Contains(name) ? pass.activity.DTypeOf(name) : fallback;
  }
  return operand;
}

void ApplyRule(const Node& node, DType dtype, Frame& frame) {
  const Op& op = node.op;
  const OpView view = frame.pass().forward.ops->View(op);
  if (!view.def().gradient) {
    Fail("{} has no gradient. Put stop_gradient after it, or freeze the parameters before it.",
         Describe(op));
  }
  std::vector<GradContext::Operand> inputs;
  for (size_t i = 0; i < op.inputs.size(); ++i) {
    inputs.emplace_back(OperandFor(op.inputs[i], dtype, frame)).wanted =
        frame.pass().activity.Contains(op.inputs[i]) && !view.def().input(i).shape_only;
  }
  std::vector<GradContext::Operand> outputs;
  for (const std::string& output : op.outputs) {
    outputs.emplace_back(OperandFor(output, dtype, frame)).gradient = frame.Gradient(output);
  }
  frame.Emit(node, [&](Emitter& emitter) {
    GradContext context(view, emitter, std::move(inputs), std::move(outputs));
    try {
      view.def().gradient(context);
    } catch (const Error& error) {
      Fail("{}: {}", Describe(op), error.what());
    }
    for (size_t i = 0; i < op.inputs.size(); ++i) {
      for (const std::string& term : context.input_gradients()[i]) {
        frame.Accumulate(op.inputs[i], term);
      }
    }
  });
}

}  // namespace

void Differentiate(const Node& node, Frame& frame) {
  const BackwardPass& pass = frame.pass();
  const Op& op = node.op;
  const auto reached = std::ranges::find_if(
      op.outputs, [&](const std::string& output) { return !frame.Gradient(output).empty(); });
  if (reached == op.outputs.end()) return;
  // An op's own output may be a source, with nothing active before it.
  bool reads_active = false;
  pass.forward.ForEachRead(
      node, [&](const std::string& name) { reads_active |= pass.activity.Contains(name); });
  if (!reads_active || pass.forward.ops->Get(op.type).traits.zero_gradient) return;

  if (op.type == kIfOp) {
    DifferentiateIf(node, frame);
  } else if (op.type == kWhileOp) {
    DifferentiateWhile(node, frame);
  } else {
    ApplyRule(node, pass.activity.DTypeOf(*reached), frame);
  }
}

void Backpropagate(int forward_block, Frame& frame) {
  const std::vector<Node>& nodes = frame.pass().forward.blocks[forward_block].nodes;
  for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) Differentiate(*node, frame);
}

}  // namespace weir
