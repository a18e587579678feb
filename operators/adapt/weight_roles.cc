#include "operators/adapt/weight_roles.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <functional>

#include "framework/storage.h"
#include "framework/tensor_values.h"
#include "operators/builtins.h"

namespace weir::adapt {
namespace {

bool PassesWeightOn(const Use& use) {
  const Op& op = *use.op;
  if (use.slot != 0) return op.type == "concat";
  return IsView(op) || (IsElementwise(op) && op.inputs.size() == 1) ||
         IsOneOf(op, {"transpose", "slice", "split", "concat", "expand", "tile", "pad", "div"});
}

bool IsLinear(const Op& op) { return IsProduct(op) || op.type == "conv_transpose"; }

bool IsLayer(const Op& op) {
  return IsLinear(op) || IsOneOf(op, {"batch_norm", "layer_norm", "rms_norm"});
}

// Masks are added as zeros and huge negative numbers, or multiplied as zeros and ones.
bool IsMask(const std::vector<double>& values, size_t rank) {
  constexpr double kMaskedOut = -1e4;
  const auto zeros = std::ranges::count(values, 0.0);
  const auto ones = std::ranges::count(values, 1.0);
  return std::ranges::any_of(values, [](double value) { return value <= kMaskedOut; }) ||
         (rank >= 2 && zeros > 0 && ones > 0 && zeros + ones == std::ssize(values));
}

// Every table of sinusoids starts with the sine or the cosine of the position itself.
bool IsPositionTable(const std::vector<double>& values, const Shape& shape) {
  const auto sizes = std::ranges::count_if(shape, [](int64_t size) { return size > 1; });
  if (sizes != 2) return false;
  const auto rows =
      static_cast<size_t>(*std::ranges::find_if(shape, [](int64_t size) { return size > 1; }));
  const auto starts_with = [&](double phase) {
    for (size_t row = 0; row < rows; ++row) {
      const double expected = std::sin(static_cast<double>(row) + phase);
      if (!(std::abs(values[row * (values.size() / rows)] - expected) < 1e-3)) return false;
    }
    return true;
  };
  return rows >= 3 && (starts_with(0) || starts_with(std::acos(0.0)));
}

bool ArePositions(const std::vector<double>& values) {
  double next = 0;
  return values.size() >= 4 &&
         std::ranges::all_of(values, [&](double value) { return value == next++; });
}

// The frequencies of rotary embeddings fall from 1 by a constant factor.
bool AreFrequencies(const std::vector<double>& values) {
  if (values.size() < 4 || values[0] != 1 || !(values[1] > 0 && values[1] < 1)) return false;
  for (size_t i = 2; i < values.size(); ++i) {
    if (!(std::abs(values[i] / values[i - 1] / values[1] - 1) < 1e-2)) return false;
  }
  return true;
}

}  // namespace

WeightRoles::WeightRoles(EditableModel& model) : model_(model), wiring_(model) {
  for (const Block& block : model.blocks) {
    for (const Variable& input : block.inputs) {
      varying_.insert(input.name);
      if (block.parent >= 0) features_.insert(input.name);
    }
  }
  model.ForEachOp([&](const Op& op) {
    std::vector<std::string> reads = op.inputs;
    for (const int child : op.blocks) {
      for (const Variable& output : model.blocks[child].outputs) reads.push_back(output.name);
    }
    const auto reads_from = [&](const std::unordered_set<std::string>& set) {
      return std::ranges::any_of(reads,
                                 [&](const std::string& name) { return set.contains(name); });
    };
    if (IsOneOf(op, {"shape", "size"}) || !reads_from(varying_)) return;
    varying_.insert(op.outputs.begin(), op.outputs.end());
    const bool looks_up = op.type == "gather" && !varying_.contains(op.inputs[0]);
    if (IsLayer(op) || looks_up || reads_from(features_)) {
      features_.insert(op.outputs.begin(), op.outputs.end());
    }
  });
}

Destinations WeightRoles::Follow(const std::string& variable) const {
  std::vector<Use> uses;
  AddUses(variable, uses);
  Destinations found;
  Trace(std::move(uses), found);
  return found;
}

Destinations WeightRoles::Follow(const Use& use) const {
  Destinations found;
  Trace({use}, found);
  return found;
}

void WeightRoles::AddUses(const std::string& variable, std::vector<Use>& uses) const {
  const std::span<const Use> direct = wiring_.Uses(variable);
  uses.insert(uses.end(), direct.begin(), direct.end());
  for (const std::string& result : wiring_.BranchResults(variable)) AddUses(result, uses);
}

void WeightRoles::Trace(std::vector<Use> pending, Destinations& found) const {
  std::unordered_set<const Op*> passed;
  for (size_t next = 0; next < pending.size(); ++next) {
    const Use use = pending[next];
    const Op& op = *use.op;
    found.is_statistic |= IsStatistic(use);
    // A class token is joined to the patches.
    const bool is_token = op.type == "concat" && Varies(op);
    if (KnownOps().Get(op.type).input(use.slot).weight || is_token) {
      found.weights.push_back(use);
    } else if (PassesWeightOn(use) && !Varies(op) && passed.insert(&op).second) {
      found.passed.push_back(&op);
      for (const std::string& output : op.outputs) AddUses(output, pending);
    }
  }
}

bool WeightRoles::Varies(const Op& op) const {
  return !op.outputs.empty() && varying_.contains(op.outputs[0]);
}

bool WeightRoles::FeedsSoftmax(const Op& op) const {
  return std::ranges::any_of(wiring_.Uses(op.outputs[0]),
                             [](const Use& use) { return use.op->type == "softmax"; });
}

std::string WeightRoles::LayerOfBias(const Use& use) const {
  const Op* layer = use.op;
  if (layer->type == "add") {
    layer = wiring_.Writer(layer->inputs[1 - use.slot]);
  } else if (use.slot != 2) {
    return "";
  }
  if (layer == nullptr || !IsLinear(*layer) || varying_.contains(layer->inputs[1])) return "";
  // Each use of a shared layer may have a transpose of its own.
  std::string weights = layer->inputs[1];
  for (const Op* op = wiring_.Writer(weights); op != nullptr && !op->inputs.empty();
       op = wiring_.Writer(weights)) {
    weights = op->inputs[0];
  }
  return weights;
}

std::string WeightRoles::WhyFixed(const Tensor& value, const Use& use) const {
  const Op& op = *use.op;
  if (!model_.is_exported() || CameFrom(op, "PRelu")) return "";
  // A small operand of a matrix product may be a list of frequencies.
  constexpr int64_t kMaxFrequencies = 1024;
  if (IsLayer(op) && (op.type != "matmul" || value.size() > kMaxFrequencies)) return "";
  if (IsInsideGroupNorm(op) && IsUniform(value)) return "a part of a group norm";
  const bool is_arithmetic = IsOneOf(op, {"add", "sub", "mul"});
  const bool is_bias = !LayerOfBias(use).empty();

  const std::vector<double> values = ValuesAs<double>(Storage::Peek(value));
  if (ArePositions(values) || AreFrequencies(values) || IsPositionTable(values, value.shape())) {
    return "a position table";
  }
  if (op.type == "concat") {
    const bool is_token = value.shape().rank() == 3 && value.shape()[1] == 1;
    if (!is_token && IsUniform(value)) return "padding";
  } else if (!is_arithmetic) {
    return "";
  }
  if (value.size() == 1 && !is_bias) return "a scalar";
  const bool masks_nothing = op.type == "add" && !is_bias && FeedsSoftmax(op) && IsUniform(value);
  if (masks_nothing || IsMask(values, value.shape().rank())) return "a mask";
  if (is_arithmetic && Varies(op) && !features_.empty() && !features_.contains(op.outputs[0])) {
    return "it scales or shifts the input";
  }
  return RepeatsOverBatch(value) ? "a copy for each example of the exported batch" : "";
}

// An exporter that folds constants expands a class token, say, to its fixed batch size.
bool WeightRoles::RepeatsOverBatch(const Tensor& value) const {
  const Shape& shape = value.shape();
  const auto has_that_batch = [&](const Variable& input) {
    const std::optional<Dims>& dims = input.type.dims;
    return dims && !dims->empty() && dims->front() == shape[0];
  };
  return shape.rank() >= 3 && shape[0] > 1 && value.size() > shape[0] &&
         std::ranges::any_of(model_.blocks[0].inputs, has_that_batch) && IsUniformAlong(value, 0);
}

// PyTorch writes a group norm as an InstanceNormalization by ones and zeros, between reshapes.
bool WeightRoles::IsInsideGroupNorm(const Op& op) const {
  const Op* before = &op;
  while (before != nullptr && CameFrom(*before, "InstanceNormalization") &&
         !before->inputs.empty()) {
    before = wiring_.Writer(before->inputs[0]);
  }
  return before != nullptr && before != &op && CameFrom(*before, "Reshape");
}

std::string WeightRoles::WhyFixed(const Tensor& value, const std::vector<Use>& uses) const {
  std::string reason;
  for (const Use& use : uses) {
    reason = WhyFixed(value, use);
    if (reason.empty()) break;
  }
  return reason;
}

bool IsStatistic(const Use& use) { return use.op->type == "batch_norm" && use.slot >= 3; }

bool CanBeWeight(const Tensor& value) {
  return IsFloat(value.dtype()) && value.shape().rank() > 0 && value.size() > 0;
}

bool IsUniform(const Tensor& value) { return IsUniformAlong(value.Reshaped({value.size()}), 0); }

bool IsUniformAlong(const Tensor& value, size_t axis) {
  if (value.size() == 0) return true;
  const Tensor loaded = Storage::Peek(value);
  size_t slice = SizeOf(value.dtype());
  for (size_t inner = axis + 1; inner < value.shape().rank(); ++inner) {
    slice *= static_cast<size_t>(value.shape()[inner]);
  }
  const size_t group = slice * static_cast<size_t>(value.shape()[axis]);
  const auto* bytes = static_cast<const char*>(loaded.data());
  for (size_t start = 0; start < loaded.bytes(); start += group) {
    if (std::memcmp(bytes + start, bytes + start + slice, group - slice) != 0) return false;
  }
  return true;
}

}  // namespace weir::adapt
