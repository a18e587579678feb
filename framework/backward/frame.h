#pragma once

#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "framework/backward/activity.h"
#include "framework/ir/emitter.h"
#include "framework/ir/term.h"
#include "framework/passes/graph.h"

namespace weir {

// What all frames of one backward pass share.
struct BackwardPass {
  // The forward ops with their composites recognised, so not quite the program's own.
  const Graph& forward;
  const Activity& activity;
  // The variables of the program's block 0, which the new ops can read as they are.
  std::unordered_set<std::string> visible;
  // The new ops. Its block 0 continues the program's.
  Graph& result;
};

// One block of new ops, with the forward values that it can read and the gradients found so far.
class Frame {
 public:
  // With a parent, it gets a new block of its own.
  Frame(BackwardPass& pass, Frame* parent);

  BackwardPass& pass() const { return pass_; }
  int block() const { return block_; }

  // The variable that holds a forward value here. One that the program lacks is computed.
  std::string Value(const std::string& forward);
  void SetValue(const std::string& forward, std::string value) {
    values_[forward] = std::move(value);
  }
  // Computes a forward block's values again, since a sub-block's own are gone when it ends.
  void Recompute(int forward_block);

  // Calls `write(emitter)`, and appends what it wrote as part of the node's gradient.
  template <typename Write>
  void Emit(const Node& node, const Write& write) {
    const Op origin = OriginFor(node);
    Emitter emitter(origin, pass_.result.names);
    write(emitter);
    Append(emitter.TakeOps(), node);
  }
  // Appends an `if` or a `while` as part of the node's gradient, and returns its outputs.
  std::vector<std::string> AppendControl(const Node& node, const char* type,
                                         std::vector<std::string> inputs, std::vector<int> blocks);
  // Gives a value a second name.
  void AppendAlias(const std::string& value, const std::string& name);
  std::string AddInput(const std::string& stem);
  void SetOutputs(std::vector<std::string> outputs);

  // Adds a term to the variable's gradient, if it is active.
  void Accumulate(const std::string& forward, const std::string& term);
  // The sum of the terms; empty if there are none.
  std::string Gradient(const std::string& forward);
  // The same, with zeros if there are none.
  std::string GradientOrZeros(const std::string& forward, const Node& node);
  // In the dtype of an active forward variable, and the shape of `like`.
  std::string Zeros(const std::string& forward, const std::string& like, const Node& node);

 private:
  static Op OriginFor(const Node& node);
  void Append(std::vector<Op> ops, const Node& node);
  // An op that stems from no forward op, so that no choice of library for one of those binds it.
  void AppendOwn(const char* type, std::vector<std::string> inputs, const std::string& output);
  void RecomputeNode(const Node& node);

  BackwardPass& pass_;
  Frame* parent_;
  int block_ = 0;
  std::unordered_map<std::string, std::string> values_;
  std::unordered_map<std::string, std::vector<std::string>> gradients_;
  // Of the forward block 0; filled in the root frame only.
  std::unordered_map<std::string, const Node*> producers_;
};

// Walks a forward block backwards, from the gradients that the frame has for its variables.
void Backpropagate(int forward_block, Frame& frame);
// One step of that walk.
void Differentiate(const Node& node, Frame& frame);

void DifferentiateIf(const Node& node, Frame& frame);
void DifferentiateWhile(const Node& node, Frame& frame);

}  // namespace weir
