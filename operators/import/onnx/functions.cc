#include "operators/import/onnx/functions.h"

#include <onnx/onnx_pb.h>

#include <algorithm>
#include <map>
#include <string>
#include <tuple>
#include <unordered_map>

#include "framework/ir/unique_names.h"
#include "platform/fail.h"
#include "platform/strings.h"

namespace weir::onnx_import {
namespace {

// Calls and sub-graphs count alike.
constexpr int kMaxDepth = 100;

// Limits what inlining adds. A few functions that call each other twice would fill any memory.
class Allowance {
 public:
  explicit Allowance(size_t model_bytes)
      : limit_(std::min((size_t{8} << 20) + 256 * model_bytes, size_t{256} << 20)) {}

  template <typename Proto>
  void Spend(const Proto& proto) {
    spent_ += sizeof proto + proto.ByteSizeLong();
    if (spent_ <= limit_) return;
    Fail("its functions expand to over {} MiB of nodes. Use Loop.", limit_ >> 20);
  }

 private:
  size_t limit_;
  size_t spent_ = 0;
};

using Nodes = google::protobuf::RepeatedPtrField<onnx::NodeProto>;
using Key = std::tuple<std::string, std::string, std::string>;

// Older ONNX libraries lack overloads and the defaults of attributes.
template <typename Proto>
Key KeyOf(const Proto& proto, const std::string& name) {
  if constexpr (requires { proto.overload(); }) return {proto.domain(), name, proto.overload()};
  return {proto.domain(), name, ""};
}

template <typename Function>
std::map<std::string, const onnx::AttributeProto*> DefaultsOf([[maybe_unused]] const Function& f) {
  std::map<std::string, const onnx::AttributeProto*> defaults;
  if constexpr (requires { f.attribute_proto(); }) {
    for (const auto& attribute : f.attribute_proto()) defaults[attribute.name()] = &attribute;
  }
  return defaults;
}

// Rewrites a function's nodes for one call.
class Instance {
 public:
  Instance(const onnx::FunctionProto& function, const onnx::NodeProto& call, UniqueNames& names,
           Allowance& allowance)
      : function_(function),
        call_(call),
        names_(names),
        allowance_(allowance),
        prefix_((call.name().empty() ? names.Take(call.op_type()) : call.name()) + "/"),
        attributes_(DefaultsOf(function)) {
    if (call.input_size() > function.input_size() || call.output_size() > function.output_size()) {
      Fail("a call of the function {} has too many inputs or outputs. Export the model again.",
           Quoted(function.name()));
    }
    for (const auto& attribute : call.attribute()) attributes_[attribute.name()] = &attribute;
    for (int i = 0; i < function.input_size(); ++i) {
      values_[function.input(i)] = i < call.input_size() ? call.input(i) : "";
    }
  }

  Nodes Write() {
    Nodes aliases;
    for (int i = 0; i < call_.output_size(); ++i) {
      if (call_.output(i).empty()) continue;
      const auto [entry, is_new] = values_.try_emplace(function_.output(i), call_.output(i));
      if (is_new) continue;
      onnx::NodeProto& identity = *aliases.Add();
      identity.set_op_type("Identity");
      identity.add_input(entry->second);
      identity.add_output(call_.output(i));
      allowance_.Spend(identity);
    }
    Nodes nodes = function_.node();
    for (onnx::NodeProto& node : nodes) Rewrite(node);
    nodes.MergeFrom(aliases);
    return nodes;
  }

 private:
  void Rename(std::string& value) {
    if (value.empty()) return;
    const auto [entry, is_new] = values_.try_emplace(value);
    if (is_new) entry->second = names_.Take(prefix_ + value);
    value = entry->second;
  }

  void Rewrite(onnx::GraphProto& graph) {
    for (auto& input : *graph.mutable_input()) Rename(*input.mutable_name());
    for (auto& output : *graph.mutable_output()) Rename(*output.mutable_name());
    for (auto& initializer : *graph.mutable_initializer()) Rename(*initializer.mutable_name());
    for (onnx::NodeProto& node : *graph.mutable_node()) Rewrite(node);
  }

  void Rewrite(onnx::NodeProto& node) {
    node.set_name(names_.Take(prefix_ + (node.name().empty() ? node.op_type() : node.name())));
    for (std::string& input : *node.mutable_input()) Rename(input);
    for (std::string& output : *node.mutable_output()) Rename(output);
    allowance_.Spend(node);
    google::protobuf::RepeatedPtrField<onnx::AttributeProto> written;
    written.Swap(node.mutable_attribute());
    for (onnx::AttributeProto& attribute : written) {
      if (attribute.ref_attr_name().empty()) {
        if (attribute.has_g()) Rewrite(*attribute.mutable_g());
        node.add_attribute()->Swap(&attribute);
      } else if (const auto given = attributes_.find(attribute.ref_attr_name());
                 given != attributes_.end()) {
        allowance_.Spend(*given->second);
        (*node.add_attribute() = *given->second).set_name(attribute.name());
      }
    }
  }

  const onnx::FunctionProto& function_;
  const onnx::NodeProto& call_;
  UniqueNames& names_;
  Allowance& allowance_;
  std::string prefix_;
  std::map<std::string, const onnx::AttributeProto*> attributes_;
  std::unordered_map<std::string, std::string> values_;
};

class Inliner {
 public:
  explicit Inliner(const onnx::ModelProto& model) : allowance_(model.ByteSizeLong()) {
    for (const auto& function : model.functions()) {
      functions_[KeyOf(function, function.name())] = &function;
    }
    ReserveNames(model.graph());
  }

  void Expand(onnx::GraphProto& graph, int depth) {
    Nodes written;
    written.Swap(graph.mutable_node());
    Append(written, graph, depth);
  }

  bool has_inlined() const { return has_inlined_; }

 private:
  void ReserveNames(const onnx::GraphProto& graph) {
    for (const auto& input : graph.input()) names_.Reserve(input.name());
    for (const auto& initializer : graph.initializer()) names_.Reserve(initializer.name());
    for (const auto& node : graph.node()) {
      for (const std::string& output : node.output()) names_.Reserve(output);
      for (const auto& attribute : node.attribute()) {
        if (attribute.has_g()) ReserveNames(attribute.g());
      }
    }
  }

  void Append(Nodes& nodes, onnx::GraphProto& graph, int depth) {
    if (depth > kMaxDepth) {
      Fail("its functions call themselves, or nest more than {} deep. Flatten them.", kMaxDepth);
    }
    for (onnx::NodeProto& node : nodes) {
      const auto called = functions_.find(KeyOf(node, node.op_type()));
      if (called == functions_.end()) {
        for (auto& attribute : *node.mutable_attribute()) {
          if (attribute.has_g()) Expand(*attribute.mutable_g(), depth + 1);
        }
        graph.add_node()->Swap(&node);
        continue;
      }
      has_inlined_ = true;
      Nodes body = Instance(*called->second, node, names_, allowance_).Write();
      Append(body, graph, depth + 1);
    }
  }

  std::map<Key, const onnx::FunctionProto*> functions_;
  UniqueNames names_;
  Allowance allowance_;
  bool has_inlined_ = false;
};

// The nodes are read by the model's opset, which it may leave to its functions to name.
void AdoptOpsets(onnx::ModelProto& model) {
  for (const auto& function : model.functions()) {
    for (const auto& opset : function.opset_import()) {
      const auto is_same = [&](const auto& own) { return own.domain() == opset.domain(); };
      if (std::none_of(model.opset_import().begin(), model.opset_import().end(), is_same)) {
        *model.add_opset_import() = opset;
      }
    }
  }
}

}  // namespace

bool InlineFunctions(onnx::ModelProto& model) {
  if (model.functions().empty()) return false;
  AdoptOpsets(model);
  Inliner inliner(model);
  inliner.Expand(*model.mutable_graph(), 0);
  return inliner.has_inlined();
}

}  // namespace weir::onnx_import
