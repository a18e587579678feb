#include "framework/ir/grad_context.h"

#include <utility>

#include "framework/tensor_values.h"
#include "platform/fail.h"

namespace weir {

GradContext::GradContext(const OpView& view, Emitter& emitter, std::vector<Operand> inputs,
                         std::vector<Operand> outputs)
    : OpView(view),
      emitter_(&emitter),
      inputs_(std::move(inputs)),
      outputs_(std::move(outputs)),
      gradients_(inputs_.size()) {}

Term GradContext::input(size_t index) const {
  if (index >= inputs_.size()) return {*emitter_, "", DType::kUnknown};
  return {*emitter_, inputs_[index].name, inputs_[index].facts.type.dtype};
}

Term GradContext::output(size_t index) const {
  return {*emitter_, outputs_[index].name, outputs_[index].facts.type.dtype};
}

size_t GradContext::rank(size_t input) const {
  const std::optional<Dims>& dims = input_facts(input).type.dims;
  if (!dims) {
    Fail(
        "its gradient needs the rank of {}, which is not known. Declare the ranks of the "
        "program's inputs, or reshape that operand.",
        def().input(input).name);
  }
  return dims->size();
}

Term GradContext::output_grad(size_t index) {
  std::string& gradient = outputs_[index].gradient;
  if (gradient.empty()) gradient = ZerosLike(output(index));
  return output(index).Named(gradient);
}

void GradContext::Accumulate(size_t input, const std::string& gradient) {
  if (wants(input)) gradients_[input].push_back(gradient);
}

void GradContext::AccumulateBroadcast(size_t input, const std::string& gradient) {
  if (!wants(input)) return;
  const std::optional<Dims>& dims = input_facts(input).type.dims;
  if (dims && dims == output_facts().type.dims) return Accumulate(input, gradient);
  AccumulateSummed(input, gradient);
}

void GradContext::AccumulateSummed(size_t input, const std::string& gradient) {
  if (!wants(input)) return;
  Accumulate(input, emitter_->Call("sum_to", {gradient, ShapeOf(inputs_[input].name)}));
}

std::string GradContext::ShapeOf(const std::string& variable) const {
  return emitter_->Call("shape", {variable});
}

Term GradContext::ZerosLike(const Term& term) const {
  return term.Named(
      emitter_->Call("constant_of_shape", {ShapeOf(term)}, {{"value", Tensor(term.dtype(), {})}}));
}

Term GradContext::ReshapedLike(const Term& term, const std::string& like) const {
  return term.Call("reshape", {ShapeOf(like)}, {{"allowzero", true}});
}

}  // namespace weir
