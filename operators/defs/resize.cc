#include "operators/defs/resize.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "framework/ir/grad_context.h"
#include "framework/tensor_values.h"
#include "operators/defs/defs.h"
#include "operators/defs/rule_parts.h"
#include "platform/fail.h"
#include "platform/strings.h"

namespace weir {
namespace {

// Counted from x, which `dy` precedes in the backward op.
constexpr size_t kRoi = 1;
constexpr size_t kScales = 2;
constexpr size_t kSizes = 3;

// Each list is empty if its input is left out.
struct Request {
  std::vector<double> roi;
  std::vector<double> scales;
  std::vector<int64_t> sizes;
};

size_t PlaceOfX(const OpView& view) { return view.op().type == "resize" ? 0 : 1; }

template <typename T>
std::vector<T> ListOf(const Tensor& tensor) {
  return tensor.defined() ? ValuesAs<T>(tensor) : std::vector<T>();
}

void RequireOneOf(const OpView& view, const char* name, const std::vector<std::string>& choices) {
  if (std::ranges::count(choices, view.text(name)) > 0) return;
  Fail("{} is {}. Use one of {}.", name, Quoted(view.text(name)), fmt::join(choices, ", "));
}

void CheckModes(const OpView& view) {
  RequireOneOf(view, "mode", {"nearest", "linear", "cubic"});
  RequireOneOf(view, "nearest_mode",
               {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil", "by_scale"});
  RequireOneOf(view, "keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"});
  RequireOneOf(view, "coordinate_transformation_mode",
               {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
                "asymmetric", "tf_half_pixel_for_nn", "tf_crop_and_resize"});
}

std::vector<size_t> AxesOf(const OpView& view, size_t rank) {
  const std::vector<int64_t> listed = view.integers("axes");
  MarkAxes(listed, rank);
  std::vector<size_t> axes(listed.empty() ? rank : listed.size());
  for (size_t i = 0; i < axes.size(); ++i) {
    axes[i] = listed.empty() ? i : NormalizeAxis(listed[i], rank);
  }
  return axes;
}

void RequireCount(const char* name, size_t count, size_t wanted) {
  if (count != wanted) Fail("{} has {} values. Give it {}.", name, count, wanted);
}

int64_t AsSize(double size) {
  if (size >= 0x1p62) Fail("a size overflows 64 bits. Check the scales and sizes.");
  return static_cast<int64_t>(size);
}

int64_t ScaledSize(int64_t size, double scale) {
  if (!(scale > 0) || std::isinf(scale)) Fail("a scale is {}. Use positive numbers.", scale);
  return AsSize(RoundedAsF32(static_cast<double>(size) * scale));
}

// Gives all axes the least or the greatest of their scales.
void KeepAspectRatio(bool least, std::vector<AxisResize>& axes) {
  const auto scale = [](const AxisResize& a) { return a.numerator / a.denominator; };
  const AxisResize model =
      least ? std::ranges::min(axes, {}, scale) : std::ranges::max(axes, {}, scale);
  for (AxisResize& a : axes) {
    a.numerator = model.numerator;
    a.denominator = model.denominator;
    a.output = AsSize(std::round(static_cast<double>(a.input) * a.numerator / a.denominator));
  }
}

std::vector<AxisResize> Resolve(const OpView& view, const Shape& x, const Request& request) {
  const std::vector<size_t> axes = AxesOf(view, x.rank());
  const bool crops = view.text("coordinate_transformation_mode") == "tf_crop_and_resize";
  if (crops && !request.roi.empty()) RequireCount("roi", request.roi.size(), 2 * axes.size());
  std::vector<AxisResize> result;
  for (size_t i = 0; i < axes.size(); ++i) {
    AxisResize& a = result.emplace_back(AxisResize{.axis = axes[i], .input = x[axes[i]]});
    if (request.sizes.empty()) {
      a.numerator = request.scales[i];
      a.output = ScaledSize(a.input, a.numerator);
    } else {
      a.output = request.sizes[i];
      if (a.output < 0) Fail("sizes holds {}. Use sizes from 0.", a.output);
      if (a.input == 0 && a.output > 0) Fail("axis {} is empty. Resize it only to 0.", a.axis);
      a.numerator = static_cast<double>(a.output);
      a.denominator = static_cast<double>(std::max<int64_t>(a.input, 1));
    }
    if (crops && !request.roi.empty()) {
      a.roi_start = request.roi[i];
      a.roi_end = request.roi[axes.size() + i];
    }
  }
  const std::string& policy = view.text("keep_aspect_ratio_policy");
  if (!request.sizes.empty() && policy != "stretch")
    KeepAspectRatio(policy == "not_larger", result);
  return result;
}

// As in ONNX, an empty list counts as left out.
bool IsGiven(const InferContext& c, size_t input) {
  if (!c.has_input(input)) return false;
  c.RequireRank(input, 1, 1);
  return c.dims(input)[0] != 0;
}

Dims ResizedDims(const InferContext& c) {
  CheckModes(c);
  const size_t x = PlaceOfX(c);
  c.RequireRank(x, 1);
  const std::vector<size_t> axes = AxesOf(c, c.rank(x));
  Dims dims = c.dims(x);
  for (const size_t axis : axes) dims[axis] = {};
  for (const size_t input : {x + kScales, x + kSizes}) {
    if (IsGiven(c, input) && !c.dims(input)[0].is_number()) return dims;
  }
  const bool by_sizes = IsGiven(c, x + kSizes);
  if (by_sizes == IsGiven(c, x + kScales)) Fail("it needs either scales or sizes. Give it one.");
  const size_t given = x + (by_sizes ? kSizes : kScales);
  RequireCount(by_sizes ? "sizes" : "scales", c.dims(given)[0].value(), axes.size());
  Request request;
  if (by_sizes) {
    c.RequireIndices(given);
    request.sizes = c.numbers(given).value_or(std::vector<int64_t>());
  } else {
    request.scales = ListOf<double>(c.constant(given));
  }
  const std::optional<Shape> shape = TensorType(c.dtype(x), c.dims(x)).shape();
  if (shape && !(request.sizes.empty() && request.scales.empty())) {
    for (const AxisResize& a : Resolve(c, *shape, request)) dims[a.axis] = a.output;
  } else if (by_sizes && c.text("keep_aspect_ratio_policy") == "stretch") {
    const Dims sizes = c.elements(given).value_or(Dims(axes.size()));
    for (size_t i = 0; i < axes.size(); ++i) dims[axes[i]] = sizes[i];
  } else {
    for (size_t i = 0; i < request.scales.size(); ++i) {
      const Dim& size = c.dims(x)[axes[i]];
      if (request.scales[i] == 1) dims[axes[i]] = size;
      if (size.is_number()) dims[axes[i]] = ScaledSize(size.value(), request.scales[i]);
    }
  }
  return dims;
}

void InferResize(InferContext& c) {
  Dims dims = ResizedDims(c);
  if (c.text("mode") != "nearest") c.RequireNumbers();
  c.SetOutput(c.dtype(0), std::move(dims));
}

void InferResizeGrad(InferContext& c) {
  RequireGradientOf(c, ResizedDims(c));
  if (!IsFloat(c.dtype(0))) c.CommonFloatDType();
  c.SetOutput(c.dtype(0), c.dims(1));
}

std::optional<std::string> InterpolateIntegers(const Problem& p, Emitter& e) {
  if (!IsInteger(p.dtype()) || p.text("mode") == "nearest") return std::nullopt;
  std::vector<std::string> inputs = p.op().inputs;
  inputs[0] = e.Call(kCastOp, {inputs[0]}, {{"to", "f64"}});
  const std::string rounded = e.Call("round", {e.Call("resize", inputs, p.op().attributes)});
  return e.Call(kCastOp, {rounded}, {{"to", std::string(ToString(p.dtype()))}});
}

void ResizeGradient(GradContext& g) {
  std::vector<std::string> inputs;
  for (size_t i = 0; i < g.input_count(); ++i) inputs.push_back(g.input(i));
  g.Accumulate(0, g.output_grad().Call("resize_grad", inputs, g.op().attributes));
}

int64_t ResizeFlops(const Problem& p) {
  if (p.text("mode") == "nearest") return 0;
  return (p.text("mode") == "linear" ? 4 : 8) * (p.inputs[0].size() + p.output().size());
}

bool ChangesNothing(const AxisResize& a) {
  return a.input == a.output && a.numerator == a.denominator && a.roi_start == 0 && a.roi_end == 1;
}

}  // namespace

std::vector<AxisTaps> ResizeTapsOf(const Problem& p) {
  const size_t x = PlaceOfX(p);
  const auto constant = [&](size_t i) { return p.has_input(i) ? p.inputs[i].constant : Tensor(); };
  const Request request = {ListOf<double>(constant(x + kRoi)),
                           ListOf<double>(constant(x + kScales)),
                           ListOf<int64_t>(constant(x + kSizes))};
  std::vector<AxisResize> axes = Resolve(p, p.shape(x), request);
  std::erase_if(axes, ChangesNothing);
  // Of two that grow alike the inner one goes first, which leaves long rows to the larger pass.
  std::ranges::sort(axes, {}, [](const AxisResize& a) {
    return std::pair(a.numerator / a.denominator, Shape::kMaxRank - a.axis);
  });
  std::vector<AxisTaps> taps;
  taps.reserve(axes.size());
  for (const AxisResize& a : axes) taps.push_back(x == 0 ? TapsOf(a, p) : Transposed(TapsOf(a, p)));
  if (x > 0) std::ranges::reverse(taps);
  return taps;
}

void AddResizeOps(OpRegistry& ops) {
  OpDef def = {
      .name = "resize",
      .inputs = {{"x"}},
      .attributes = {{"mode", "nearest"},
                     {"coordinate_transformation_mode", "half_pixel"},
                     {"nearest_mode", "round_prefer_floor"},
                     {"cubic_coeff_a", -0.75},
                     {"exclude_outside", false},
                     {"extrapolation_value", 0.0},
                     {"antialias", false},
                     {"axes", Attribute::Ints{}},
                     {"keep_aspect_ratio_policy", "stretch"}},
      .infer = InferResize,
      .flops = ResizeFlops,
      .decompose = InterpolateIntegers,
      .gradient = ResizeGradient,
  };
  for (const char* name : {"roi", "scales", "sizes"}) {
    def.inputs.push_back({.name = name, .optional = true, .decides_shape = true});
  }
  ops.Add(def);
  def.inputs[0].shape_only = true;
  def.inputs.insert(def.inputs.begin(), {"dy"});
  ops.Add({.name = "resize_grad",
           .inputs = def.inputs,
           .attributes = def.attributes,
           .infer = InferResizeGrad,
           .flops = ResizeFlops});
}

}  // namespace weir
