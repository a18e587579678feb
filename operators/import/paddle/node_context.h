#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "operators/import/formula.h"
#include "operators/import/paddle/source.h"

namespace weir::paddle_import {

class Converter;

// Each pair is a slot or attribute of the file, and the key under which the rule asks for it.
using Spellings = std::vector<std::pair<std::string, std::string>>;

// What a rule sees: one Paddle op to read, and an Emitter for the ops that take its place.
//
// Paddle gives the same setting now as an attribute and now as a tensor, so both are read by one
// key, and the tensor wins. A key that the rule does not ask for is reported as unsupported.
class NodeContext : public Emitter {
 public:
  // Hides Emitter::Ints, for which Longs stands.
  using Ints = paddle_import::Ints;

  NodeContext(Converter& converter, const Node& node, const Op& origin, int block);

  const Node& node() const { return node_; }
  const Op& origin() const { return origin_; }
  bool is_legacy() const;
  bool has(std::string_view key) const {
    return inputs_.contains(key) || attributes_.contains(key);
  }
  void Ignore(std::string_view key) { used_.emplace(key); }

  // Tensors.
  bool has_input(std::string_view key) const { return inputs_.contains(key); }
  const Names& inputs(std::string_view key);
  std::string input(std::string_view key);
  TensorType type(std::string_view key);
  Term term(std::string_view key);
  std::vector<Term> terms(std::string_view key);
  int64_t rank(std::string_view key);
  std::optional<int64_t> RankOf(const std::string& input);
  // The input, cast if it has another dtype.
  Term As(std::string_view key, DType dtype);

  // Settings that must be known before the run. Without a fallback, each throws if it is missing.
  bool is_fixed(std::string_view key) { return FixedValue(key).defined(); }
  Tensor value(std::string_view key);
  int64_t integer(std::string_view key, std::optional<int64_t> fallback = {});
  bool flag(std::string_view key, bool fallback) { return integer(key, fallback ? 1 : 0) != 0; }
  double number(std::string_view key, std::optional<double> fallback = {});
  Ints integers(std::string_view key, std::optional<Ints> fallback = {});
  std::string text(std::string_view key, const std::string& fallback);
  // The fallback also stands for Paddle's "undefined".
  DType dtype(std::string_view key, DType fallback);

  // Settings that may be computed: an i64 vector, and a scalar of this dtype.
  std::string List(std::string_view key);
  int64_t length(std::string_view key);
  std::string Number(std::string_view key, DType dtype, std::optional<double> fallback = {});

  Term Cast(const std::string& variable, DType dtype);
  Term Longs(const Ints& values);
  // The sizes of a variable's axes from `start` up to `end`, as an i64 vector.
  Term Sizes(const std::string& variable, int64_t start = 0, int64_t end = Shape::kMaxRank);
  std::string Join(const Names& vectors) { return Call("concat", vectors, {{"axis", 0}}); }
  // Of the first result.
  std::optional<Dims> declared_dims() const;
  // Before version 2.5 Paddle had no rank 0, and gave [1] instead. The declared type tells which.
  std::string AsDeclared(const std::string& result, int64_t rank);

  // Gives an output other than the first, which has a slot in one format and a position in the
  // other.
  void SetOutputs(const std::string& slot, int position, const Names& variables);
  // Writes a `while` that takes the state through `step` a number of times, and returns the last.
  using Step = std::function<std::vector<Term>(const Term& index, const std::vector<Term>& state)>;
  std::vector<Term> Repeat(const Term& count, const std::vector<Term>& initial, const Step& step);

  // For the Converter.
  // Pairs of a name and the variable that SetOutputs gave it.
  const Spellings& other_outputs() const { return other_outputs_; }
  void SetInput(const std::string& key, Names variables) { inputs_[key] = std::move(variables); }
  // Of the inputs that are given one key, the first that is present wins.
  void Respell(const Spellings& spellings);
  OpRole Role();
  Names CallWithBlocks(std::string type, Names inputs, std::vector<int> blocks, size_t count);
  // Returns the ops, which now write each result to the wanted variable.
  std::vector<Op> TakeFinalOps(const Names& results, const Names& wanted);
  // Describes the inputs and attributes that matter but that the rule did not handle.
  Names Leftovers();

 private:
  Tensor FixedValue(std::string_view key);
  // Appends the ops that were written so far to a block.
  void Commit(int block);
  // Gives an op its blocks, and the node's choice of library.
  void Complete(Op& op);

  Converter& converter_;
  const Node& node_;
  const Op& origin_;
  int block_;
  std::map<std::string, Names, std::less<>> inputs_;
  Attributes attributes_;
  std::set<std::string, std::less<>> used_;
  Spellings other_outputs_;
  // By the first output of their owner.
  std::map<std::string, std::vector<int>> blocks_;
};

}  // namespace weir::paddle_import
