#include "operators/adapt/axis_maps.h"

#include <algorithm>
#include <numeric>

#include "operators/builtins.h"
#include "operators/defs/movement.h"

namespace weir::adapt {
namespace {

using Ints = std::vector<int64_t>;

class AxisMapper {
 public:
  AxisMapper(const Op& op, const ModelFacts& facts)
      : op_(op), view_(KnownOps().View(op)), facts_(facts), rank_(RankOf(op.outputs[0])) {
    for (const std::string& input : op.inputs) map_.inputs.emplace_back(RankOf(input));
  }

  AxisMap Map() {
    if (IsElementwise(op_)) {
      AlignAll(rank_);
    } else if (IsOneOf(op_, {"conv", "conv_transpose", "max_pool", "average_pool",
                             "global_average_pool", "batch_norm"})) {
      Align(0, 1);
      if (op_.type == "conv" && view_.has_input(3)) Align(3, 1);
    } else if (IsOneOf(op_, {"matmul", "linear"})) {
      MapProduct();
    } else if (op_.type == "attention") {
      AlignAll(rank_ - (view_.flag("interleaved_heads") ? 3 : 2));
    } else if (IsOneOf(op_, {"layer_norm", "rms_norm"})) {
      AlignAll(Axis());
    } else if (IsOneOf(op_, {"softmax", "log_softmax", "split"})) {
      AllBut(0, {view_.integer("axis")});
    } else if (op_.type.starts_with("reduce_") || op_.type.starts_with("arg_")) {
      MapReduction();
    } else {
      MapMovement();
    }
    return std::move(map_);
  }

 private:
  size_t RankOf(const std::string& variable) const {
    return variable.empty() ? 0 : facts_.dims(variable)->size();
  }
  size_t Rank(size_t input) const { return map_.inputs[input].size(); }
  size_t Axis() const { return NormalizeAxis(view_.integer("axis"), Rank(0)); }

  // Aligns the input's last axis with the output's, and maps those below `limit` of the output.
  void Align(size_t input, size_t limit) {
    for (size_t axis = 0; axis < Rank(input) && Rank(input) <= rank_; ++axis) {
      const size_t aligned = axis + rank_ - Rank(input);
      if (aligned < limit) map_.inputs[input][axis] = aligned;
    }
  }

  void AlignAll(size_t limit) {
    for (size_t input = 0; input < op_.inputs.size(); ++input) Align(input, limit);
  }

  // Maps nothing if the axes to leave out are not known.
  void AllBut(size_t input, const std::optional<Ints>& axes, bool are_dropped = false) {
    if (!axes) return;
    const std::vector<bool> left_out = MarkAxes(*axes, Rank(input));
    size_t next = 0;
    for (size_t axis = 0; axis < Rank(input); ++axis) {
      if (!left_out[axis]) map_.inputs[input][axis] = next;
      if (!left_out[axis] || !are_dropped) ++next;
    }
  }
  void AllBut(size_t input, std::initializer_list<int64_t> axes) { AllBut(input, Ints(axes)); }

  void MapProduct() {
    if (Rank(0) < 2) return;
    if (Rank(1) == 1) {
      if (op_.type == "matmul" && !view_.flag("transpose_a")) AllBut(0, {-1});
      return;
    }
    AlignAll(rank_ - 2);
    const bool transposed = op_.type == "matmul" && view_.flag("transpose_a");
    map_.inputs[0][Rank(0) - (transposed ? 1 : 2)] = rank_ - 2;
    if (op_.type == "matmul") {
      map_.inputs[1][Rank(1) - (view_.flag("transpose_b") ? 2 : 1)] = rank_ - 1;
    }
    for (size_t addend = 2; addend < op_.inputs.size(); ++addend) Align(addend, rank_ - 1);
  }

  void MapReduction() {
    std::optional<Ints> axes;
    if (op_.type.starts_with("arg_")) {
      axes = {view_.integer("axis")};
    } else {
      axes = view_.has_input(1) ? facts_.numbers(op_.inputs[1]) : Ints();
      if (axes && axes->empty() && !view_.flag("noop_with_empty_axes")) return;
    }
    AllBut(0, axes, !view_.flag("keepdims"));
  }

  void MapMovement() {
    map_.broadcasts = false;
    if (op_.type == "transpose") {
      const Ints order = PermutationOf(view_, rank_);
      for (size_t axis = 0; axis < rank_; ++axis) map_.inputs[0][order[axis]] = axis;
    } else if (IsOneOf(op_, {"concat", "gather_elements"})) {
      for (size_t input = 0; input < op_.inputs.size(); ++input) {
        AllBut(input, {view_.integer("axis")});
      }
    } else if (op_.type == "gather") {
      for (size_t axis = 0; axis < Rank(0); ++axis) {
        if (axis != Axis()) map_.inputs[0][axis] = axis < Axis() ? axis : axis + Rank(1) - 1;
      }
      for (size_t axis = 0; axis < Rank(1); ++axis) map_.inputs[1][axis] = Axis() + axis;
    } else if (op_.type == "gather_nd") {
      const auto shared = static_cast<size_t>(view_.integer("batch_dims"));
      for (size_t axis = 0; axis < shared; ++axis) map_.inputs[0][axis] = axis;
      for (size_t axis = 0; axis + 1 < Rank(1); ++axis) map_.inputs[1][axis] = axis;
    } else if (op_.type == "cumsum") {
      AllBut(0, facts_.numbers(op_.inputs[1]));
    } else if (op_.type == "trilu") {
      Align(0, rank_ - 2);
    } else if (op_.type == "pad") {
      AllBut(0, PaddedAxes());
    } else if (op_.type == "resize" && !view_.has_input(3)) {
      const Dims before = *facts_.dims(op_.inputs[0]);
      if (before[0] == facts_.dims(op_.outputs[0])->front()) map_.inputs[0][0] = 0;
    } else if (op_.type == "tile") {
      const Dims repeats = facts_.elements(op_.inputs[1]).value_or(Dims(rank_));
      for (size_t axis = 0; axis < rank_; ++axis) {
        if (repeats[axis] == 1) map_.inputs[0][axis] = axis;
      }
    }
  }

  std::optional<Ints> PaddedAxes() const {
    Ints all(rank_);
    std::iota(all.begin(), all.end(), 0);
    const std::optional<Dims> pads = facts_.elements(op_.inputs[1]);
    const std::optional<Ints> axes = view_.has_input(3) ? facts_.numbers(op_.inputs[3]) : all;
    if (!pads || !axes || pads->size() != 2 * axes->size()) return std::nullopt;
    Ints padded;
    for (size_t i = 0; i < axes->size(); ++i) {
      if ((*pads)[i] != 0 || (*pads)[axes->size() + i] != 0) padded.push_back((*axes)[i]);
    }
    return padded;
  }

  const Op& op_;
  OpView view_;
  const ModelFacts& facts_;
  // Of the output.
  size_t rank_;
  AxisMap map_;
};

}  // namespace

AxisMap MapAxes(const Op& op, const ModelFacts& facts) { return AxisMapper(op, facts).Map(); }

}  // namespace weir::adapt
