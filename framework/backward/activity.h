#pragma once

#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "framework/passes/graph.h"

namespace weir {

// The variables that gradients flow through: floats that depend on one of the sources.
class Activity {
 public:
  // Nothing flows through a variable in `stopped`.
  Activity(const Graph& graph, const std::vector<std::string>& sources,
           const std::vector<std::string>& stopped);

  bool Contains(const std::string& name) const { return dtypes_.contains(name); }
  // Known for each active variable, even where its rank is not.
  DType DTypeOf(const std::string& name) const { return dtypes_.at(name); }

  // The active variables that the node's blocks read from outside them, each once.
  std::vector<std::string> Captures(const Node& node) const;

 private:
  void Spread(int block);
  void SpreadThroughOp(const Op& op);
  void Pass(const std::string& from, const std::string& to);
  void Activate(const std::string& name, DType fallback);

  const Graph& graph_;
  std::unordered_set<std::string> stopped_;
  std::unordered_map<std::string, DType> dtypes_;
};

}  // namespace weir
