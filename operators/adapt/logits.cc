// Makes the scorer's output what a loss takes.

#include <algorithm>
#include <numeric>
#include <ranges>

#include "framework/ir/emitter.h"
#include "operators/adapt/adapt.h"
#include "operators/builtins.h"
#include "operators/defs/movement.h"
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

// Where an axis of a view's or a transpose's input lies in its output, if it stays whole.
std::optional<size_t> AxisAfterMove(const Op& op, std::span<const Dim> in, size_t axis,
                                    std::span<const Dim> out) {
  if (op.type == "transpose") {
    const std::vector<int64_t> order = PermutationOf(KnownOps().View(op), in.size());
    return std::ranges::find(order, static_cast<int64_t>(axis)) - order.begin();
  }
  for (size_t at = out.size(); at-- > 0;) {
    if (out[at] == in[axis] && EqualProducts(in.subspan(axis + 1), out.subspan(at + 1))) return at;
  }
  return std::nullopt;
}

// The input of an op that carries the scores through it, or null.
const std::string* ScoresOf(const Op& op, const Wiring& wiring, const ModelFacts& facts) {
  if (IsView(op) || IsOneOf(op, {"transpose", "resize", kCastOp})) return op.inputs.data();
  if (!IsElementwise(op)) return nullptr;
  // A bias may be either operand.
  const auto data = std::ranges::find_if(op.inputs, [&](const std::string& input) {
    return wiring.Writer(input) != nullptr && facts[input].type == facts[op.outputs[0]].type;
  });
  return data == op.inputs.end() ? nullptr : &*data;
}

std::optional<size_t> AxesAfterClassesOf(const Op& layer, const ModelFacts& facts) {
  if (IsOneOf(layer, {"matmul", "linear"})) return 0;
  const Dims* dims = facts.dims(layer.outputs[0]);
  if (dims == nullptr) return std::nullopt;
  if (IsOneOf(layer, {"conv", "conv_transpose"})) return dims->size() - 2;
  if (!IsOneOf(layer, {"softmax", "log_softmax"})) return std::nullopt;
  return dims->size() - 1 - NormalizeAxis(KnownOps().View(layer).integer("axis"), dims->size());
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
  std::vector<const Op*> moves;
  const Op* op = wiring.Writer(scorer.blocks[0].outputs[0].name);
  while (op != nullptr) {
    const std::string* scores = ScoresOf(*op, wiring, facts);
    if (scores == nullptr) break;
    if ((IsView(*op) && op->type != kIdentityOp) || op->type == "transpose") moves.push_back(op);
    op = wiring.Writer(*scores);
  }
  std::optional<size_t> after = op != nullptr ? AxesAfterClassesOf(*op, facts) : std::nullopt;
  for (const Op* move : std::views::reverse(moves)) {
    const Dims* in = facts.dims(move->inputs[0]);
    const Dims* out = facts.dims(move->outputs[0]);
    if (!after || in == nullptr || out == nullptr || *after >= in->size()) return std::nullopt;
    const std::optional<size_t> axis = AxisAfterMove(*move, *in, in->size() - 1 - *after, *out);
    if (!axis) return std::nullopt;
    after = out->size() - 1 - *axis;
  }
  return after;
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
