#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "framework/passes/graph.h"

namespace weir {

// Describes a variable by the ops that make it. Parts with the same label match the same variable.
struct Pattern {
  enum class Kind : uint8_t { kAny, kConstant, kWeight, kScalar, kOp, kEither };

  // Labels an op, and its output.
  Pattern As(std::string name) const;

  Kind kind = Kind::kAny;
  std::string label;
  std::string op_type;
  // The op's first inputs, or the alternatives.
  std::vector<Pattern> parts;
  std::optional<double> number;
};

namespace pattern {

Pattern Any(std::string label);
Pattern Constant(std::string label);
// A constant, or a persistable that the program updates. Either way its shape is known.
Pattern Weight(std::string label);
// A float constant of one element, which leaves the rank of the op that reads it unchanged.
Pattern Scalar(std::string label);
// The same, with this value to within f32's rounding.
Pattern Number(double value);
// The inputs of a commutative op match in either order.
Pattern Call(std::string op_type, std::vector<Pattern> inputs);
Pattern Either(std::vector<Pattern> alternatives);

}  // namespace pattern

// What a pattern matched.
class Match {
 public:
  // Finds the node that writes a variable, if a match may include it.
  using ProducerOf = std::function<const Node*(const std::string&)>;

  // Calls `accept` with each way in which `root` matches, until it returns true.
  static bool Find(const Pattern& pattern, const Node& root, const Graph& graph,
                   const ProducerOf& producer_of, const std::function<bool(const Match&)>& accept);

  bool has(std::string_view label) const;
  const std::string& operator[](std::string_view label) const { return At(label).variable; }
  const Facts& facts(std::string_view label) const { return graph_.FactsOf((*this)[label]); }
  double number(std::string_view label) const;
  const Node& node(std::string_view label) const { return *At(label).node; }
  OpView op(std::string_view label) const { return graph_.ops->View(node(label).op); }

  const Graph& graph() const { return graph_; }
  const Node& root() const { return root_; }
  // Each matched node once, the root first.
  std::vector<const Node*> nodes() const;
  // The variables that the match reads but does not compute.
  std::vector<std::string> leaves() const;

 private:
  struct Part {
    std::string_view label;
    std::string variable;
    const Node* node;
  };
  using Continuation = std::function<bool()>;

  Match(const Graph& graph, const Node& root, const ProducerOf& producer_of)
      : graph_(graph), root_(root), producer_of_(producer_of) {}

  const Part& At(std::string_view label) const;
  bool MatchVariable(const Pattern& pattern, const std::string& variable, const Node* reader,
                     const Continuation& rest);
  bool MatchInputs(const Pattern& pattern, const Node& node, size_t index, bool swapped,
                   const Continuation& rest);
  bool IsScalar(const Pattern& pattern, const std::string& variable, const Node& reader) const;

  const Graph& graph_;
  const Node& root_;
  const ProducerOf& producer_of_;
  std::vector<Part> parts_;
};

}  // namespace weir
