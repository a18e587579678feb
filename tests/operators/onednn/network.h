#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <random>
#include <string>
#include <vector>

#include "weir/weir.h"

namespace weir::onednn {

// Writes an f32 program whose ops are each pinned to a library. Beside it, works out every value
// one op at a time with the `cpu` library's f64 kernels, which know neither layouts nor epilogues.
class Network {
 public:
  struct Value {
    // Empty for an input that is left out.
    std::string name;
    Tensor expected;

    const Shape& shape() const { return expected.shape(); }
  };

  explicit Network(uint32_t seed) : random_(seed) {}

  int64_t Between(int64_t least, int64_t most);
  bool OneIn(int64_t count) { return Between(1, count) == 1; }
  template <typename T>
  T Pick(std::initializer_list<T> choices) {
    return choices.begin()[Between(0, std::ssize(choices) - 1)];
  }

  // These have random elements in [least, most].
  Value Input(const Shape& shape, float least = -1, float most = 1);
  Value Parameter(const Shape& shape, float least = -1, float most = 1);
  Value InputOrParameter(const Shape& shape, float least = -1, float most = 1);

  Value Call(const std::string& type, const std::vector<Value>& inputs,
             const Attributes& attributes = {}, const std::string& library = "onednn");

  // Ends the program, with this as its output.
  PreparedProgram Prepare(const Value& output, ExecutorOptions options = {});
  const std::vector<Tensor>& feeds() const { return feeds_; }

 private:
  Tensor RandomTensor(const Shape& shape, float least, float most);

  std::mt19937 random_;
  Builder builder_;
  int variables_ = 0;
  std::vector<std::string> feed_names_;
  std::vector<Tensor> feeds_;
  std::vector<Override> overrides_;
};

// Whether each f32 element is within 2e-5 of the f64 one, in units of the largest or of 1.
::testing::AssertionResult IsClose(const Tensor& actual, const Tensor& expected);

// One line for each step, with its refusals.
std::string Listing(const std::vector<StepInfo>& steps);

}  // namespace weir::onednn
