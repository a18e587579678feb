#pragma once

// An ONNX model as plain structs, so that only the parser needs protobuf's headers.

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <unordered_set>
#include <variant>
#include <vector>

#include "weir/program.h"

namespace weir::onnx_import {

struct Graph;

// Stands for something that Weir has no form for, such as "a tensor of STRING".
struct Unsupported {
  std::string description;
};

// An input, output or initializer of a graph, or an attribute that is a type.
struct Value {
  std::string name;
  // Of the tensors in it, if it is a sequence or an optional.
  TensorType type;
  // Only initializers have one.
  Tensor tensor;
  // What the value is, if Weir cannot hold it.
  std::string unsupported;
  bool is_sequence = false;
  bool is_optional = false;
};

using AttributeValue =
    std::variant<Unsupported, int64_t, float, std::string, std::vector<int64_t>, std::vector<float>,
                 std::vector<std::string>, Tensor, std::unique_ptr<Graph>, std::unique_ptr<Value>>;

// Graphs are numbered in the order in which they start in the file.
struct NodeOrigin {
  int graph = 0;
  int index = 0;
};

struct ValueOrigin {
  int graph = 0;
  std::string name;

  friend auto operator<=>(const ValueOrigin&, const ValueOrigin&) = default;
};

struct Node {
  std::string name;
  // Empty for the standard one.
  std::string domain;
  std::string type;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::map<std::string, AttributeValue, std::less<>> attributes;
  NodeOrigin origin;
};

struct Graph {
  int number = 0;
  std::vector<Value> inputs;
  std::vector<Value> outputs;
  std::vector<Value> initializers;
  std::vector<Node> nodes;
  // Set by SortNodes: every name that an output, a node or a sub-graph reads.
  std::unordered_set<std::string> read;
  // Those among them that belong to enclosing graphs.
  std::vector<std::string> captures;
};

struct ParsedModel {
  Graph graph;
  // Of the standard domain; 0 if the model does not import it.
  int64_t opset = 0;
  std::map<std::string, std::string> metadata;
  std::set<std::filesystem::path> data_files;
  // Then the graphs are not numbered and laid out as in the file.
  bool has_inlined_functions = false;
};

std::vector<const Graph*> SubGraphsOf(const Node& node);

// Puts each node after those that it depends on, and otherwise keeps their order. The sub-graphs
// must have been sorted.
void SortNodes(Graph& graph);

// kUnknown for a TensorProto.DataType that Weir lacks.
DType DTypeOfCode(int64_t code);
int CodeOfDType(DType dtype);
// ONNX's name for a TensorProto.DataType.
std::string NameOfCode(int64_t code);

}  // namespace weir::onnx_import
