#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "framework/ir/emitter.h"
#include "framework/ir/infer.h"
#include "operators/import/onnx/bundle.h"
#include "operators/import/onnx/graph.h"

namespace weir::onnx_import {

class Converter;

using Names = std::vector<std::string>;

// What a rule sees: one ONNX node to read, and an Emitter for the ops that take its place.
//
// It notes which inputs and attributes the rule asks for. Any other is reported as unsupported, so
// nothing that a newer opset adds can be ignored by accident.
class NodeContext : public Emitter {
 public:
  // `origin` has the node's name, inputs and outputs as the program spells them.
  NodeContext(Converter& converter, const Node& node, const Op& origin);

  Converter& converter() const { return converter_; }
  const Op& origin() const { return origin_; }
  int64_t opset() const;

  size_t input_count() const { return origin_.inputs.size(); }
  bool has_input(size_t index) const;
  std::string input(size_t index);
  // Empty if it is left out.
  std::string optional_input(size_t index);
  // The first `required` inputs, then those of the next `optional` that the node lists.
  Names inputs(size_t required, size_t optional = 0);
  Names all_inputs() { return inputs(std::max<size_t>(input_count(), 1)); }
  // All the above refuse an input that is not a tensor.
  Bundle bundle(size_t index);

  const Facts& facts(size_t index);
  std::optional<int64_t> rank(size_t index);
  // Throws unless it is evident.
  DType dtype(size_t index);
  // A constant of the first input's dtype.
  std::string Number(double value) { return Scalar(dtype(0), value); }

  bool has(std::string_view name) const { return node_.attributes.contains(name); }
  // Without a fallback, each throws if the attribute is missing.
  int64_t integer(std::string_view name, std::optional<int64_t> fallback = {});
  bool flag(std::string_view name, bool fallback) { return integer(name, fallback ? 1 : 0) != 0; }
  float number(std::string_view name, std::optional<float> fallback = {});
  std::string text(std::string_view name, std::optional<std::string> fallback = {});
  std::vector<int64_t> integers(std::string_view name,
                                std::optional<std::vector<int64_t>> fallback = {});
  std::vector<float> numbers(std::string_view name);
  Names texts(std::string_view name);
  Tensor tensor(std::string_view name);
  const Graph& graph(std::string_view name);
  const Value& declared(std::string_view name);
  // For an attribute that cannot change the result.
  void Ignore(std::string_view name) { used_attributes_.emplace(name); }

  size_t output_count() const { return origin_.outputs.size(); }
  bool has_output(size_t index) const;
  bool output_is_read(size_t index) const;
  // A rule returns its first result, or nothing if it sets that here like any others.
  void SetOutput(size_t index, const std::string& result);
  void SetOutput(size_t index, const Bundle& result);

  // Appends an op that has several outputs or owns blocks, and returns its outputs.
  Names CallMany(Op op, size_t count);

  // Puts the ops so far into a block, for a rule that writes the body of a loop.
  void Commit(int block);

  // Returns the ops, which now write the node's outputs.
  std::vector<Op> TakeFinalOps(const std::string& first_result);
  // Describes the inputs, attributes and outputs that matter but that the rule did not handle.
  std::vector<std::string> Leftovers() const;

 private:
  template <typename T>
  const T& Get(std::string_view name);
  void CollectOps();

  Converter& converter_;
  const Node& node_;
  const Op& origin_;
  std::vector<bool> used_inputs_;
  std::set<std::string, std::less<>> used_attributes_;
  Names results_;
  std::vector<Op> collected_;
  // The op that is to bear the node's name.
  std::optional<size_t> principal_;
};

}  // namespace weir::onnx_import
