#include "executor/plan/weight_list.h"

#include "executor/plan/step_flow.h"

namespace weir {

namespace {

// With what a deferred one keeps in order to be computed.
void ListConstant(const std::string& name, const Tensor& constant,
                  std::vector<ListedWeight>& weights) {
  if (!constant.defined()) return;
  weights.push_back({name, Storage::Of(constant), constant.bytes()});
  const auto origin = Storage::OriginOf(constant);
  for (size_t i = 0; origin != nullptr && i < origin->inputs.size(); ++i) {
    ListConstant(origin->op.inputs[i], origin->inputs[i], weights);
  }
}

}  // namespace

void ListConstants(const Graph& graph, std::vector<ListedWeight>& weights) {
  for (const auto& [name, facts] : graph.facts) ListConstant(name, facts.constant, weights);
  for (const GraphBlock& block : graph.blocks) {
    for (const Node& node : block.nodes) {
      const Op& op = node.op;
      for (const auto& [key, attribute] : op.attributes) {
        const Tensor* tensor = std::get_if<Tensor>(&attribute.value());
        if (tensor == nullptr) continue;
        ListConstant(op.type == kConstantOp ? op.outputs[0] : op.name + "/" + key, *tensor,
                     weights);
      }
    }
  }
}

void ListState(const Graph& graph, const std::vector<Tensor>& state,
               std::vector<ListedWeight>& weights) {
  NameSet read_by_model;
  for (const GraphBlock& block : graph.blocks) {
    for (const Node& node : block.nodes) {
      if (IsOptimizer(node.op.role)) continue;
      for (const std::string& input : node.op.inputs) read_by_model.insert(input);
    }
  }
  auto name = graph.blocks[0].inputs.end() - std::ssize(state);
  for (const Tensor& tensor : state) {
    const MemoryCategory category = read_by_model.contains(*name) ? MemoryCategory::kParameter
                                                                  : MemoryCategory::kOptimizerState;
    weights.push_back({*name++, Storage::Of(tensor), tensor.bytes(), category});
  }
}

}  // namespace weir
