#pragma once

#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "framework/ir/unique_names.h"
#include "operators/import/draft.h"
#include "operators/import/paddle/source.h"
#include "operators/import/refusals.h"

namespace weir::paddle_import {

class NodeContext;

// Walks the bodies and applies each node's rule. Each write of a Paddle variable becomes a variable
// of its own. Below, a "name" is Paddle's and a "variable" is Weir's.
class Converter {
 public:
  explicit Converter(const Source& source) : source_(source) {}

  // `tensors` are those of Source::stored. Throws one Error that lists all that is unsupported.
  Model Convert(const std::vector<Tensor>& tensors);

  const Source& source() const { return source_; }
  Draft& draft() { return draft_; }
  UniqueNames& names() { return names_; }
  // What is evident, completed by what the file declares.
  TensorType TypeOf(const std::string& variable);
  // An absent tensor unless the value is fixed. A stored one may be trained or replaced.
  Tensor ConstantOf(const std::string& variable);

 private:
  void CountWrites(const Body& body);
  void ConvertNodes(const Body& body, int block);
  void ConvertNode(const Node& node, int block);
  // Returns the variables that stand for the names in `written`.
  Names ApplyRule(NodeContext& context, int block, const Names& written);
  void Bind(const std::string& name, const std::string& variable);
  std::string NewVariable(const std::string& name);
  std::string Read(const std::string& name);
  Names ReadAll(const Names& names);
  void SetOutputs();

  // In control.cc. The first lists a node's results, and then what else it changes.
  static Names WrittenBy(const Node& node);
  Names If(NodeContext& context, int block, const Names& written);
  Names While(NodeContext& context, int block, const Names& written);
  Names SelectInput(NodeContext& context, int block);
  std::string Placeholder(NodeContext& context, int block, const TensorType& type);
  void SetResults(int block, const Names& variables);

  const Source& source_;
  Draft draft_;
  Refusals refusals_;
  // Of variables and ops alike, so that one made-up name serves an op and its output.
  UniqueNames names_;
  std::unordered_map<std::string, int> write_counts_;
  // The variable that holds each name's value at this point of the walk.
  std::unordered_map<std::string, std::string> current_;
  // For each name that no rule computes, the refusal and the example if it is read.
  std::unordered_map<std::string, std::pair<std::string, std::string>> uncomputed_;
  std::unordered_map<std::string, TensorType> declared_;
  // By name, whether it has been read.
  std::unordered_map<std::string, bool> stored_;
  std::unordered_set<std::string> exact_names_;
  std::unordered_set<std::string> op_names_;
  std::unordered_set<const Body*> converted_;
};

}  // namespace weir::paddle_import
