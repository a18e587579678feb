#include "framework/passes/near_misses.h"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "platform/strings.h"

namespace weir {
namespace {

// Keeps planning linear in the size of the graph.
constexpr ptrdiff_t kMaxSearchedNodes = 256;

class Explainer {
 public:
  Explainer(std::span<const NearMiss> misses, Graph& graph) : graph_(graph) {
    for (const NearMiss& miss : misses) {
      for (const std::string& output : miss.outputs) uses_[output];
    }
    for (GraphBlock& block : graph.blocks) {
      for (Node& node : block.nodes) {
        for (const std::string& output : node.op.outputs) {
          if (uses_.contains(output)) uses_.at(output).writer = &node;
        }
        for (const std::string& input : node.op.inputs) {
          if (uses_.contains(input)) uses_.at(input).readers.push_back(&node.op);
        }
      }
    }
  }

  void Note(const NearMiss& miss) {
    const auto is_gone = [&](const std::string& name) { return uses_.at(name).writer == nullptr; };
    if (std::ranges::any_of(miss.outputs, is_gone)) return;
    const std::string reason = ReasonFor(miss);
    if (reason.empty()) return;
    for (const std::string& output : miss.outputs) {
      if (output == miss.anchor) continue;
      uses_.at(output).writer->near_misses.push_back(miss.rewrite->name + ": " + reason);
    }
  }

 private:
  struct Use {
    Node* writer = nullptr;
    std::vector<const Op*> readers;
  };

  // Whether the match needs something that is computed from the variable outside it, as in
  // h + f(h). Then the model is of another form, and nothing was missed.
  bool FeedsBack(const NearMiss& miss, const std::string& variable) const {
    const Node* first = uses_.at(variable).writer;
    const Node* root = uses_.at(miss.outputs[0]).writer;
    std::unordered_set<std::string> derived;
    const auto is_derived = [&](const std::string& name) { return derived.contains(name); };
    for (const Node& node : std::span(first + 1, std::min(root - first, kMaxSearchedNodes))) {
      const Op& op = node.op;
      const bool reads_derived = std::ranges::any_of(op.inputs, is_derived);
      if (IsMatched(miss, op)) {
        if (reads_derived) return true;
      } else if (reads_derived || std::ranges::count(op.inputs, variable) > 0) {
        derived.insert(op.outputs.begin(), op.outputs.end());
      }
    }
    return false;
  }

  static bool IsMatched(const NearMiss& miss, const Op& op) {
    return !op.outputs.empty() && std::ranges::count(miss.outputs, op.outputs[0]) > 0;
  }

  // Empty if it is not worth a report.
  std::string ReasonFor(const NearMiss& miss) const {
    if (miss.obstacle.kind == Obstacle::kCondition) return "it needs " + miss.rewrite->needs;
    const std::string& variable = miss.obstacle.variable;
    const Node& writer = *uses_.at(variable).writer;
    if (miss.obstacle.kind == Obstacle::kOtherLibrary) {
      return fmt::format("{} is pinned to {} by {}", Quoted(writer.op.name),
                         writer.preference.library, Printable(writer.preference.reason));
    }
    if (FeedsBack(miss, variable)) return "";
    const Op* outsider = nullptr;
    for (const Op* reader : uses_.at(variable).readers) {
      // What the backward pass needs must be kept, whatever else changes.
      if (reader->role != writer.op.role) return "";
      if (!IsMatched(miss, *reader)) outsider = reader;
    }
    if (outsider != nullptr) {
      return fmt::format("{} is also read by {} {}", Quoted(variable), outsider->type,
                         Quoted(outsider->name));
    }
    const bool is_fetched = std::ranges::count(graph_.blocks[0].outputs, variable) > 0;
    return Quoted(variable) + (is_fetched ? " is fetched" : " is a result of its block");
  }

  const Graph& graph_;
  std::unordered_map<std::string, Use> uses_;
};

}  // namespace

NearMiss::NearMiss(const Rewrite& missed, const Match& match, Obstacle cause)
    : rewrite(&missed), obstacle(std::move(cause)) {
  for (const Node* node : match.nodes()) outputs.push_back(node->op.outputs[0]);
  if (!missed.anchor.empty()) anchor = match[missed.anchor];
}

void NoteNearMisses(std::span<const NearMiss> misses, Graph& graph) {
  if (misses.empty()) return;
  Explainer explainer(misses, graph);
  for (const NearMiss& miss : misses) explainer.Note(miss);
}

}  // namespace weir
