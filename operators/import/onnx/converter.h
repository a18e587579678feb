#pragma once

#include <string>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "framework/ir/unique_names.h"
#include "operators/import/draft.h"
#include "operators/import/onnx/bundle.h"
#include "operators/import/onnx/graph.h"
#include "operators/import/refusals.h"

namespace weir::onnx_import {

// Where the parts of a Program are in the file.
struct Origins {
  // By variable. Those that a rule made up have no entry.
  std::unordered_map<std::string, ValueOrigin> values;
  // By the op's name.
  std::unordered_map<std::string, const Node*> nodes;
};

// Throws one Error that lists all that is unsupported, in every sub-graph.
Model Convert(const ParsedModel& model, Origins* origins = nullptr);

// Walks the graphs, gives variables and ops their names, and applies each node's rule.
class Converter {
 public:
  // `origins` may be null.
  Converter(int64_t opset, Origins* origins) : opset_(opset), origins_(origins) {}

  Model ConvertMainGraph(const Graph& graph);

  // Writes a sub-graph of the current node into `block`, and returns its results. `arguments` are
  // the variables that stand for its inputs.
  std::vector<std::string> ConvertSubGraph(const Graph& graph, int block,
                                           const std::vector<std::string>& arguments);

  // Adds ops that stand for the node.
  void Append(int block, const Node& node, std::vector<Op> ops);

  // A name that stands for a sequence or an optional is no variable of the program.
  void SetBundle(const std::string& name, Bundle value) { bundles_[name] = std::move(value); }
  bool IsTensor(const std::string& name) const { return !bundles_.contains(name); }
  Bundle BundleOf(const std::string& name) const {
    return IsTensor(name) ? Bundle{.parts = {name}} : bundles_.at(name);
  }

  int64_t opset() const { return opset_; }
  Draft& draft() { return draft_; }
  UniqueNames& names() { return names_; }
  int block() const { return frames_.back().block; }
  bool has_refusals() const { return !refusals_.empty(); }
  // Whether anything reads this value of the current graph.
  bool IsRead(const std::string& name) const { return frames_.back().graph->read.contains(name); }

 private:
  struct Frame {
    const Graph* graph;
    int block;
    // From the graph's names to the program's.
    std::unordered_map<std::string, std::string> variables;
  };

  void ReserveNodeNames(const Graph& graph);
  std::vector<std::string> ConvertBody(const Graph& graph);
  void ConvertNode(const Node& node);
  void ApplyRule(const Node& node, const Op& origin);
  std::string OpName(const Node& node);
  std::string Define(const std::string& name);
  std::string Resolve(const std::string& name) const;
  void Refuse(const std::string& what, const std::string& example) { refusals_.Add(what, example); }

  int64_t opset_;
  Origins* origins_;
  Draft draft_;
  // Of variables and ops alike, so that one made-up name serves an op and its output.
  UniqueNames names_;
  std::unordered_set<std::string> kept_node_names_;
  std::unordered_set<const Graph*> converted_graphs_;
  std::unordered_map<std::string, Bundle> bundles_;
  std::vector<Frame> frames_;
  Refusals refusals_;
};

}  // namespace weir::onnx_import
