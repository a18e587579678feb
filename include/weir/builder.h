#pragma once

#include <functional>
#include <string>
#include <unordered_set>
#include <vector>

#include "weir/model.h"

namespace weir {

// Writes a Model op by op. Variables are referred to by name.
//
//   Builder b;
//   auto x = b.Input("x", {DType::kF32, {"batch", 4}});
//   b.Output(b.Call("relu", {b.Call("matmul", {x, b.Parameter("w", weights)})}));
//   Model model = b.Build();
class Builder {
 public:
  using Names = std::vector<std::string>;

  std::string Input(const std::string& name, TensorType type);
  std::string Parameter(const std::string& name, Tensor value);
  std::string Constant(Tensor value);

  // Appends an op with one output, and returns that output.
  std::string Call(std::string type, Names inputs, Attributes attributes = {});
  // Appends any op. Outputs with empty names get new ones; all are returned.
  Names Append(Op op);

  // Each function appends the ops of one branch and returns that branch's results.
  Names If(const std::string& condition, const std::function<Names()>& then_branch,
           const std::function<Names()>& else_branch);
  // Repeats `body` while the condition holds, and returns the last state. The body receives the
  // state, and returns the next condition followed by the next state.
  Names While(const std::string& condition, const Names& state,
              const std::function<Names(const Names&)>& body);

  void Output(const std::string& name);

  // Verifies the model and hands it over, leaving the builder empty.
  Model Build();

 private:
  std::string NewName(const std::string& stem);
  int BuildBlock(size_t input_count, const std::function<Names(const Names&)>& body);

  Model model_;
  int block_ = 0;
  std::unordered_set<std::string> names_;
};

}  // namespace weir
