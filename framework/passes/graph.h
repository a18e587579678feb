#pragma once

#include <functional>
#include <memory>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "framework/ir/infer.h"
#include "framework/ir/name_map.h"
#include "framework/ir/unique_names.h"
#include "weir/program.h"

namespace weir {

struct Problem;

// Names the candidate that should serve a problem, or nothing. See KernelRegistry::CandidatesFor.
using KernelAdvice = std::function<std::string(const Problem&)>;

// Which library should serve an op, as settled on the source ops before any pass.
struct Preference {
  // Empty if nothing was said.
  std::string library;
  // The rule that spoke, in words.
  std::string reason;
  // Whether it was said of this op in particular, so that failing to honour it is worth a report.
  bool is_override = false;
  // A tuning, which is asked where nothing was said. May be null.
  std::shared_ptr<const KernelAdvice> advice;
};

struct Node {
  Op op;
  Preference preference;
  // Each fusion that would have taken it in but for one condition: its name, ": " and the reason.
  std::vector<std::string> near_misses;
};

// Adds the source nodes of `from` that `to` lacks.
void MergeSources(const Op& from, Op& to);

struct GraphBlock {
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::vector<Node> nodes;
};

// The planner's working copy of a Program. A variable whose facts hold a constant has no node, and
// can be read from any block.
struct Graph {
  // Copies the program, with `feeds` and `fetches` as the inputs and outputs of block 0.
  Graph(const Program& program, const OpRegistry& registry, std::vector<std::string> feeds,
        std::vector<std::string> fetches, const std::function<Preference(const Op&)>& prefer);

  // Nothing is known of a variable that has no entry.
  const Facts& FactsOf(const std::string& name) const;

  // Calls `visit` with each variable that the node, or any block below it, reads.
  void ForEachRead(const Node& node, const std::function<void(const std::string&)>& visit) const;
  // How often each variable is read, as an input of an op or as an output of a block.
  NameMap<int> CountReads() const;

  // Whether the node, or any in a block below it, has effects.
  bool HasEffects(const Node& node) const;

  // The persistables that some op writes in place.
  std::unordered_set<std::string> UpdatedPersistables(int block = 0) const;

  // Removes the nodes that have no effects and that nothing which stays depends on.
  void Prune();

  const OpRegistry* ops;
  std::vector<GraphBlock> blocks;
  NameMap<Facts> facts;
  // What is known to hold for an input of a loop's body in every iteration.
  std::unordered_map<std::string, TensorType> loop_state;
  // Of ops and of variables.
  UniqueNames names;
};

}  // namespace weir
