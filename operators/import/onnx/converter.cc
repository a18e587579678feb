#include "operators/import/onnx/converter.h"

#include <utility>

#include "operators/import/onnx/node_context.h"
#include "operators/import/onnx/rules.h"
#include "platform/fail.h"
#include "platform/strings.h"

namespace weir::onnx_import {

Model Convert(const ParsedModel& model, Origins* origins) {
  Model result = Converter(model.opset, origins).ConvertMainGraph(model.graph);
  for (const auto& [key, value] : model.metadata) result.program.SetMetadata(key, value);
  return result;
}

Model Converter::ConvertMainGraph(const Graph& graph) {
  // The captures of all sub-graphs end up here, so from now on every name resolves.
  if (!graph.captures.empty()) {
    Fail("{} is read, but no input, initializer or node defines it. Export the model again.",
         Quoted(graph.captures[0]));
  }
  // Made-up names must keep clear of those that come later in the file.
  for (const Value& input : graph.inputs) names_.Reserve(input.name);
  for (const Value& initializer : graph.initializers) names_.Reserve(initializer.name);
  for (const Node& node : graph.nodes) {
    for (const std::string& output : node.outputs) names_.Reserve(output);
  }
  ReserveNodeNames(graph);

  frames_.push_back({&graph, 0});
  for (const Value& input : graph.inputs) draft_.AddInput(0, Define(input.name), input.type);
  ConvertBody(graph);
  const auto require_tensor = [&](const Value& value, const char* role) {
    if (!value.is_sequence && !value.is_optional && IsTensor(value.name)) return;
    Refuse(fmt::format("{} that is a sequence or an optional", role), Quoted(value.name));
  };
  for (const Value& input : graph.inputs) require_tensor(input, "an input");
  for (const Value& output : graph.outputs) require_tensor(output, "an output");
  refusals_.FailIfAny("ONNX");
  std::vector<Variable> outputs;
  for (const Value& output : graph.outputs) outputs.push_back({output.name, output.type});
  draft_.SetOutputs(0, std::move(outputs));
  return draft_.Finish();
}

std::vector<std::string> Converter::ConvertSubGraph(const Graph& graph, int block,
                                                    const std::vector<std::string>& arguments) {
  converted_graphs_.insert(&graph);
  frames_.push_back({&graph, block});
  for (size_t i = 0; i < graph.inputs.size(); ++i) {
    frames_.back().variables[graph.inputs[i].name] = arguments[i];
  }
  std::vector<std::string> results = ConvertBody(graph);
  frames_.pop_back();
  return results;
}

void Converter::ReserveNodeNames(const Graph& graph) {
  for (const Node& node : graph.nodes) {
    names_.Reserve(node.name);
    for (const Graph* inner : SubGraphsOf(node)) ReserveNodeNames(*inner);
  }
}

std::vector<std::string> Converter::ConvertBody(const Graph& graph) {
  const auto check = [&](const Value& value, const char* role) {
    if (value.unsupported.empty()) return;
    Refuse(fmt::format("{} that is {}", role, value.unsupported), Quoted(value.name));
  };
  for (const Value& input : graph.inputs) check(input, "an input");
  for (const Value& output : graph.outputs) check(output, "an output");
  for (const Value& initializer : graph.initializers) {
    const std::string name = Define(initializer.name);
    if (initializer.tensor.defined()) draft_.AddInitializer(name, initializer.tensor);
    if (IsRead(initializer.name)) check(initializer, "an initializer");
  }
  for (const Node& node : graph.nodes) ConvertNode(node);
  std::vector<std::string> results;
  for (const Value& output : graph.outputs) results.push_back(Resolve(output.name));
  return results;
}

void Converter::ConvertNode(const Node& node) {
  Op origin = {.name = OpName(node)};
  origin.sources = {{node.name.empty() ? origin.name : node.name, node.type}};
  for (const std::string& input : node.inputs) {
    origin.inputs.push_back(input.empty() ? "" : Resolve(input));
  }
  for (const std::string& output : node.outputs) {
    origin.outputs.push_back(output.empty() ? "" : Define(output));
  }
  ApplyRule(node, origin);
  // The sub-graphs of a node that was refused may hold more to report.
  for (const Graph* inner : SubGraphsOf(node)) {
    if (converted_graphs_.contains(inner)) continue;
    const std::vector<std::string> unknown(inner->inputs.size(), names_.Take("unknown"));
    ConvertSubGraph(*inner, draft_.AddBlock(block()), unknown);
  }
}

void Converter::ApplyRule(const Node& node, const Op& origin) {
  const std::string example = "node " + Quoted(origin.sources[0].name);
  const Rule rule = FindRule(node.domain.empty() ? node.type : node.domain + "." + node.type);
  if (!rule) {
    const std::string domain = node.domain.empty() ? "ai.onnx" : Printable(node.domain);
    return Refuse(fmt::format("the op {} of the domain {}", Printable(node.type), domain), example);
  }
  if (opset_ == 0 && node.domain.empty()) {
    return Refuse("standard ops in a model that names no opset for them, and may be truncated",
                  example);
  }
  NodeContext context(*this, node, origin);
  try {
    const std::string result = rule(context);
    Append(block(), node, context.TakeFinalOps(result));
  } catch (const Error& error) {
    Refuse(fmt::format("{} {}", node.type, error.what()), example);
    return;
  }
  for (const std::string& leftover : context.Leftovers()) {
    Refuse(fmt::format("{} {}", node.type, leftover), example);
  }
}

void Converter::Append(int block, const Node& node, std::vector<Op> ops) {
  if (origins_ != nullptr) {
    for (const Op& op : ops) origins_->nodes[op.name] = &node;
  }
  draft_.Append(block, std::move(ops));
}

std::string Converter::OpName(const Node& node) {
  if (node.name.empty()) return names_.Take(node.type);
  return kept_node_names_.insert(node.name).second ? node.name : names_.Take(node.name);
}

std::string Converter::Define(const std::string& name) {
  Frame& frame = frames_.back();
  std::string variable = frames_.size() == 1 ? name : frame.variables[name] = names_.Take(name);
  if (origins_ != nullptr) origins_->values[variable] = {frame.graph->number, name};
  return variable;
}

std::string Converter::Resolve(const std::string& name) const {
  for (size_t depth = frames_.size() - 1; depth > 0; --depth) {
    const auto found = frames_[depth].variables.find(name);
    if (found != frames_[depth].variables.end()) return found->second;
  }
  return name;
}

}  // namespace weir::onnx_import
