#include "operators/adapt/model_facts.h"

#include <algorithm>
#include <set>
#include <utility>

#include "framework/ir/type_relations.h"
#include "framework/tensor_values.h"
#include "operators/builtins.h"
#include "weir/error.h"

namespace weir::adapt {
namespace {

constexpr int64_t kMaxFoldedElements = 1 << 16;
constexpr int64_t kMaxListedElements = 64;

bool IsSmall(const Facts& facts) {
  const std::optional<Shape> shape = facts.type.shape();
  return shape && shape->element_count() <= kMaxFoldedElements;
}

}  // namespace

ModelFacts::ModelFacts(const EditableModel& model, std::optional<int64_t> batch) {
  for (const Persistable& persistable : model.persistables) {
    Facts facts = Facts::Of(model.scope.Get(persistable.name));
    if (persistable.is_parameter) facts.constant = {};
    Define(persistable.name, std::move(facts));
  }
  for (Variable input : model.blocks[0].inputs) {
    if (batch && input.type.dims && !input.type.dims->empty()) input.type.dims->front() = *batch;
    Define(input.name, {input.type});
  }
  Walk(model, 0);
}

const Facts& ModelFacts::operator[](const std::string& variable) const {
  static const Facts nothing;
  const auto found = facts_.find(variable);
  return found == facts_.end() ? nothing : found->second;
}

TensorType ModelFacts::type(const std::string& variable) const {
  TensorType type = (*this)[variable].type;
  if (!type.dims) return type;
  for (Dim& dim : *type.dims) {
    if (dim.name().starts_with('?')) dim = {};
  }
  return type;
}

const Dims* ModelFacts::dims(const std::string& variable) const {
  const std::optional<Dims>& known = (*this)[variable].type.dims;
  return known ? &*known : nullptr;
}

std::optional<Dims> ModelFacts::elements(const std::string& variable) const {
  const Facts& facts = (*this)[variable];
  if (facts.elements) return facts.elements;
  const std::optional<Shape> shape = facts.type.shape();
  if (!IsInteger(facts.type.dtype) || !shape || shape->element_count() > kMaxListedElements) {
    return std::nullopt;
  }
  if (!facts.constant.defined()) return Dims(shape->element_count());
  const std::vector<int64_t> values = ValuesAs<int64_t>(facts.constant);
  return Dims(values.begin(), values.end());
}

std::optional<std::vector<int64_t>> ModelFacts::numbers(const std::string& variable) const {
  const Tensor& value = (*this)[variable].constant;
  if (!value.defined() || !IsInteger(value.dtype())) return std::nullopt;
  return ValuesAs<int64_t>(value);
}

void ModelFacts::Walk(const EditableModel& model, int block) {
  for (const Op& op : model.blocks[block].ops) {
    for (const int child : op.blocks) Walk(model, child);
    std::vector<Facts> outputs(op.outputs.size());
    try {
      if (op.blocks.empty()) outputs = OfOutputs(model, op);
    } catch (const Error&) {
      // A branch may be wrong for these inputs and never taken.
      if (block == 0) throw;
      ++refusals_;
    }
    if (op.type == kIfOp) outputs = OfBranches(model, op);
    if (IsOneOf(op, {"equal", "where"})) TrackComparison(op, outputs[0]);
    for (size_t i = 0; i < outputs.size(); ++i) Define(op.outputs[i], std::move(outputs[i]));
  }
}

std::vector<Facts> ModelFacts::OfBranches(const EditableModel& model, const Op& op) const {
  std::vector<Facts> outputs(op.outputs.size());
  for (size_t i = 0; i < outputs.size(); ++i) {
    const TensorType& a = (*this)[model.blocks[op.blocks[0]].outputs[i].name].type;
    const TensorType& b = (*this)[model.blocks[op.blocks[1]].outputs[i].name].type;
    outputs[i].type = CommonType(a, b);
  }
  return outputs;
}

std::vector<Facts> ModelFacts::OfOutputs(const EditableModel& model, const Op& op) const {
  if (op.type == kConstantOp) return {Facts::Of(op.attributes.at("value").AsTensor())};
  std::vector<const Facts*> inputs;
  std::vector<Tensor> values;
  bool is_constant = !KnownOps().Get(op.type).has_effects();
  for (const std::string& name : op.inputs) {
    inputs.push_back(name.empty() ? nullptr : &(*this)[name]);
    values.push_back((*this)[name].constant);
    is_constant &= name.empty() || values.back().defined();
  }
  std::vector<Facts> outputs = Infer(KnownOps().View(op), inputs);
  if (outputs.empty()) return outputs;
  if (const Tensor value = ValueFromElements(outputs[0]); value.defined())
    return {Facts::Of(value)};
  if (is_constant && std::ranges::all_of(outputs, IsSmall)) {
    std::ranges::transform(model.evaluate(op, values), outputs.begin(), Facts::Of);
  }
  return outputs;
}

// PyTorch writes the target of `expand` as where(equal(sizes, -1), 1, sizes).
void ModelFacts::TrackComparison(const Op& op, Facts& output) {
  const size_t first = op.type == "where" ? 1 : 0;
  const std::optional<Dims> a = elements(op.inputs[first]);
  const std::optional<Dims> b = elements(op.inputs[first + 1]);
  const Dims* dims = output.type.dims ? &*output.type.dims : nullptr;
  if (!a || !b || a->size() != b->size() || dims == nullptr || *dims != Dims{std::ssize(*a)})
    return;
  if (op.type == "equal") {
    std::vector<bool> equal;
    for (size_t i = 0; i < a->size(); ++i) {
      if ((*a)[i].is_unknown() || (*b)[i] != -1) return;
      equal.push_back((*a)[i] == -1);
    }
    comparisons_[op.outputs[0]] = std::move(equal);
    return;
  }
  const auto condition = comparisons_.find(op.inputs[0]);
  if (condition == comparisons_.end() || condition->second.size() != a->size()) return;
  Dims& chosen = output.elements.emplace();
  for (size_t i = 0; i < a->size(); ++i) chosen.push_back(condition->second[i] ? (*a)[i] : (*b)[i]);
}

void ModelFacts::Define(const std::string& variable, Facts facts) {
  if (facts.type.dims) {
    for (Dim& dim : *facts.type.dims) {
      if (dim.is_unknown()) dim = "?" + std::to_string(++unnamed_);
    }
  }
  facts_[variable] = std::move(facts);
}

bool EqualProducts(std::span<const Dim> a, std::span<const Dim> b) {
  const auto factors = [](std::span<const Dim> dims) {
    std::pair<Dim, std::multiset<std::string>> product(1, {});
    for (const Dim& dim : dims) {
      if (dim.is_number()) {
        product.first = Product(product.first, dim);
      } else {
        product.second.insert(dim.name());
      }
    }
    return product;
  };
  return factors(a) == factors(b);
}

}  // namespace weir::adapt
