// Finds the parameters, and undoes the exporter's merging of equal tensors.

#include <algorithm>
#include <map>
#include <utility>

#include "operators/adapt/adapt.h"
#include "operators/adapt/weight_roles.h"
#include "operators/builtins.h"
#include "platform/counted.h"
#include "platform/fail.h"

namespace weir::adapt {
namespace {

void LiftConstants(EditableModel& model) {
  const WeightRoles roles(model);
  std::unordered_set<std::string> lifted;
  model.ForEachOp([&](const Op& op) {
    if (op.type != kConstantOp) return;
    const Tensor& value = op.attributes.at("value").AsTensor();
    if (!CanBeWeight(value)) return;
    const Destinations destinations = roles.Follow(op.outputs[0]);
    const bool is_weight = CameFrom(op, "Constant") && !destinations.weights.empty();
    if (!is_weight && !destinations.is_statistic) return;
    model.SetPersistable(op.outputs[0], value, false);
    lifted.insert(op.outputs[0]);
  });
  model.RemoveWriters(lifted);
}

// PyTorch's TorchScript exporter keeps one of several equal tensors, and derives the others from
// it with Identity nodes. Returns how many weights and how many statistics it untied.
std::pair<int, int> UntieIdentities(EditableModel& model, bool keep_ties) {
  const WeightRoles roles(model);
  std::unordered_map<std::string, std::string> tied;
  std::unordered_map<std::string, size_t> untied_from;
  std::unordered_set<std::string> untied;
  std::pair<int, int> counts;
  model.ForEachOp([&](const Op& op) {
    if (op.type != kIdentityOp || !CameFrom(op, "Identity")) return;
    const auto earlier = tied.find(op.inputs[0]);
    const std::string source = earlier == tied.end() ? op.inputs[0] : earlier->second;
    const std::string& alias = op.outputs[0];
    if (model.FindPersistable(source) == nullptr) return;
    tied[alias] = source;
    const Tensor value = model.scope.Get(source);
    if (!CanBeWeight(value) || roles.wiring().IsBlockOutput(alias)) return;
    const Destinations destinations = roles.Follow(alias);
    const bool is_last = roles.wiring().Uses(op.inputs[0]).size() == untied_from[op.inputs[0]] + 1;
    if (!destinations.is_statistic && (keep_ties || is_last || destinations.weights.empty() ||
                                       !roles.WhyFixed(value, destinations.weights).empty())) {
      return;
    }
    tied.erase(alias);
    ++untied_from[op.inputs[0]];
    ++(destinations.is_statistic ? counts.second : counts.first);
    model.SetPersistable(alias, value, false);
    untied.insert(alias);
  });
  model.RemoveWriters(untied);
  return counts;
}

// Uses with the same key go on sharing a tensor. Merged tensors are told from weights that are
// truly shared by being the biases of different layers, or by holding one number throughout.
std::string SharingKey(const WeightRoles& roles, const Tensor& value, const Use& use,
                       bool keep_ties) {
  std::string own = fmt::format("use {} {}", use.slot, use.op->name);
  const Destinations destinations = roles.Follow(use);
  if (destinations.is_statistic) return own;
  if (keep_ties) return "shared";
  if (destinations.weights.empty() || !roles.WhyFixed(value, destinations.weights).empty()) {
    return "fixed";
  }
  const std::string layer = roles.LayerOfBias(destinations.weights[0]);
  if (!layer.empty()) return "bias of " + layer;
  return IsUniform(value) ? own : "shared";
}

// PyTorch's dynamo exporter lets many nodes read the one tensor that it keeps.
std::pair<int, int> UntieReaders(EditableModel& model, bool keep_ties) {
  const WeightRoles roles(model);
  std::vector<std::pair<Use, std::string>> edits;
  std::pair<int, int> counts;
  for (const Persistable& persistable : std::vector(model.persistables)) {
    const Tensor value = model.scope.Get(persistable.name);
    const std::span<const Use> uses = roles.wiring().Uses(persistable.name);
    if (!CanBeWeight(value) || uses.size() < 2) continue;
    std::map<std::string, std::string> copies;
    for (const Use& use : uses) {
      const InputDef& input = KnownOps().Get(use.op->type).input(use.slot);
      if (input.shape_only) continue;
      const std::string key = SharingKey(roles, value, use, keep_ties);
      // A weight that is also normed or measured is still one weight.
      if (key == "fixed" && !IsUniform(value)) continue;
      const auto [copy, is_new] = copies.emplace(key, persistable.name);
      if (is_new && copies.size() > 1) {
        const bool is_bias = !roles.LayerOfBias(use).empty();
        copy->second = model.names.Take(use.op->name + "." + (is_bias ? "bias" : input.name));
        model.SetPersistable(copy->second, value, false);
        ++(IsStatistic(use) ? counts.second : counts.first);
      }
      edits.emplace_back(use, copy->second);
    }
  }
  for (const auto& [use, name] : edits) use.variable() = name;
  return counts;
}

// The variables to which a gradient can flow back from the output.
std::unordered_set<std::string> FindInfluences(const EditableModel& scorer) {
  const ModelFacts facts(scorer);
  std::unordered_set<std::string> found = {scorer.blocks[0].outputs[0].name};
  const auto is_found = [&](const std::string& name) {
    const DType dtype = facts[name].type.dtype;
    return found.contains(name) && (IsFloat(dtype) || dtype == DType::kUnknown);
  };
  std::vector<const Op*> ops;
  scorer.ForEachOp([&](const Op& op) { ops.push_back(&op); });
  for (auto at = ops.rbegin(); at != ops.rend(); ++at) {
    const Op& op = **at;
    const OpDef& def = KnownOps().Get(op.type);
    if (def.traits.zero_gradient || std::ranges::none_of(op.outputs, is_found)) continue;
    for (size_t slot = 0; slot < op.inputs.size(); ++slot) {
      if (!def.input(slot).shape_only) found.insert(op.inputs[slot]);
    }
    for (const int child : op.blocks) {
      const std::vector<Variable>& results = scorer.blocks[child].outputs;
      for (size_t i = 0; i < results.size(); ++i) {
        if (op.type != kIfOp || is_found(op.outputs[i])) found.insert(results[i].name);
      }
    }
  }
  return found;
}

}  // namespace

void SeparateWeights(EditableModel& model, bool keep_ties, Notices& notices) {
  LiftConstants(model);
  if (!model.is_exported()) return;
  const auto [aliases, aliased_statistics] = UntieIdentities(model, keep_ties);
  const auto [copies, copied_statistics] = UntieReaders(model, keep_ties);
  if (const int count = aliases + copies; count > 0) {
    notices.push_back(fmt::format("Untied {} that the exporter had merged with equal ones.",
                                  Counted(count, "parameter")));
  }
  if (const int count = aliased_statistics + copied_statistics; count > 0) {
    notices.push_back(fmt::format("Gave {} a tensor of {} own.",
                                  Counted(count, "batch-norm statistic"),
                                  count == 1 ? "its" : "their"));
  }
  const WeightRoles roles(model);
  for (Persistable& persistable : model.persistables) {
    const Destinations destinations = roles.Follow(persistable.name);
    persistable.is_parameter = CanBeWeight(model.scope.Get(persistable.name)) &&
                               !destinations.weights.empty() && !destinations.is_statistic;
  }
}

std::vector<Parameter> ListParameters(EditableModel& model, const EditableModel& scorer) {
  const WeightRoles roles(model);
  const std::unordered_set<std::string> influences = FindInfluences(scorer);
  std::vector<Parameter> parameters;
  for (const Persistable& persistable : model.persistables) {
    const Tensor value = model.scope.Get(persistable.name);
    if (!persistable.is_parameter || !IsFloat(value.dtype())) continue;
    const Destinations destinations = roles.Follow(persistable.name);
    Parameter parameter = {.name = persistable.name,
                           .why_fixed = roles.WhyFixed(value, destinations.weights),
                           .affects_output = influences.contains(persistable.name)};
    for (const Use& use : destinations.weights) parameter.readers.push_back(*use.op);
    for (const Op* op : destinations.passed) parameter.readers.push_back(*op);
    for (const Use& use : roles.wiring().Uses(persistable.name)) {
      parameter.readers.push_back(*use.op);
    }
    if (!parameter.readers.empty()) parameters.push_back(std::move(parameter));
  }
  return parameters;
}

std::vector<std::string> ListStatistics(EditableModel& model) {
  const Wiring wiring(model);
  std::vector<std::string> names;
  for (const Persistable& persistable : model.persistables) {
    if (std::ranges::any_of(wiring.Uses(persistable.name), IsStatistic)) {
      names.push_back(persistable.name);
    }
  }
  return names;
}

}  // namespace weir::adapt
