#include "framework/passes/pattern.h"

#include <algorithm>
#include <cmath>

#include "framework/tensor_values.h"
#include "platform/fail.h"

namespace weir {

Pattern Pattern::As(std::string name) const {
  Pattern labelled = *this;
  if (kind == Kind::kEither) {
    for (Pattern& alternative : labelled.parts) alternative = alternative.As(name);
  } else {
    labelled.label = std::move(name);
  }
  return labelled;
}

namespace pattern {

Pattern Any(std::string label) { return {Pattern::Kind::kAny, std::move(label)}; }

Pattern Constant(std::string label) { return {Pattern::Kind::kConstant, std::move(label)}; }

Pattern Weight(std::string label) { return {Pattern::Kind::kWeight, std::move(label)}; }

Pattern Scalar(std::string label) { return {Pattern::Kind::kScalar, std::move(label)}; }

Pattern Number(double value) { return {.kind = Pattern::Kind::kScalar, .number = value}; }

Pattern Call(std::string op_type, std::vector<Pattern> inputs) {
  return {.kind = Pattern::Kind::kOp, .op_type = std::move(op_type), .parts = std::move(inputs)};
}

Pattern Either(std::vector<Pattern> alternatives) {
  return {.kind = Pattern::Kind::kEither, .parts = std::move(alternatives)};
}

}  // namespace pattern

bool Match::Find(const Pattern& pattern, const Node& root, const Graph& graph,
                 const ProducerOf& producer_of, const std::function<bool(const Match&)>& accept) {
  Match match(graph, root, producer_of);
  return match.MatchVariable(pattern, root.op.outputs[0], nullptr, [&] { return accept(match); });
}

bool Match::has(std::string_view label) const {
  return std::ranges::find(parts_, label, &Part::label) != parts_.end();
}

const Match::Part& Match::At(std::string_view label) const {
  const auto found = std::ranges::find(parts_, label, &Part::label);
  if (found == parts_.end()) Fail("the pattern has no part labelled {}.", label);
  return *found;
}

double Match::number(std::string_view label) const {
  return ValuesAs<double>(facts(label).constant)[0];
}

std::vector<const Node*> Match::nodes() const {
  std::vector<const Node*> nodes;
  for (const Part& part : parts_) {
    if (part.node != nullptr && std::ranges::count(nodes, part.node) == 0)
      nodes.push_back(part.node);
  }
  return nodes;
}

std::vector<std::string> Match::leaves() const {
  std::vector<std::string> leaves;
  for (const Part& part : parts_) {
    if (part.node == nullptr) leaves.push_back(part.variable);
  }
  return leaves;
}

bool Match::IsScalar(const Pattern& pattern, const std::string& variable,
                     const Node& reader) const {
  const Tensor& value = graph_.FactsOf(variable).constant;
  if (!value.defined() || value.size() != 1) return false;
  const auto has_its_rank = [&](const std::string& other) {
    const std::optional<Dims>& dims = graph_.FactsOf(other).type.dims;
    return other != variable && dims && dims->size() >= value.shape().rank();
  };
  if (value.shape().rank() > 0 && std::ranges::none_of(reader.op.inputs, has_its_rank))
    return false;
  if (!pattern.number) return IsFloat(value.dtype());
  const double error = std::abs(ValuesAs<double>(value)[0] - *pattern.number);
  const double tolerance = value.dtype() == DType::kF32 ? 2e-7 : 1e-15;
  return error <= tolerance * std::abs(*pattern.number);
}

bool Match::MatchVariable(const Pattern& pattern, const std::string& variable, const Node* reader,
                          const Continuation& rest) {
  using Kind = Pattern::Kind;
  if (pattern.kind == Kind::kEither) {
    return std::ranges::any_of(pattern.parts, [&](const Pattern& alternative) {
      return MatchVariable(alternative, variable, reader, rest);
    });
  }
  if (!pattern.label.empty() && has(pattern.label)) {
    return At(pattern.label).variable == variable && rest();
  }
  const Facts& known = graph_.FactsOf(variable);
  const Node* node = nullptr;
  if (pattern.kind == Kind::kOp) {
    node = reader == nullptr ? &root_ : producer_of_(variable);
    if (node == nullptr || node->op.type != pattern.op_type) return false;
  } else if (reader == nullptr || (pattern.kind == Kind::kConstant && !known.constant.defined()) ||
             (pattern.kind == Kind::kWeight && !known.constant.defined() && !known.is_state) ||
             (pattern.kind == Kind::kScalar && !IsScalar(pattern, variable, *reader))) {
    return false;
  }
  parts_.push_back({pattern.label, variable, node});
  const bool matched = node == nullptr ? rest()
                                       : MatchInputs(pattern, *node, 0, false, rest) ||
                                             (graph_.ops->Get(node->op.type).traits.commutative &&
                                              MatchInputs(pattern, *node, 0, true, rest));
  parts_.pop_back();
  return matched;
}

bool Match::MatchInputs(const Pattern& pattern, const Node& node, size_t index, bool swapped,
                        const Continuation& rest) {
  if (index == pattern.parts.size()) return rest();
  const size_t input = swapped ? 1 - index : index;
  if (input >= node.op.inputs.size() || node.op.inputs[input].empty()) return false;
  return MatchVariable(pattern.parts[index], node.op.inputs[input], &node,
                       [&] { return MatchInputs(pattern, node, index + 1, swapped, rest); });
}

}  // namespace weir
