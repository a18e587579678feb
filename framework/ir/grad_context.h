#pragma once

#include <string>
#include <vector>

#include "framework/ir/emitter.h"
#include "framework/ir/infer.h"
#include "framework/ir/term.h"

namespace weir {

// What a gradient rule sees. The ops that it writes go into a Program, so they must hold for any
// sizes, and should not need ranks where they can do without. An op that nothing reads is dropped.
class GradContext : public OpView {
 public:
  struct Operand {
    // As the gradient ops name it; empty for an input that is left out.
    std::string name;
    Facts facts;
    // For an input, whether its gradient is needed.
    bool wanted = false;
    // For an output, its gradient; empty if the loss does not depend on it.
    std::string gradient;
  };

  GradContext(const OpView& view, Emitter& emitter, std::vector<Operand> inputs,
              std::vector<Operand> outputs);

  size_t input_count() const { return inputs_.size(); }
  // The forward values. An input that is left out has an empty name.
  Term input(size_t index) const;
  Term output(size_t index = 0) const;
  const Facts& input_facts(size_t index) const { return inputs_[index].facts; }
  const Facts& output_facts(size_t index = 0) const { return outputs_[index].facts; }
  // Throws if it is not known.
  size_t rank(size_t input) const;

  bool has_output_grad(size_t index) const { return !outputs_[index].gradient.empty(); }
  // Zeros for an output that has none.
  Term output_grad(size_t index = 0);

  bool wants(size_t input) const { return input < inputs_.size() && inputs_[input].wanted; }
  // Adds to an input's gradient, if that is wanted. `gradient` has the input's shape.
  void Accumulate(size_t input, const std::string& gradient);
  // The same for a gradient of the first output's shape, to which the input was broadcast.
  void AccumulateBroadcast(size_t input, const std::string& gradient);
  // The same for a gradient of any shape to which the input broadcasts.
  void AccumulateSummed(size_t input, const std::string& gradient);

  Emitter& emitter() const { return *emitter_; }
  std::string Ints(const std::vector<int64_t>& values) const { return emitter_->Ints(values); }
  std::string ShapeOf(const std::string& variable) const;
  Term ZerosLike(const Term& term) const;
  // The same elements in the shape of `like`.
  Term ReshapedLike(const Term& term, const std::string& like) const;

  // For each input, the terms of its gradient.
  const std::vector<std::vector<std::string>>& input_gradients() const { return gradients_; }

 private:
  Emitter* emitter_;
  std::vector<Operand> inputs_;
  std::vector<Operand> outputs_;
  std::vector<std::vector<std::string>> gradients_;
};

}  // namespace weir
