// The Batcher's rules for ops that take a list of sizes, in which the batch size may be baked.

#include <algorithm>
#include <numeric>

#include "framework/tensor_values.h"
#include "operators/adapt/batcher.h"
#include "operators/builtins.h"

namespace weir::adapt {
namespace {

using Ints = std::vector<int64_t>;

std::string Part(const std::string& list, size_t start, int64_t end, Emitter& e) {
  return e.Call("slice", {list, e.Ints({static_cast<int64_t>(start)}), e.Ints({end})});
}

// The list with `element`, a list of one, at an index.
std::string Splice(const std::string& list, size_t index, const std::string& element, Emitter& e) {
  const std::string wide = e.Call(kCastOp, {list}, {{"to", "i64"}});
  return e.Call(
      "concat",
      {Part(wide, 0, static_cast<int64_t>(index), e), element, Part(wide, index + 1, INT64_MAX, e)},
      {{"axis", 0}});
}

}  // namespace

Batcher::Outcome Batcher::VisitView(Op& op, Emitter& e) {
  const Batching from = batched_.at(op.inputs[0]);
  const Dims& in = DimsOf(op.inputs[0]);
  const Dims& out = DimsOf(op.outputs[0]);
  if (op.type == "reshape") return VisitReshape(op, e);
  if (op.type == kIdentityOp) return from;

  const OpView view = KnownOps().View(op);
  if (op.type == "flatten") {
    const int64_t axis = view.integer("axis");
    if (from == Batching{} && axis != 0 && axis != -std::ssize(in)) return from;
  } else if (const auto axes = view.has_input(1) ? facts_.numbers(op.inputs[1]) : std::nullopt) {
    const bool adds = op.type == "unsqueeze";
    const std::vector<bool> marked = MarkAxes(*axes, adds ? out.size() : in.size());
    // Pairs each axis of the longer shape with one of the shorter.
    for (size_t axis = 0, kept = 0; axis < marked.size(); ++axis) {
      if (marked[axis]) continue;
      if ((adds ? kept : axis) == from.axis) return Batching{adds ? axis : kept, from.interleaved};
      ++kept;
    }
  }

  // The examples' axis is merged with another, or is removed. That takes a reshape.
  const Outcome to = PlaceAfterReshape(in, from, out);
  if (!to) return std::nullopt;
  Ints target(out.size());
  std::ranges::transform(out, target.begin(), &Dim::value);
  target[to->axis] = -1;
  if (std::ranges::count(target, -1) > 1 || std::ranges::count(target, 0) > 0) return std::nullopt;
  op.type = "reshape";
  op.inputs = {op.inputs[0], e.Ints(target)};
  op.attributes.clear();
  return to;
}

// In memory the examples lie as [before, example, after]. So they do after a reshape, and the
// task is to find an axis that starts or ends with the example.
Batcher::Outcome Batcher::PlaceAfterReshape(const Dims& in, Batching from, const Dims& out) const {
  // The sizes up to and with the example, and those from the example on.
  const auto halves = [&](const Dims& dims, Batching at) {
    const auto axis = dims.begin() + static_cast<ptrdiff_t>(at.axis);
    std::pair both(Dims(dims.begin(), axis + 1), Dims(axis, dims.end()));
    (at.interleaved ? both.second.front() : both.first.back()) = batch_;
    return both;
  };
  const auto [before, after] = halves(in, from);
  std::vector<Batching> places;
  for (size_t axis = 0; axis < out.size(); ++axis) {
    const Dim& size = out[axis];
    if (batch_ > 1 && !(size.is_number() && size.value() % batch_ == 0)) continue;
    for (const bool interleaved : {false, true}) {
      // The totals are equal, so either half proves the other.
      const auto [first, second] = halves(out, {axis, interleaved});
      if (!EqualProducts(first, before) && !EqualProducts(second, after)) continue;
      if (size == batch_) return Batching{axis};
      places.push_back({axis, interleaved});
    }
  }
  if (places.empty()) return std::nullopt;
  // Either place is right, but the ops that follow tend to mix the features of the last axis.
  return places.back().axis + 1 == out.size() ? places.front() : places.back();
}

Batcher::Outcome Batcher::VisitReshape(Op& op, Emitter& e) {
  const Batching from = batched_.at(op.inputs[0]);
  const Dims& out = DimsOf(op.outputs[0]);
  const Outcome to = PlaceAfterReshape(DimsOf(op.inputs[0]), from, out);
  const std::optional<Dims> target = facts_.elements(op.inputs[1]);
  if (!to || !target) return std::nullopt;
  const bool copies_batch = from.axis < target->size() && (*target)[from.axis] == 0;
  if (copies_batch) return from.axis == to->axis ? to : std::nullopt;

  const Dim& size = out[to->axis];
  std::string grown = count_;
  if (size.is_number()) {
    if (size != batch_) grown = e.Call("mul", {count_, e.Ints({size.value() / batch_})});
  } else if ((*target)[to->axis] == -1) {
    return to;
  } else if (std::ranges::count(out, true, [](const Dim& dim) { return dim.value() < 1; }) == 1 &&
             std::ranges::count(*target, Dim(-1)) == 0) {
    grown = e.Ints({-1});
  } else if ((*target)[to->axis].is_named()) {
    const auto end = static_cast<int64_t>(to->axis) + 1;
    grown = e.Call("mul", {count_, Part(op.inputs[1], to->axis, end, e)});
  } else {
    return std::nullopt;
  }
  op.inputs[1] = Splice(op.inputs[1], to->axis, grown, e);
  // Then the planner knows that the new size is not one to be copied.
  if (std::ranges::count(*target, Dim(0)) == 0) op.attributes["allowzero"] = true;
  return to;
}

Batcher::Outcome Batcher::VisitExpand(Op& op, Emitter& e) {
  const Batching from = batched_.at(op.inputs[0]);
  const Dims& in = DimsOf(op.inputs[0]);
  const Dims& out = DimsOf(op.outputs[0]);
  const size_t axis = from.axis + out.size() - in.size();
  const std::optional<Dims> target = facts_.elements(op.inputs[1]);
  if (!target || out[axis] != in[from.axis]) return std::nullopt;
  if (const size_t unlisted = out.size() - target->size(); axis >= unlisted) {
    op.inputs[1] = Splice(op.inputs[1], axis - unlisted, e.Ints({1}), e);
  }
  return Batching{axis, from.interleaved};
}

Batcher::Outcome Batcher::VisitSlice(Op& op, Emitter& e) {
  const Batching from = batched_.at(op.inputs[0]);
  const Dims& in = DimsOf(op.inputs[0]);
  const OpView view = KnownOps().View(op);
  const std::optional<Dims> ends = facts_.elements(op.inputs[2]);
  if (!ends) return std::nullopt;
  Ints first(ends->size());
  std::iota(first.begin(), first.end(), 0);
  const auto axes = view.has_input(3) ? facts_.numbers(op.inputs[3]) : first;
  const auto steps = view.has_input(4) ? facts_.numbers(op.inputs[4]) : Ints(first.size(), 1);
  const std::optional<Dims> starts = facts_.elements(op.inputs[1]);
  if (!axes || !steps || !starts) return std::nullopt;
  for (size_t i = 0; i < axes->size(); ++i) {
    if (NormalizeAxis((*axes)[i], in.size()) != from.axis) continue;
    const bool takes_all =
        (*starts)[i] == 0 && (*steps)[i] == 1 && DimsOf(op.outputs[0])[from.axis] == in[from.axis];
    if (!takes_all) return std::nullopt;
    op.inputs[2] = Splice(op.inputs[2], i, e.Ints({INT64_MAX}), e);
  }
  return from;
}

Batcher::Outcome Batcher::VisitResize(Op& op, Emitter& e) {
  constexpr size_t kScales = 2;
  constexpr size_t kSizes = 3;
  const Batching from = batched_.at(op.inputs[0]);
  const Dims& in = DimsOf(op.inputs[0]);
  const OpView view = KnownOps().View(op);
  const Ints axes = view.integers("axes");
  const auto listed = std::ranges::find(
      axes, from.axis, [&](int64_t axis) { return NormalizeAxis(axis, in.size()); });
  if (listed == axes.end() && !axes.empty()) return from;
  const size_t index = axes.empty() ? from.axis : listed - axes.begin();
  if (view.text("coordinate_transformation_mode") == "tf_crop_and_resize") return std::nullopt;

  if (!view.has_input(kSizes) || DimsOf(op.inputs[kSizes])[0] == 0) {
    const Tensor& scales = facts_[op.inputs[kScales]].constant;
    return scales.defined() && ValuesAs<double>(scales)[index] == 1 ? Outcome(from) : std::nullopt;
  }
  const Dim& before = in[from.axis];
  const bool keeps_size = before.is_number() && DimsOf(op.outputs[0])[from.axis] == before;
  if (!keeps_size || view.text("keep_aspect_ratio_policy") != "stretch") return std::nullopt;
  const auto axis = static_cast<int64_t>(from.axis);
  const std::string size = e.Call("shape", {op.inputs[0]}, {{"start", axis}, {"end", axis + 1}});
  op.inputs[kSizes] = Splice(op.inputs[kSizes], index, size, e);
  return from;
}

}  // namespace weir::adapt
