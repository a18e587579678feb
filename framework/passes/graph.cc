#include "framework/passes/graph.h"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "framework/ir/program_names.h"

namespace weir {
namespace {

void PruneBlock(Graph& graph, int index, NameSet& needed) {
  GraphBlock& block = graph.blocks[index];
  needed.insert_range(block.outputs);
  const auto is_needed = [&](const std::string& name) { return needed.contains(name); };
  std::vector<Node> kept;
  for (auto node = block.nodes.rbegin(); node != block.nodes.rend(); ++node) {
    if (std::ranges::none_of(node->op.outputs, is_needed) && !graph.HasEffects(*node)) continue;
    needed.insert_range(node->op.inputs);
    for (const int child : node->op.blocks) PruneBlock(graph, child, needed);
    kept.push_back(std::move(*node));
  }
  std::ranges::reverse(kept);
  block.nodes = std::move(kept);
}

}  // namespace

void MergeSources(const Op& from, Op& to) {
  for (const SourceNode& source : from.sources) {
    if (std::ranges::count(to.sources, source) == 0) to.sources.push_back(source);
  }
}

Graph::Graph(const Program& program, const OpRegistry& registry, std::vector<std::string> feeds,
             std::vector<std::string> fetches, const std::function<Preference(const Op&)>& prefer)
    : ops(&registry), names(NamesIn(program)) {
  for (const Block& block : program.blocks()) {
    GraphBlock& copy =
        blocks.emplace_back(GraphBlock{NamesOf(block.inputs), NamesOf(block.outputs)});
    for (const Op& op : block.ops) {
      Node& node = copy.nodes.emplace_back(Node{op, prefer(op)});
      if (op.type == kMarkerOp) node.op.outputs.clear();
      if (op.sources.empty()) node.op.sources = {{op.name, op.type}};
    }
  }
  // A feed takes the place of what an op would have written.
  const std::unordered_set<std::string> fed(feeds.begin(), feeds.end());
  for (Node& node : blocks[0].nodes) {
    for (std::string& output : node.op.outputs) {
      if (fed.contains(output)) output = names.Take(output);
    }
  }
  blocks[0].inputs = std::move(feeds);
  blocks[0].outputs = std::move(fetches);
}

const Facts& Graph::FactsOf(const std::string& name) const {
  static const Facts nothing;
  const auto found = facts.find(name);
  return found == facts.end() ? nothing : found->second;
}

void Graph::ForEachRead(const Node& node,
                        const std::function<void(const std::string&)>& visit) const {
  for (const std::string& input : node.op.inputs) {
    if (!input.empty()) visit(input);
  }
  for (const int child : node.op.blocks) {
    for (const Node& inner : blocks[child].nodes) ForEachRead(inner, visit);
    for (const std::string& output : blocks[child].outputs) visit(output);
  }
}

bool Graph::HasEffects(const Node& node) const {
  const auto block_has_effects = [&](int child) {
    return std::ranges::any_of(blocks[child].nodes,
                               [&](const Node& inner) { return HasEffects(inner); });
  };
  return ops->Get(node.op.type).has_effects() ||
         std::ranges::any_of(node.op.blocks, block_has_effects);
}

std::unordered_set<std::string> Graph::UpdatedPersistables(int block) const {
  std::unordered_set<std::string> updated;
  for (const Node& node : blocks[block].nodes) {
    const OpDef& def = ops->Get(node.op.type);
    for (size_t i = 0; i < node.op.inputs.size(); ++i) {
      if (def.input(i).updated) updated.insert(node.op.inputs[i]);
    }
    for (const int child : node.op.blocks) updated.merge(UpdatedPersistables(child));
  }
  return updated;
}

NameMap<int> Graph::CountReads() const {
  NameMap<int> reads;
  for (const Node& node : blocks[0].nodes) {
    ForEachRead(node, [&](const std::string& name) { ++reads[name]; });
  }
  for (const std::string& output : blocks[0].outputs) ++reads[output];
  return reads;
}

void Graph::Prune() {
  NameSet needed;
  PruneBlock(*this, 0, needed);
}

}  // namespace weir
