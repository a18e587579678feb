#include "framework/backward/backward.h"

#include <algorithm>
#include <utility>

#include "framework/backward/frame.h"
#include "framework/ir/program_names.h"
#include "framework/kernel_registry.h"
#include "framework/tensor_values.h"
#include "platform/fail.h"
#include "platform/strings.h"

namespace weir {
namespace {

using Names = std::vector<std::string>;

// Enough for the scalars, shapes and axes that exporters store as initializers.
constexpr int64_t kMaxAssumedElements = 64;

Preference AttributeOf(const Op& op) {
  const auto found = op.attributes.find(kUseMkldnnAttribute);
  if (found == op.attributes.end()) return {};
  return {found->second.AsBool() ? kOneDnnLibrary : kCpuLibrary};
}

// Files give one name to sizes that differ, so no two are taken for equal.
TensorType WithoutNames(TensorType type) {
  if (!type.dims) return type;
  std::ranges::replace_if(*type.dims, &Dim::is_named, Dim());
  return type;
}

void DescribeSources(const Model& model, const Names& kept, Graph& graph) {
  for (const auto& [name, type] : model.program.inputs()) {
    graph.facts[name] = {WithoutNames(type)};
    graph.blocks[0].inputs.push_back(name);
  }
  const std::unordered_set<std::string> updated = graph.UpdatedPersistables();
  for (const auto& [name, type, is_parameter] : model.program.persistables()) {
    const Tensor value = model.scope.Find(name);
    if (value.defined() && value.size() <= kMaxAssumedElements && !is_parameter &&
        !updated.contains(name) && std::ranges::count(kept, name) == 0) {
      graph.facts[name] = Facts::Of(value);
      continue;
    }
    const bool is_declared = type.dims && type.dtype != DType::kUnknown;
    graph.facts[name] = {
        .type = is_declared || !value.defined() ? WithoutNames(type) : Facts::Of(value).type,
        .is_state = true};
    graph.blocks[0].inputs.push_back(name);
  }
}

Names SourcesOf(const Program& program, const BackwardOptions& options, const Graph& graph) {
  Names sources;
  for (const std::string& name : options.with_respect_to) {
    const Facts& facts = graph.FactsOf(name);
    if (!IsFloat(facts.type.dtype)) {
      Fail("cannot take a gradient by {}, which is {}. Name variables that are declared as floats.",
           Quoted(name), ToString(facts.type));
    }
    if (facts.constant.defined()) {
      Fail("cannot take a gradient by {}, which is a constant. Make it a parameter or an input.",
           Quoted(name));
    }
    if (std::ranges::count(options.stop_gradient, name) > 0) {
      Fail("{} is in both with_respect_to and stop_gradient. Keep it in one.", Quoted(name));
    }
    if (std::ranges::count(sources, name) == 0) sources.push_back(name);
  }
  if (!sources.empty()) return sources;
  for (const Persistable& persistable : program.persistables()) {
    if (persistable.is_parameter) sources.push_back(persistable.name);
  }
  return sources;
}

// The op that writes the loss, or a stand-in if none does.
Node WriterOf(const Graph& graph, const std::string& loss) {
  for (const Node& node : graph.blocks[0].nodes) {
    if (std::ranges::count(node.op.outputs, loss) > 0) return node;
  }
  return {{.type = kIdentityOp, .name = loss}};
}

void Seed(const std::string& loss, const Node& writer, Frame& frame) {
  const Activity& activity = frame.pass().activity;
  if (!activity.Contains(loss)) return;
  Node as_loss = writer;
  as_loss.op.role = OpRole::kLoss;
  frame.Emit(as_loss, [&](Emitter& e) {
    const Tensor one = TensorOf<double>(activity.DTypeOf(loss), {}, {1});
    frame.Accumulate(loss,
                     e.Call("constant_of_shape", {e.Call("shape", {loss})}, {{"value", one}}));
  });
}

// Names each gradient as soon as it is complete, so that it can be sent off while the rest is
// computed. A source that nothing reaches gets zeros or is left out.
std::vector<Gradient> PropagateTo(const Names& sources, bool with_zeros, const Node& writer,
                                  Frame& frame) {
  const Graph& forward = frame.pass().forward;
  const std::vector<Node>& nodes = forward.blocks[0].nodes;
  std::unordered_map<std::string, size_t> first_readers;
  for (size_t index = 0; index < nodes.size(); ++index) {
    forward.ForEachRead(nodes[index],
                        [&](const std::string& name) { first_readers.emplace(name, index); });
  }
  // For each node, the sources whose gradients are complete after its own; last, those never read.
  std::vector<std::vector<size_t>> complete(nodes.size() + 1);
  for (size_t i = 0; i < sources.size(); ++i) {
    complete[first_readers.emplace(sources[i], nodes.size()).first->second].push_back(i);
  }

  std::vector<Gradient> gradients(sources.size());
  for (size_t index = complete.size(); index-- > 0;) {
    if (index < nodes.size()) Differentiate(nodes[index], frame);
    for (const size_t i : complete[index]) {
      if (!with_zeros && frame.Gradient(sources[i]).empty()) continue;
      gradients[i] = {sources[i], frame.pass().result.names.Take(sources[i] + "@GRAD")};
      frame.AppendAlias(frame.GradientOrZeros(sources[i], writer), gradients[i].gradient);
    }
  }
  std::erase_if(gradients, [](const Gradient& gradient) { return gradient.variable.empty(); });
  return gradients;
}

// By the time that the new ops run, such a persistable may no longer hold what the forward op read.
void RefuseUpdatedValues(const Graph& result, const std::unordered_set<std::string>& updated) {
  for (const GraphBlock& block : result.blocks) {
    for (const Node& node : block.nodes) {
      const Op& op = node.op;
      for (size_t i = 0; i < op.inputs.size(); ++i) {
        if (!updated.contains(op.inputs[i]) || result.ops->Get(op.type).input(i).shape_only)
          continue;
        Fail(
            "the gradient of {} needs {}, which the program updates before the backward pass. "
            "Append that update after AppendBackward, or let the op read an identity of it.",
            Quoted(op.sources.empty() ? op.name : op.sources[0].name), Quoted(op.inputs[i]));
      }
    }
  }
}

void CopyBlock(const Graph& graph, int from, Program& program, int to) {
  for (const Node& node : graph.blocks[from].nodes) {
    Op op = node.op;
    for (int& child : op.blocks) {
      const GraphBlock& block = graph.blocks[child];
      const int copy = program.AddBlock(to);
      for (const std::string& input : block.inputs) program.AddInput(copy, {input});
      CopyBlock(graph, child, program, copy);
      std::vector<Variable> outputs;
      outputs.reserve(block.outputs.size());
      for (const std::string& output : block.outputs) outputs.push_back({output});
      program.SetOutputs(copy, std::move(outputs));
      child = copy;
    }
    program.AppendOp(to, std::move(op));
  }
}

}  // namespace

std::vector<Gradient> AppendBackward(Model& model, const std::string& loss,
                                     const BackwardOptions& options, const OpRegistry& ops,
                                     const Fusions& fusions, const FolderFactory& make_folder) {
  // As outputs, these survive the passes under their own names.
  Names kept = options.with_respect_to;
  kept.insert(kept.end(), options.stop_gradient.begin(), options.stop_gradient.end());
  kept.push_back(loss);
  Graph forward(model.program, ops, {}, kept, AttributeOf);
  forward.Prune();
  DescribeSources(model, options.with_respect_to, forward);
  RecognizeComposites(forward, make_folder(forward), fusions);

  const Names sources = SourcesOf(model.program, options, forward);
  const Activity activity(forward, sources, options.stop_gradient);
  Graph result(Program(), ops, {}, {}, AttributeOf);
  result.names = UniqueNames(&forward.names);
  const Names visible = VariablesOfBlockZero(model.program);
  BackwardPass pass{forward, activity, {visible.begin(), visible.end()}, result};
  Frame frame(pass, nullptr);
  const Node writer = WriterOf(forward, loss);
  Seed(loss, writer, frame);
  std::vector<Gradient> gradients =
      PropagateTo(sources, !options.with_respect_to.empty(), writer, frame);
  for (const Gradient& gradient : gradients) result.blocks[0].outputs.push_back(gradient.gradient);
  if (gradients.empty()) {
    Fail(
        "no gradient flows from {} to a parameter. Give a float that depends on one which is not "
        "frozen, or name inputs in with_respect_to.",
        Quoted(loss));
  }
  result.Prune();
  RefuseUpdatedValues(result, forward.UpdatedPersistables());
  CopyBlock(result, 0, model.program, 0);
  return gradients;
}

}  // namespace weir
