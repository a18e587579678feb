// Ops that make a tensor from attributes, sizes or a few scalars.

#include "operators/defs/sources.h"

#include <algorithm>
#include <cmath>

#include "framework/ir/grad_context.h"
#include "framework/ir/infer.h"
#include "framework/tensor_values.h"
#include "operators/defs/defs.h"
#include "platform/fail.h"

namespace weir {
namespace {

// The sizes that `shape`, `size` or `dimensions` gives for inputs of these dimensions.
Dims SelectSizes(const OpView& view, const std::function<Dims(size_t input)>& dims_of) {
  if (view.op().type == "size") return {Product(dims_of(0))};
  if (view.op().type == "shape") {
    const Dims dims = dims_of(0);
    const auto bound = [&](const char* name) {
      const int64_t axis = view.integer(name);
      return std::clamp<int64_t>(axis < 0 ? axis + std::ssize(dims) : axis, 0, std::ssize(dims));
    };
    return {dims.begin() + bound("start"), dims.begin() + std::max(bound("start"), bound("end"))};
  }
  const std::vector<int64_t> inputs = view.integers("inputs");
  const std::vector<int64_t> numbers = view.integers("numbers");
  Dims sizes;
  for (size_t i = 0; i < inputs.size(); ++i) {
    sizes.push_back(inputs[i] < 0 ? numbers[i] : dims_of(inputs[i])[numbers[i]]);
  }
  return sizes;
}

void InferSizes(InferContext& c) {
  const Dims sizes = SelectSizes(c, [&](size_t input) { return c.dims(input); });
  const bool scalar = c.op().type == "size" || (c.op().type == kDimensionsOp && c.flag("scalar"));
  c.SetOutput(DType::kI64, scalar ? Dims{} : Dims{std::ssize(sizes)});
  c.SetOutputElements(sizes);
}

void InferConstant(InferContext& c) {
  const Tensor& value = c.attribute("value").AsTensor();
  c.SetOutput(value.dtype(), {value.shape().begin(), value.shape().end()});
}

void InferConstantOfShape(InferContext& c) {
  const Tensor& value = c.attribute("value").AsTensor();
  if (value.size() != 1) Fail("value has {} elements. Give it one.", value.size());
  c.RequireIndices(0, 1);
  const std::optional<Dims> dims = c.elements(0);
  if (!dims) return c.SetOutputOfUnknownRank(value.dtype());
  c.SetOutput(value.dtype(), *dims);
}

int64_t RangeLength(const InferContext& c) {
  const auto real = [&](size_t input) { return ValuesAs<double>(c.constant(input))[0]; };
  const auto whole = [&](size_t input) { return ValuesAs<int64_t>(c.constant(input))[0]; };
  if (real(2) == 0) Fail("delta is 0, so the range has no end. Use another step.");
  if (IsFloat(c.dtype(0))) {
    return std::max<int64_t>(ConvertElement<int64_t>(std::ceil((real(1) - real(0)) / real(2))), 0);
  }
  const bool rising = whole(2) > 0;
  if (rising ? whole(1) <= whole(0) : whole(1) >= whole(0)) return 0;
  // Unsigned, since the distance between two i64 need not fit in one.
  const uint64_t sign = rising ? 1 : UINT64_MAX;
  const uint64_t distance =
      sign * (static_cast<uint64_t>(whole(1)) - static_cast<uint64_t>(whole(0)));
  const uint64_t length = (distance - 1) / (sign * static_cast<uint64_t>(whole(2))) + 1;
  return static_cast<int64_t>(std::min<uint64_t>(length, INT64_MAX));
}

void InferRange(InferContext& c) {
  c.CommonDType();
  c.RequireNumbers();
  bool known = true;
  for (size_t i = 0; i < 3; ++i) {
    RequireEqual(Product(c.dims(i)), 1, "an input's elements and one");
    known &= c.constant(i).defined();
  }
  Dim length;
  if (known) {
    length = RangeLength(c);
  } else if (c.elements(0) == Dims{0} && c.elements(2) == Dims{1}) {
    const Dim limit = c.elements(1).value_or(Dims(1))[0];
    if (limit.is_named()) length = limit;
  }
  c.SetOutput(c.dtype(0), {length});
}

void InferRandom(InferContext& c) {
  c.RequireIndices(0, 1);
  const std::optional<Dims> dims = c.elements(0);
  if (!dims) return c.SetOutputOfUnknownRank(DType::kF64);
  c.SetOutput(DType::kF64, *dims);
}

void RangeGradient(GradContext& g) {
  const Term dy = g.output_grad();
  const Term steps = ((g.output() - g.input(0)) / g.input(2)).Call("round");
  g.Accumulate(0, g.ReshapedLike(dy.Call("reduce_sum"), g.input(0)));
  g.Accumulate(2, g.ReshapedLike((dy * steps).Call("reduce_sum"), g.input(2)));
}

}  // namespace

std::vector<int64_t> SizesOf(const Problem& problem) {
  const Dims sizes = SelectSizes(problem, [&](size_t input) {
    return Dims(problem.shape(input).begin(), problem.shape(input).end());
  });
  std::vector<int64_t> numbers(sizes.size());
  std::ranges::transform(sizes, numbers.begin(), &Dim::value);
  return numbers;
}

void AddSourceOps(OpRegistry& ops) {
  // Borrowed, so that the allocator's count is of models alone.
  static constexpr float kZero = 0;
  const Tensor zero = Tensor::Borrow(DType::kF32, {}, &kZero);
  ops.Add({.name = kConstantOp, .attributes = {{"value", zero, true}}, .infer = InferConstant});
  ops.Add({.name = "constant_of_shape",
           .inputs = {{.name = "shape", .decides_shape = true}},
           .attributes = {{"value", zero}},
           .infer = InferConstantOfShape});
  ops.Add({.name = "random_uniform",
           .inputs = {{.name = "shape", .decides_shape = true}},
           .attributes = {{"seed", 0}},
           .traits = {.side_effect = true, .zero_gradient = true},
           .infer = InferRandom});
  ops.Add({.name = "range",
           .inputs = {{.name = "start", .decides_shape = true},
                      {.name = "limit", .decides_shape = true},
                      {.name = "delta", .decides_shape = true}},
           .infer = InferRange,
           .gradient = RangeGradient});
  ops.Add({.name = "shape",
           .inputs = {{.name = "x", .shape_only = true}},
           .attributes = {{"start", 0}, {"end", int64_t{INT64_MAX}}},
           .infer = InferSizes});
  ops.Add({.name = "size", .inputs = {{.name = "x", .shape_only = true}}, .infer = InferSizes});
  // What a chain of shape arithmetic comes down to. Element i is the size of axis numbers[i] of
  // the input inputs[i], or numbers[i] itself where inputs[i] is -1.
  ops.Add({.name = kDimensionsOp,
           .inputs = {{.name = "tensors", .variadic = true, .shape_only = true}},
           .attributes = {{"inputs", Attribute::Ints{}, true},
                          {"numbers", Attribute::Ints{}, true},
                          {"scalar", false}},
           .traits = {.internal = true},
           .infer = InferSizes});
}

}  // namespace weir
