#include "operators/import/sampling.h"

#include "operators/import/formula.h"
#include "platform/fail.h"
#include "platform/strings.h"

namespace weir {
namespace {

// The taps along one axis, all within the image.
Taps SampledAxis(const Sampling& sampling, const Term& coordinate, const Term& extent) {
  std::string mode = sampling.mode;
  if (mode.starts_with("bi")) mode.erase(0, 2);
  if (mode != "nearest" && mode != "linear" && mode != "cubic")
    Fail("with mode = {}", Quoted(mode));
  const bool corners = sampling.aligns_corners;
  const Term size = Cast(extent, coordinate.dtype());
  const Term last = size - 1;
  Taps taps =
      TapsAround(corners ? (coordinate + 1) / 2 * last : ((coordinate + 1) * size - 1) / 2, mode);
  const std::string& padding = sampling.padding;
  if (padding == "zeros") {
    taps = ZerosOutside(taps, size);
  } else if (padding == "reflection") {
    const Term period = Max((corners ? last : size) * 2, size.Number(1));
    const Term phase = taps.positions.Call("mod", {period});
    taps.positions = Min(phase, (corners ? period : period - 1) - phase);
  } else if (padding != "border") {
    Fail("with padding_mode = {}", Quoted(padding));
  }
  return Clamped(taps, extent);
}

}  // namespace

Taps TapsAround(const Term& center, const std::string& mode) {
  if (mode == "nearest") return {center.Call("round"), Filled(ShapeOf(center), center.dtype(), 1)};
  const Integers offsets = mode == "linear" ? Integers{0, 1} : Integers{-1, 0, 1, 2};
  const Term floor = center.Call("floor");
  const Term t = center - floor;
  const Term positions = floor + Cast(List(center.emitter(), offsets), center.dtype());
  if (mode == "linear") return {positions, Join({1 - t, t}, 2)};
  constexpr double kA = -0.75;
  const auto near = [](const Term& d) { return (d * (kA + 2) - (kA + 3)) * d * d + 1; };
  const auto far = [](const Term& d) { return (((d - 5) * d + 8) * d - 4) * kA; };
  return {positions, Join({far(t + 1), near(t), near(1 - t), far(2 - t)}, 2)};
}

Taps ZerosOutside(const Taps& taps, const Term& size) {
  return {taps.positions,
          taps.weights.Where(taps.positions > -1).Where(Less(taps.positions, size))};
}

Taps Clamped(const Taps& taps, const Term& extent) {
  return {Min(Cast(taps.positions, DType::kI64).Call("relu"), extent - 1), taps.weights};
}

Term Sampled(const Term& x, const std::vector<Taps>& axes) {
  Taps all = axes[0];
  const Term points = ShapeOf(all.weights, 0, 2);
  for (int64_t axis = 1; axis < std::ssize(axes); ++axis) {
    const Taps& own = axes[axis];
    const Term count = ShapeOf(all.weights, 2) * ShapeOf(own.weights, 2);
    const Term rows = Unsqueeze(all.positions * Extent(x, 2 + axis), {3});
    const Term positions = rows + Unsqueeze(own.positions, {2});
    const Term weights = Unsqueeze(all.weights, {3}) * Unsqueeze(own.weights, {2});
    all = {Reshape(positions, {points, count}), Reshape(weights, {points, count})};
  }
  const Term planes = Reshape(x, {ShapeOf(x, 0, 2), ShapeOf(x, 2).Call("reduce_prod")});
  const Term pixels = Transpose(planes, {0, 2, 1})
                          .Call("gather_nd", {Unsqueeze(all.positions, {3})}, {{"batch_dims", 1}});
  return SumOver(pixels * Unsqueeze(all.weights, {3}), {2});
}

Term SampledAtGrid(const Term& x, const Term& grid, int64_t axes, const Sampling& sampling) {
  const Term places = ShapeOf(grid, 1, -1);
  const Term points = Join({ShapeOf(grid, 0, 1), places.Call("reduce_prod")});
  // The grid lists the innermost axis first.
  const std::vector<Term> coordinates =
      Split(Reshape(grid, {points, List(x.emitter(), {axes})}), axes, 2);
  std::vector<Taps> taps;
  taps.reserve(axes);
  for (int64_t axis = 0; axis < axes; ++axis) {
    taps.push_back(SampledAxis(sampling, coordinates[axes - 1 - axis], Extent(x, 2 + axis)));
  }
  const Term sums = Sampled(x, taps);
  return Reshape(Transpose(sums, {0, 2, 1}), {ShapeOf(x, 0, 2), places});
}

}  // namespace weir
