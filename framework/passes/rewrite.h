#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "framework/ir/emitter.h"
#include "framework/passes/pattern.h"

namespace weir {

// Replaces the ops that match a pattern. It need not consider safety: the driver applies it only
// if all are in one block, nothing else reads the values in between, and no op's choice of library
// would be overruled.
struct Rewrite {
  std::string name;
  Pattern match;
  // The label of the op whose name and library the result takes; the root's if empty.
  std::string anchor;
  // May be absent.
  std::function<bool(const Match&)> require;
  // What `require` asks for, in words that follow "it needs". If set, a match that fails only that
  // is reported as a near miss.
  std::string needs;
  // Returns the variable that stands for the root's output.
  std::function<std::string(const Match&, Emitter&)> replace;
  // Whether the backward pass should see the replacement, whose gradient is cheaper.
  bool aids_gradients = false;
};

struct Fusions {
  std::vector<Rewrite> rewrites;
  // Run after the rewrites, for what a pattern of fixed size cannot describe.
  std::vector<std::function<void(Graph&)>> passes;
};

// Computes an op whose inputs are all constants. Returns nothing to leave it for the run.
using Folder = std::function<std::vector<Tensor>(const Node& node, std::span<const Facts> outputs)>;

// Gives every variable its facts, from those of the feeds and the persistables. Every dimension
// that is not a number gets a name, so equal dimensions are equal in size.
void InferFacts(Graph& graph);

// The same, while folding constants, reducing shape arithmetic to `dimensions` ops, and fusing.
void Optimize(Graph& graph, const Folder& fold, const Fusions& fusions);

// Prepares a graph for the backward pass: infers its facts, those of loop state too, folds
// constants, and applies the rewrites that aid gradients. It writes no internal op.
void RecognizeComposites(Graph& graph, const Folder& fold, const Fusions& fusions);

}  // namespace weir
