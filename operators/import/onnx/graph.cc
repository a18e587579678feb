#include "operators/import/onnx/graph.h"

#include <algorithm>
#include <array>
#include <string_view>
#include <unordered_map>
#include <utility>

#include "platform/fail.h"
#include "platform/strings.h"

namespace weir::onnx_import {
namespace {

struct ElementType {
  std::string_view name;
  DType dtype = DType::kUnknown;
};

// Indexed by TensorProto.DataType. Older ONNX libraries do not know the later names.
constexpr auto kElementTypes = std::to_array<ElementType>({
    {"UNDEFINED"},
    {"FLOAT", DType::kF32},
    {"UINT8", DType::kU8},
    {"INT8", DType::kI8},
    {"UINT16", DType::kU16},
    {"INT16", DType::kI16},
    {"INT32", DType::kI32},
    {"INT64", DType::kI64},
    {"STRING"},
    {"BOOL", DType::kBool},
    {"FLOAT16", DType::kF16},
    {"DOUBLE", DType::kF64},
    {"UINT32", DType::kU32},
    {"UINT64", DType::kU64},
    {"COMPLEX64"},
    {"COMPLEX128"},
    {"BFLOAT16", DType::kBF16},
    {"FLOAT8E4M3FN"},
    {"FLOAT8E4M3FNUZ"},
    {"FLOAT8E5M2"},
    {"FLOAT8E5M2FNUZ"},
    {"UINT4"},
    {"INT4"},
    {"FLOAT4E2M1"},
    {"FLOAT8E8M0"},
    {"UINT2"},
    {"INT2"},
});

constexpr size_t kNoNode = SIZE_MAX;

// Maps each name that the graph defines to the node that writes it, or to kNoNode.
std::unordered_map<std::string_view, size_t> FindWriters(const Graph& graph) {
  std::unordered_map<std::string_view, size_t> writers;
  const auto define = [&](const std::string& name, size_t node) {
    if (!writers.emplace(name, node).second) {
      Fail("{} is defined twice in one graph. Give each value a name of its own.", Quoted(name));
    }
  };
  for (const Value& input : graph.inputs) define(input.name, kNoNode);
  for (const Value& initializer : graph.initializers) define(initializer.name, kNoNode);
  for (size_t node = 0; node < graph.nodes.size(); ++node) {
    for (const std::string& output : graph.nodes[node].outputs) {
      if (!output.empty()) define(output, node);
    }
  }
  return writers;
}

// Fills in `read` and `captures`, and returns the nodes that each node waits for.
std::vector<std::vector<size_t>> FindDependencies(Graph& graph) {
  for (const auto* values : {&graph.inputs, &graph.outputs, &graph.initializers}) {
    for (const Value& value : *values) {
      if (value.name.empty()) Fail("an input, output or initializer has no name. Give it one.");
    }
  }
  const auto writers = FindWriters(graph);
  const auto note_read = [&](const std::string& name) {
    const bool is_new = graph.read.insert(name).second;
    const auto writer = writers.find(name);
    if (writer != writers.end()) return writer->second;
    if (is_new) graph.captures.push_back(name);
    return kNoNode;
  };
  std::vector<std::vector<size_t>> dependencies(graph.nodes.size());
  for (size_t node = 0; node < graph.nodes.size(); ++node) {
    const auto depend_on = [&](const std::vector<std::string>& names) {
      for (const std::string& name : names) {
        const size_t writer = name.empty() ? kNoNode : note_read(name);
        if (writer != kNoNode) dependencies[node].push_back(writer);
      }
    };
    depend_on(graph.nodes[node].inputs);
    for (const Graph* inner : SubGraphsOf(graph.nodes[node])) depend_on(inner->captures);
  }
  for (const Value& output : graph.outputs) note_read(output.name);
  return dependencies;
}

}  // namespace

std::vector<const Graph*> SubGraphsOf(const Node& node) {
  std::vector<const Graph*> graphs;
  for (const auto& [name, value] : node.attributes) {
    if (const auto* graph = std::get_if<std::unique_ptr<Graph>>(&value)) {
      graphs.push_back(graph->get());
    }
  }
  return graphs;
}

// A depth-first walk with a stack of its own, as a chain may be longer than the call stack is deep.
void SortNodes(Graph& graph) {
  enum class State : uint8_t { kNew, kOpen, kPlaced };
  std::vector<std::vector<size_t>> waits_for = FindDependencies(graph);
  std::vector<State> states(graph.nodes.size(), State::kNew);
  std::vector<Node> sorted;
  sorted.reserve(graph.nodes.size());
  std::vector<size_t> stack;
  for (size_t root = 0; root < graph.nodes.size(); ++root) {
    if (states[root] == State::kNew) stack.push_back(root);
    while (!stack.empty()) {
      const size_t node = stack.back();
      states[node] = State::kOpen;
      if (waits_for[node].empty()) {
        states[node] = State::kPlaced;
        sorted.push_back(std::move(graph.nodes[node]));
        stack.pop_back();
        continue;
      }
      const size_t earlier = waits_for[node].back();
      waits_for[node].pop_back();
      if (states[earlier] == State::kOpen) {
        Fail("the {} node {} depends on its own output. Break the cycle, or use Loop.",
             Printable(graph.nodes[node].type), Quoted(graph.nodes[node].name));
      }
      if (states[earlier] == State::kNew) stack.push_back(earlier);
    }
  }
  graph.nodes = std::move(sorted);
}

DType DTypeOfCode(int64_t code) {
  return code >= 0 && code < std::ssize(kElementTypes) ? kElementTypes[code].dtype
                                                       : DType::kUnknown;
}

int CodeOfDType(DType dtype) {
  return static_cast<int>(std::ranges::find(kElementTypes, dtype, &ElementType::dtype) -
                          kElementTypes.begin());
}

std::string NameOfCode(int64_t code) {
  if (code < 0 || code >= std::ssize(kElementTypes)) return fmt::format("element type {}", code);
  return std::string(kElementTypes[code].name);
}

}  // namespace weir::onnx_import
