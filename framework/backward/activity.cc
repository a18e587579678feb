#include "framework/backward/activity.h"

namespace weir {
namespace {

void AddDefinitions(const Graph& graph, const Node& node, std::unordered_set<std::string>& names) {
  for (const int child : node.op.blocks) {
    const GraphBlock& block = graph.blocks[child];
    names.insert(block.inputs.begin(), block.inputs.end());
    for (const Node& inner : block.nodes) {
      names.insert(inner.op.outputs.begin(), inner.op.outputs.end());
      AddDefinitions(graph, inner, names);
    }
  }
}

}  // namespace

Activity::Activity(const Graph& graph, const std::vector<std::string>& sources,
                   const std::vector<std::string>& stopped)
    : graph_(graph), stopped_(stopped.begin(), stopped.end()) {
  for (const std::string& source : sources) Activate(source, DType::kUnknown);
  // A loop's state may become active only in a later iteration.
  for (size_t known = 0; known != dtypes_.size();) {
    known = dtypes_.size();
    Spread(0);
  }
}

std::vector<std::string> Activity::Captures(const Node& node) const {
  std::unordered_set<std::string> seen;
  AddDefinitions(graph_, node, seen);
  const Node blocks_alone{{.blocks = node.op.blocks}};
  std::vector<std::string> captures;
  graph_.ForEachRead(blocks_alone, [&](const std::string& name) {
    if (Contains(name) && seen.insert(name).second) captures.push_back(name);
  });
  return captures;
}

void Activity::Spread(int block) {
  for (const Node& node : graph_.blocks[block].nodes) {
    const Op& op = node.op;
    if (op.blocks.empty()) SpreadThroughOp(op);
    for (const int child : op.blocks) {
      const GraphBlock& body = graph_.blocks[child];
      for (size_t i = 0; i < body.inputs.size(); ++i) Pass(op.inputs[i + 1], body.inputs[i]);
      Spread(child);
      const size_t first = body.outputs.size() - op.outputs.size();
      for (size_t i = 0; i < op.outputs.size(); ++i) {
        Pass(body.outputs[first + i], op.outputs[i]);
        if (op.type != kWhileOp) continue;
        Pass(body.outputs[first + i], body.inputs[i]);
        Pass(body.inputs[i], op.outputs[i]);
      }
    }
  }
}

void Activity::SpreadThroughOp(const Op& op) {
  const OpView view = graph_.ops->View(op);
  if (view.def().traits.zero_gradient) return;
  for (size_t i = 0; i < op.inputs.size(); ++i) {
    if (view.def().input(i).shape_only || !Contains(op.inputs[i])) continue;
    const DType dtype = op.type == kCastOp ? ParseDType(view.text("to")).value_or(DType::kUnknown)
                                           : DTypeOf(op.inputs[i]);
    for (const std::string& output : op.outputs) Activate(output, dtype);
    return;
  }
}

void Activity::Pass(const std::string& from, const std::string& to) {
  if (Contains(from)) Activate(to, DTypeOf(from));
}

void Activity::Activate(const std::string& name, DType fallback) {
  const DType known = graph_.FactsOf(name).type.dtype;
  const DType dtype = known != DType::kUnknown ? known : fallback;
  if (IsFloat(dtype) && !stopped_.contains(name)) dtypes_.emplace(name, dtype);
}

}  // namespace weir
