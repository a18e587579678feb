#include "operators/adapt/batcher.h"

#include <algorithm>
#include <utility>

#include "framework/tensor_values.h"
#include "operators/adapt/axis_maps.h"
#include "operators/adapt/weight_roles.h"
#include "operators/builtins.h"
#include "platform/fail.h"

namespace weir::adapt {
namespace {

using Ints = std::vector<int64_t>;

// Makes `op` pass on a value that other ops have computed in its place.
void Forward(Op& op, const std::string& value) {
  op.type = kIdentityOp;
  op.inputs = {value};
  op.attributes.clear();
}

}  // namespace

Batcher::Batcher(EditableModel& scorer, int64_t batch)
    : scorer_(scorer), batch_(batch), facts_(scorer, batch), wiring_(scorer) {}

std::optional<std::string> Batcher::Run() {
  Block& block = scorer_.blocks[0];
  std::vector<Op> ops;
  for (const Variable& input : block.inputs) {
    if (!input.type.dims) return "an input of unknown rank";
    if (input.type.dims->empty()) continue;
    batched_[input.name] = {};
    if (!count_.empty()) continue;
    count_ = scorer_.names.Take("examples");
    ops.push_back({"shape", {input.name}, {count_}, {{"end", 1}}, count_});
  }
  for (const Op& original : block.ops) {
    Op op = original;
    Emitter emitter(original, scorer_.names);
    if (ReadsBatched(op)) {
      const auto has_rank = [&](const std::string& name) {
        return name.empty() || facts_.dims(name) != nullptr;
      };
      if (!op.blocks.empty() || op.outputs.empty() || !std::ranges::all_of(op.inputs, has_rank) ||
          !std::ranges::all_of(op.outputs, has_rank)) {
        return Describe(original);
      }
      if (IsOneOf(op, {"shape", "size"})) {
        if (!VisitSizes(op, emitter)) return Describe(original);
      } else if (const Outcome outcome = Visit(op, emitter)) {
        for (const std::string& output : op.outputs) batched_[output] = *outcome;
      } else {
        return Describe(original);
      }
    }
    for (Op& added : emitter.TakeOps()) ops.push_back(std::move(added));
    ops.push_back(std::move(op));
  }
  const std::string& output = block.outputs[0].name;
  if (BatchingOf(output) != Batching{} || DimsOf(output)[0] != batch_) {
    return "an output whose first axis is not the example";
  }
  block.ops = std::move(ops);
  scorer_.Prune();
  return std::nullopt;
}

Batcher::Outcome Batcher::BatchingOf(const std::string& variable) const {
  const auto found = batched_.find(variable);
  return found == batched_.end() ? Outcome() : found->second;
}

bool Batcher::ReadsBatched(const Op& op) const {
  const auto is_batched = [&](const std::string& name) { return batched_.contains(name); };
  const auto block_reads_batched = [&](int child) {
    const Block& block = scorer_.blocks[child];
    return std::ranges::any_of(block.outputs, is_batched, &Variable::name) ||
           std::ranges::any_of(block.ops, [&](const Op& inner) { return ReadsBatched(inner); });
  };
  return std::ranges::any_of(op.inputs, is_batched) ||
         std::ranges::any_of(op.blocks, block_reads_batched);
}

Batcher::Outcome Batcher::Visit(Op& op, Emitter& e) {
  const auto is_batched = [&](const std::string& name) { return batched_.contains(name); };
  if (std::none_of(op.inputs.begin() + 1, op.inputs.end(), is_batched)) {
    if (IsView(op)) return VisitView(op, e);
    if (op.type == "expand") return VisitExpand(op, e);
    if (op.type == "slice") return VisitSlice(op, e);
    if (op.type == "resize") return VisitResize(op, e);
    if (const Outcome outcome = VisitLookUp(op, e)) return outcome;
  }
  return VisitLoop(op, e);
}

Batcher::Outcome Batcher::VisitLoop(Op& op, Emitter& e) {
  const AxisMap map = MapAxes(op, facts_);
  Outcome outcome;
  for (size_t slot = 0; slot < op.inputs.size(); ++slot) {
    const Outcome batching = BatchingOf(op.inputs[slot]);
    if (!batching) continue;
    const std::optional<size_t> axis = map.inputs[slot][batching->axis];
    if (!axis) return std::nullopt;
    const Batching mapped = {*axis, batching->interleaved};
    const bool keeps_size = DimsOf(op.inputs[slot])[batching->axis] == DimsOf(op.outputs[0])[*axis];
    if (!keeps_size || outcome.value_or(mapped) != mapped) return std::nullopt;
    outcome = mapped;
  }
  for (size_t slot = 0; outcome && slot < op.inputs.size(); ++slot) {
    const auto& axes = map.inputs[slot];
    const auto axis = static_cast<size_t>(std::ranges::find(axes, outcome->axis) - axes.begin());
    if (batched_.contains(op.inputs[slot]) || axis == axes.size()) continue;
    const Dim& size = DimsOf(op.inputs[slot])[axis];
    if (size == 1 && map.broadcasts) continue;
    if (size != DimsOf(op.outputs[0])[outcome->axis] ||
        !Spread(op.inputs[slot], {axis, outcome->interleaved}, map.broadcasts, e)) {
      return std::nullopt;
    }
  }
  return outcome;
}

bool Batcher::Spread(std::string& variable, Batching batching, bool broadcasts, Emitter& e) {
  const Dims dims = DimsOf(variable);
  const auto axis = static_cast<int64_t>(batching.axis);
  if (batch_ > 1) {
    if (dims[axis] != batch_ || !IsUniform(variable, batching.axis)) return false;
    variable = e.Call("slice", {variable, e.Ints({0}), e.Ints({1}), e.Ints({axis})});
    if (broadcasts) return true;
  } else if (batching.interleaved) {
    return false;
  }
  const std::string repeats = e.Call(
      "concat", {e.Ints(Ints(axis, 1)), count_, e.Ints(Ints(dims.size() - batching.axis - 1, 1))},
      {{"axis", 0}});
  variable = e.Call(dims[axis] == batch_ ? "expand" : "tile", {variable, repeats});
  return true;
}

bool Batcher::IsUniform(const std::string& variable, size_t axis, int depth) const {
  constexpr int kMaxDepth = 12;
  const Dims* dims = facts_.dims(variable);
  if (dims == nullptr || depth > kMaxDepth) return false;
  if ((*dims)[axis] == 1) return true;
  if (const Tensor& value = facts_[variable].constant; value.defined()) {
    return IsUniformAlong(value, axis);
  }
  const Op* op = wiring_.Writer(variable);
  if (op == nullptr || !op->blocks.empty()) return false;
  if (op->type == "constant_of_shape") return true;
  const auto has_rank = [&](const std::string& name) {
    return name.empty() || facts_.dims(name) != nullptr;
  };
  if (!std::ranges::all_of(op->inputs, has_rank)) return false;
  if (IsOneOf(*op, {"expand", kIdentityOp})) {
    const size_t added = dims->size() - DimsOf(op->inputs[0]).size();
    return axis < added || IsUniform(op->inputs[0], axis - added, depth + 1);
  }
  const AxisMap map = MapAxes(*op, facts_);
  bool is_loop = false;
  for (size_t slot = 0; slot < op->inputs.size(); ++slot) {
    for (size_t from = 0; from < map.inputs[slot].size(); ++from) {
      if (map.inputs[slot][from] != axis) continue;
      if (!IsUniform(op->inputs[slot], from, depth + 1)) return false;
      is_loop = true;
    }
  }
  return is_loop;
}

bool Batcher::VisitSizes(Op& op, Emitter& e) {
  if (const Tensor& value = facts_[op.outputs[0]].constant; value.defined()) {
    Forward(op, e.Constant(value));
    return true;
  }
  if (op.type == "size") return false;
  const std::string x = op.inputs[0];
  const auto axis = static_cast<int64_t>(batched_.at(x).axis);
  const auto sizes = [&](int64_t start, int64_t end) {
    return e.Call("shape", {x}, {{"start", start}, {"end", end}});
  };
  const Dim& size = DimsOf(x)[axis];
  if (!size.is_number() && batch_ > 1) return false;
  const std::string original =
      size.is_number() ? e.Ints({size.value()}) : e.Call("div", {sizes(axis, axis + 1), count_});
  const std::string all =
      e.Call("concat", {sizes(0, axis), original, sizes(axis + 1, INT64_MAX)}, {{"axis", 0}});
  const OpView view = KnownOps().View(op);
  Forward(op,
          e.Call("slice", {all, e.Ints({view.integer("start")}), e.Ints({view.integer("end")})}));
  return true;
}

// Attention masks are read at computed positions, with the example as the first coordinate.
Batcher::Outcome Batcher::VisitLookUp(Op& op, Emitter& e) {
  if (!IsOneOf(op, {"gather", "gather_nd"}) || BatchingOf(op.inputs[0]) != Batching{}) {
    return std::nullopt;
  }
  const OpView view = KnownOps().View(op);
  const bool is_nd = op.type == "gather_nd";
  const Dims& out = DimsOf(op.outputs[0]);
  const bool picks_on_axis_0 =
      is_nd ? view.integer("batch_dims") == 0
            : NormalizeAxis(view.integer("axis"), DimsOf(op.inputs[0]).size()) == 0;
  if (!picks_on_axis_0 || out.empty()) return std::nullopt;
  std::optional<std::string> indices = IndicesOfOneExample(op, e);
  if (!indices) return std::nullopt;

  const auto join = [&](std::vector<std::string> parts) {
    return e.Call("concat", std::move(parts), {{"axis", 0}});
  };
  const auto sizes_from = [&](const std::string& x, int axis) {
    return e.Call("shape", {x}, {{"start", axis}});
  };
  const std::string tables =
      e.Call("reshape", {op.inputs[0], join({count_, e.Ints({-1}), sizes_from(op.inputs[0], 1)})});
  if (is_nd) {
    const Ints ones(DimsOf(op.inputs[1]).size(), 1);
    indices = e.Call("expand", {*indices, join({count_, e.Ints(ones)})});
  }
  const std::string found =
      e.Call(op.type, {tables, *indices}, {{is_nd ? "batch_dims" : "axis", 1}});
  const std::string first = out[0] == batch_ ? count_ : e.Ints({-1});
  Forward(op, e.Call("reshape", {found, join({first, sizes_from(found, 2)})}));
  return Batching{};
}

std::optional<std::string> Batcher::IndicesOfOneExample(const Op& op, Emitter& e) const {
  if (batch_ == 1) return op.inputs[1];
  std::optional<Ints> indices = facts_.numbers(op.inputs[1]);
  const Dim& rows = DimsOf(op.inputs[0])[0];
  Shape shape = facts_[op.inputs[1]].constant.shape();
  const bool is_nd = op.type == "gather_nd";
  if (!indices || !rows.is_number() || shape.rank() < (is_nd ? 2U : 1U) || shape[0] != batch_) {
    return std::nullopt;
  }
  // Each example must read its own rows, at the places where the first reads its.
  const int64_t own_rows = rows.value() / batch_;
  const int64_t coordinates = is_nd ? shape[shape.rank() - 1] : 1;
  const int64_t part = std::ssize(*indices) / batch_;
  for (int64_t i = 0; i < std::ssize(*indices); ++i) {
    const int64_t first = (*indices)[i % part];
    const bool is_row = i % coordinates == 0;
    if (is_row && (first < 0 || first >= own_rows)) return std::nullopt;
    if ((*indices)[i] != first + (is_row ? i / part * own_rows : 0)) return std::nullopt;
  }
  indices->resize(part);
  shape[0] = 1;
  return e.Constant(Tensor::FromValues(shape, *indices));
}

}  // namespace weir::adapt
