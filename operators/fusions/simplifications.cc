#include <algorithm>
#include <numeric>

#include "framework/tensor_values.h"
#include "operators/defs/movement.h"
#include "operators/fusions/fusions.h"

namespace weir {
namespace {

using pattern::Any;
using pattern::Call;
using pattern::Constant;
using pattern::Either;

std::string JustX(const Match& m, Emitter& /*emitter*/) { return m["x"]; }

std::vector<int64_t> Permutation(const Match& m, std::string_view label) {
  return PermutationOf(m.op(label), RankOf(m, "x"));
}

Rewrite DropUnchangedType() {
  const Pattern x = Any("x");
  return {
      .name = "unchanged_type",
      .match = Either({Call("cast", {x}), Call("reshape", {x}), Call("expand", {x}),
                       Call("sum_to", {x})})
                   .As("y"),
      .require =
          [](const Match& m) {
            return m.facts("x").has_rank_and_dtype() && m.facts("x").type == m.facts("y").type;
          },
      .replace = JustX,
  };
}

Rewrite DropIdleTranspose() {
  return {
      .name = "idle_transpose",
      .match = Call("transpose", {Any("x")}).As("y"),
      .require =
          [](const Match& m) {
            return RankOf(m, "y") >= 0 && std::ranges::is_sorted(Permutation(m, "y"));
          },
      .replace = JustX,
  };
}

Rewrite DropIdleDropout() {
  return {
      .name = "idle_dropout",
      .match = Call("dropout", {Any("x")}).As("y"),
      .require =
          [](const Match& m) { return !m.op("y").has_input(1) || m.op("y").number("ratio") == 0; },
      .replace = JustX,
  };
}

Rewrite MergeTransposes() {
  return {
      .name = "merge_transposes",
      .match = Call("transpose", {Call("transpose", {Any("x")}).As("first")}).As("second"),
      .anchor = "first",
      .require = [](const Match& m) { return RankOf(m, "second") >= 0; },
      .replace =
          [](const Match& m, Emitter& e) {
            const std::vector<int64_t> first = Permutation(m, "first");
            std::vector<int64_t> both = Permutation(m, "second");
            for (int64_t& axis : both) axis = first[axis];
            return e.Call("transpose", {m["x"]}, {{"perm", both}});
          },
  };
}

// What a reshape's second input holds, as far as that is known.
Dims TargetOf(const Facts& shape) {
  if (!shape.constant.defined()) return shape.elements.value_or(Dims{});
  const std::vector<int64_t> sizes = ValuesAs<int64_t>(shape.constant);
  return {sizes.begin(), sizes.end()};
}

bool SwapsLastAxes(const Match& m) {
  Dims dims = m.facts("x").type.dims.value_or(Dims{});
  const Dims stack = TargetOf(m.facts("stack"));
  if (dims.size() < 2 || stack.size() != 3 || std::ranges::count(dims, Dim(0)) > 0 ||
      !std::equal(stack.begin() + 1, stack.end(), dims.end() - 2)) {
    return false;
  }
  std::swap(dims.back(), dims[dims.size() - 2]);
  return PermutationOf(m.op("swap"), 3) == std::vector<int64_t>{0, 2, 1} &&
         TargetOf(m.facts("target")) == dims;
}

// PyTorch swaps the last two axes of attention's keys by way of a stack of matrices. The reshapes
// would read a named size that turns out to be 0 as "copy that axis", which is never what is meant.
Rewrite TransposeWithoutReshapes() {
  const Pattern swap = Call("transpose", {Call("reshape", {Any("x"), Any("stack")})}).As("swap");
  return {
      .name = "stacked_transpose",
      .match = Call("reshape", {swap, Any("target")}),
      .anchor = "swap",
      .require = SwapsLastAxes,
      .replace =
          [](const Match& m, Emitter& e) {
            std::vector<int64_t> permutation(RankOf(m, "x"));
            std::iota(permutation.begin(), permutation.end(), 0);
            std::swap(permutation.back(), permutation[permutation.size() - 2]);
            return e.Call("transpose", {m["x"]}, {{"perm", permutation}});
          },
  };
}

Rewrite SquareByMultiplying() {
  return {
      .name = "square",
      .match = Call("pow", {Any("x"), pattern::Number(2)}),
      .replace = [](const Match& m, Emitter& e) { return e.Call("mul", {m["x"], m["x"]}); },
  };
}

// The pooling kernels take every layout, so this saves a reorder.
Rewrite MeanOfPixelsAsPooling() {
  return {
      .name = "mean_of_pixels",
      .match = Call("reduce_mean", {Any("x"), Constant("axes")}).As("mean"),
      .require =
          [](const Match& m) {
            const int64_t rank = RankOf(m, "x");
            if (rank < 4 || RankOf(m, "mean") < 0 || !IsFloat(m.facts("x").type.dtype))
              return false;
            const std::vector<bool> reduced =
                MarkAxes(ValuesAs<int64_t>(m.facts("axes").constant), rank);
            return !reduced[0] && !reduced[1] && std::ranges::count(reduced, true) == rank - 2;
          },
      .replace =
          [](const Match& m, Emitter& e) {
            const std::string pooled = e.Call("global_average_pool", {m["x"]});
            return m.op("mean").flag("keepdims") ? pooled : e.Call("squeeze", {pooled, m["axes"]});
          },
  };
}

}  // namespace

void AddSimplifications(Fusions& fusions) {
  fusions.rewrites.insert(fusions.rewrites.end(),
                          {AidingGradients(DropUnchangedType()), DropIdleTranspose(),
                           AidingGradients(DropIdleDropout()), AidingGradients(MergeTransposes()),
                           AidingGradients(TransposeWithoutReshapes()),
                           AidingGradients(SquareByMultiplying()), MeanOfPixelsAsPooling()});
}

}  // namespace weir
