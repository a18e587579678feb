// Makes the scorer's output what a loss takes.

#include <algorithm>
#include <numeric>

#include "framework/ir/emitter.h"
#include "operators/adapt/adapt.h"
#include "operators/builtins.h"
#include "platform/fail.h"

namespace weir::adapt {
namespace {

// Finds the activations that give this value, one in each branch. Returns whether all paths end so.
bool FindActivations(const EditableModel& scorer, const Wiring& wiring, const std::string& variable,
                     std::vector<Op*>& found) {
  Op* op = wiring.Writer(variable);
  while (op != nullptr && (IsView(*op) || IsOneOf(*op, {"transpose", kCastOp}))) {
    op = wiring.Writer(op->inputs[0]);
  }
  if (op == nullptr) return false;
  if (op->type != kIfOp) {
    found.push_back(op);
    return IsOneOf(*op, {"softmax", "log_softmax", "sigmoid"});
  }
  std::string result = variable;
  while (wiring.Writer(result) != op) result = wiring.Writer(result)->inputs[0];
  const auto index = std::ranges::find(op->outputs, result) - op->outputs.begin();
  return std::ranges::all_of(op->blocks, [&](int branch) {
    return FindActivations(scorer, wiring, scorer.blocks[branch].outputs[index].name, found);
  });
}

}  // namespace

void ExposeLogits(EditableModel& scorer, Notices& notices) {
  std::vector<Op*> activations;
  if (!FindActivations(scorer, Wiring(scorer), scorer.blocks[0].outputs[0].name, activations)) {
    return;
  }
  notices.push_back(fmt::format(
      "The model ends in {}. The loss is taken from the logits before it, and the model keeps it.",
      Describe(*activations[0])));
  for (Op* op : activations) {
    op->type = kIdentityOp;
    op->attributes.clear();
  }
}

std::optional<size_t> AxesAfterClasses(EditableModel& scorer) {
  const Wiring wiring(scorer);
  const ModelFacts facts(scorer);
  const Op* op = wiring.Writer(scorer.blocks[0].outputs[0].name);
  while (op != nullptr && (IsElementwise(*op) || op->type == kIdentityOp)) {
    // A bias may be either operand.
    const auto data = std::ranges::find_if(op->inputs, [&](const std::string& input) {
      return wiring.Writer(input) != nullptr && facts[input].type == facts[op->outputs[0]].type;
    });
    op = data == op->inputs.end() ? nullptr : wiring.Writer(*data);
  }
  if (op == nullptr) return std::nullopt;
  if (IsOneOf(*op, {"matmul", "linear"})) return 0;
  const Dims* dims = facts.dims(op->outputs[0]);
  if (!IsOneOf(*op, {"softmax", "log_softmax"}) || dims == nullptr) return std::nullopt;
  return dims->size() - 1 - NormalizeAxis(BuiltinOps().View(*op).integer("axis"), dims->size());
}

void MoveClassesToAxis1(EditableModel& scorer, std::optional<size_t> axes_after, Notices& notices) {
  Variable& output = scorer.blocks[0].outputs[0];
  const Dims dims = ModelFacts(scorer)[output.name].type.dims.value_or(Dims());
  if (dims.size() <= 2) return;
  const Op origin = {.name = "scores"};
  Emitter emitter(origin, scorer.names);
  if (std::count(dims.begin() + 1, dims.end(), Dim(1)) >= std::ssize(dims) - 2) {
    output.name = emitter.Call("flatten", {output.name});
  } else if (axes_after && *axes_after + 2 < dims.size()) {
    const auto axis = static_cast<ptrdiff_t>(dims.size() - 1 - *axes_after);
    std::vector<int64_t> order(dims.size());
    std::iota(order.begin(), order.end(), 0);
    std::rotate(order.begin() + 1, order.begin() + axis, order.begin() + axis + 1);
    output.name = emitter.Call("transpose", {output.name}, {{"perm", order}});
    notices.push_back(fmt::format("The classes are taken to be on axis {} of the output.", axis));
  }
  for (Op& op : emitter.TakeOps()) scorer.blocks[0].ops.push_back(std::move(op));
}

}  // namespace weir::adapt
