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
                           AidingGradients(SquareByMultiplying()), MeanOfPixelsAsPooling()});
}

}  // namespace weir
