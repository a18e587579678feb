#include "operators/import/onnx/counted_loop.h"

#include "operators/import/onnx/converter.h"

namespace weir::onnx_import {

CountedLoop::CountedLoop(NodeContext& node, const Term& trips, const std::vector<Term>& initial,
                         const CountedLoop* outer)
    : node_(node),
      parent_(outer != nullptr ? outer->block() : node.converter().block()),
      block_(node.converter().draft().AddBlock(parent_)),
      trips_(AsScalar(trips)),
      initial_({trips_ > 0}),
      counter_(AddInput(trips_.Number(0), {DType::kI64, {}})) {
  node_.Commit(parent_);
  for (const Term& term : initial) {
    TensorType type(term.dtype());
    const std::optional<Dims>& dims = node_.converter().draft().FactsOf(term).type.dims;
    if (dims) type.dims = Dims(dims->size());
    state_.push_back(AddInput(term, type));
  }
}

Term CountedLoop::index(bool reversed) const { return reversed ? trips_ - 1 - counter_ : counter_; }

Term CountedLoop::AddInput(const std::string& initial, const TensorType& type) {
  const std::string name = node_.converter().names().Take(node_.origin().name + "/state");
  node_.converter().draft().AddInput(block_, name, type);
  initial_.push_back(initial);
  return {node_, name, type.dtype};
}

Term CountedLoop::AddState(const Tensor& initial) {
  node_.Commit(block_);
  state_.push_back(AddInput(node_.Constant(initial), TensorType(initial.dtype())));
  node_.Commit(parent_);
  return state_.back();
}

std::vector<Term> CountedLoop::Finish(const std::vector<Term>& next) {
  const Term count = counter_ + 1;
  std::vector<Variable> outputs = {{Less(count, trips_)}, {count.name()}};
  for (const Term& term : next) outputs.push_back({term.name()});
  node_.Commit(block_);
  node_.converter().draft().SetOutputs(block_, std::move(outputs));
  const Names results =
      node_.CallMany({.type = kWhileOp, .inputs = initial_, .blocks = {block_}}, 1 + state_.size());
  std::vector<Term> last;
  last.reserve(state_.size());
  for (size_t i = 0; i < state_.size(); ++i) last.push_back(state_[i].Named(results[i + 1]));
  return last;
}

}  // namespace weir::onnx_import
