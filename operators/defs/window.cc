#include "operators/defs/window.h"

#include <algorithm>

#include "operators/defs/defs.h"
#include "operators/defs/epilogue.h"
#include "platform/fail.h"
#include "platform/runtime/parallel.h"
#include "platform/strings.h"

namespace weir {
namespace {

// Low enough that no arithmetic on a window's numbers overflows.
constexpr int64_t kLargestWindowNumber = int64_t{1} << 20;
// A window over padding or over no channels takes no memory, but time for each of its taps.
constexpr int64_t kMaxTaps = int64_t{1} << 24;

std::vector<AttributeDef> WindowAttributes(std::vector<AttributeDef> own) {
  for (const char* name : {"strides", "dilations", "pads"})
    own.push_back({name, Attribute::Ints{}});
  own.push_back({"auto_pad", ""});
  return own;
}

// Axis `index` of `count`, with any automatic padding worked out.
WindowAxis AxisOf(const OpView& view, size_t index, size_t count, int64_t input, int64_t kernel) {
  if (kernel < 1 || kernel > kLargestWindowNumber) {
    Fail("the window's size is {}. Use sizes from 1 to {}.", kernel, kLargestWindowNumber);
  }
  const std::vector<int64_t> pads = WindowNumbers(view, "pads", 2 * count, 0);
  WindowAxis axis{.input = input,
                  .kernel = kernel,
                  .stride = WindowNumbers(view, "strides", count, 1)[index],
                  .dilation = WindowNumbers(view, "dilations", count, 1)[index],
                  .pad_begin = pads[index],
                  .pad_end = pads[count + index]};
  const int64_t extent = (kernel - 1) * axis.dilation + 1;
  const std::string& auto_pad = view.text("auto_pad");
  if (auto_pad == "same_upper" || auto_pad == "same_lower") {
    axis.output = CeilDiv(input, axis.stride);
    const int64_t total = std::max<int64_t>((axis.output - 1) * axis.stride + extent - input, 0);
    axis.pad_begin = auto_pad == "same_upper" ? total / 2 : total - total / 2;
    axis.pad_end = total - axis.pad_begin;
    return axis;
  }
  if (!auto_pad.empty()) {
    Fail("auto_pad is {}. Use same_upper or same_lower, or leave it out.", Quoted(auto_pad));
  }
  const bool ceil_mode = view.def().FindAttribute("ceil_mode") != nullptr && view.flag("ceil_mode");
  const int64_t padded = input + axis.pad_begin + axis.pad_end;
  const int64_t travel = padded - extent + (ceil_mode ? axis.stride - 1 : 0);
  if (travel < 0) {
    Fail("the window spans {} but the padded input only {}. Use a larger input.", extent, padded);
  }
  axis.output = travel / axis.stride + 1;
  // Rounding up may not add a window that starts beyond the input.
  if (ceil_mode && axis.Position(axis.output - 1, 0) >= input) --axis.output;
  return axis;
}

Dims OutputDims(const InferContext& c, const Dims& x, const Dim& channels, const Dims& kernel) {
  Dims dims = {x[0], channels};
  for (size_t i = 0; i < kernel.size(); ++i) {
    const bool known = x[i + 2].is_number() && kernel[i].is_number();
    dims.push_back(known ? AxisOf(c, i, kernel.size(), x[i + 2].value(), kernel[i].value()).output
                         : Dim());
  }
  if (const Dim taps = Product(kernel); taps.is_number() && taps.value() > kMaxTaps) {
    Fail("the window has {} taps. Use at most {}.", taps.value(), kMaxTaps);
  }
  return dims;
}

Window WindowOf(const Problem& p, const Shape& x, std::span<const int64_t> kernel) {
  Window window;
  for (size_t i = 0; i < kernel.size(); ++i) {
    window.axes[Window::kAxes - kernel.size() + i] =
        AxisOf(p, i, kernel.size(), x[i + 2], kernel[i]);
  }
  return window;
}

void InferConv(InferContext& c) {
  c.CommonFloatDType();
  const Dims product = InferConvProduct(c, 0, 1);
  if (c.has_input(Epilogue::kBiasInput)) {
    c.RequireRank(Epilogue::kBiasInput, 1, 1);
    RequireEqual(product[1], c.dims(Epilogue::kBiasInput)[0], "the numbers of filters and biases");
  }
  InferEpilogue(c, product);
}

OpDef ConvOp() {
  return WithEpilogue({
      .name = "conv",
      .inputs = {{"x"}, {.name = "weights", .weight = true}},
      .attributes = ConvAttributes(),
      .infer = InferConv,
      .flops = [](const Problem& p) { return 2 * p.output().size() * SizeOfAxes(p.shape(1), 1); },
      .decompose = [](const Problem& p, Emitter& e) -> std::optional<std::string> {
        if (!p.has_input(Epilogue::kResidualInput) && !ActivationOf(p)) return std::nullopt;
        std::vector<std::string> inputs = p.op().inputs;
        inputs.resize(Epilogue::kResidualInput);
        Attributes attributes = p.op().attributes;
        attributes.erase("activation");
        return EmitEpilogue(p, e.Call("conv", inputs, attributes), e);
      },
      .gradient = ConvGradient,
  });
}

bool IsGlobal(const OpView& pool) { return pool.op().type.starts_with("global"); }

void InferPool(InferContext& c) {
  Dims dims = InferPooled(c, 0);
  c.SetOutput(c.CommonFloatDType(), std::move(dims));
}

OpDef PoolOp(std::string name, std::vector<AttributeDef> attributes) {
  attributes.push_back({"kernel_shape", Attribute::Ints{}, true});
  attributes.push_back({"ceil_mode", false});
  return {
      .name = std::move(name),
      .inputs = {{"x"}},
      .attributes = WindowAttributes(std::move(attributes)),
      .infer = InferPool,
      .flops = PoolFlops,
      .gradient = PoolGradient,
  };
}

OpDef GlobalAveragePoolOp() {
  OpDef def = PoolOp("global_average_pool", {});
  def.attributes.clear();
  return def;
}

// The forward and the backward ops have the same operands in different places.
const Shape& ShapeOfInput(const Problem& p, std::string_view name) {
  const std::vector<InputDef>& inputs = p.def().inputs;
  return p.shape(std::ranges::find(inputs, name, &InputDef::name) - inputs.begin());
}

}  // namespace

std::vector<int64_t> WindowNumbers(const OpView& view, const char* name, size_t count,
                                   int64_t least) {
  std::vector<int64_t> numbers = view.integers(name);
  if (numbers.empty()) numbers.assign(count, least);
  if (numbers.size() != count) Fail("{} has {} values. Give it {}.", name, numbers.size(), count);
  for (const int64_t number : numbers) {
    if (number < least || number > kLargestWindowNumber) {
      Fail("{} holds {}. Use values from {} to {}.", name, number, least, kLargestWindowNumber);
    }
  }
  return numbers;
}

std::vector<AttributeDef> ConvAttributes() { return WindowAttributes({{"group", 1}}); }

Dims InferConvProduct(const InferContext& c, size_t x, size_t weights) {
  c.RequireRank(x, 3, 2 + Window::kAxes);
  c.RequireRank(weights, c.rank(x), c.rank(x));
  const Dims& filters = c.dims(weights);
  const int64_t groups = c.integer("group");
  if (groups < 1 || (filters[0].is_number() && filters[0].value() % groups != 0)) {
    Fail("group is {}. Use a divisor of the number of filters.", groups);
  }
  RequireEqual(c.dims(x)[1], Product(filters[1], groups), "the input's and the filters' channels");
  return OutputDims(c, c.dims(x), filters[0], {filters.begin() + 2, filters.end()});
}

Dims InferPooled(const InferContext& c, size_t x) {
  if (IsGlobal(c)) {
    c.RequireRank(x, 2);
    Dims dims = c.dims(x);
    std::fill(dims.begin() + 2, dims.end(), 1);
    return dims;
  }
  c.RequireRank(x, 3, 2 + Window::kAxes);
  const std::vector<int64_t> kernel = WindowNumbers(c, "kernel_shape", c.rank(x) - 2, 1);
  return OutputDims(c, c.dims(x), c.dims(x)[1], {kernel.begin(), kernel.end()});
}

int64_t PoolFlops(const Problem& problem) {
  const PoolGeometry pool = PoolGeometryOf(problem);
  return pool.batch * pool.channels * pool.window.output_size() * pool.window.taps();
}

ConvGeometry ConvGeometryOf(const Problem& problem) {
  const Shape& x = ShapeOfInput(problem, "x");
  const Shape& weights = ShapeOfInput(problem, "weights");
  return {.batch = x[0],
          .input_channels = x[1],
          .output_channels = weights[0],
          .groups = problem.integer("group"),
          .window = WindowOf(problem, x, {weights.begin() + 2, weights.end()})};
}

std::optional<Epilogue> ConvEpilogueOf(const Problem& problem) {
  const ConvGeometry geometry = ConvGeometryOf(problem);
  Shape product = {geometry.batch, geometry.output_channels};
  for (size_t i = Window::kAxes + 2 - problem.shape(0).rank(); i < Window::kAxes; ++i) {
    product.push_back(geometry.window.axes[i].output);
  }
  return EpilogueOf(problem, product);
}

PoolGeometry PoolGeometryOf(const Problem& problem) {
  const Shape& x = ShapeOfInput(problem, "x");
  PoolGeometry geometry{.kind = PoolKind::kAverage, .batch = x[0], .channels = x[1]};
  if (IsGlobal(problem)) {
    for (size_t i = 2; i < x.rank(); ++i) {
      // Axes beyond the window's three are merged into its first.
      WindowAxis& axis = geometry.window.axes[std::max(i + Window::kAxes, x.rank()) - x.rank()];
      axis.input *= x[i];
      axis.kernel *= x[i];
    }
    return geometry;
  }
  geometry.window = WindowOf(problem, x, WindowNumbers(problem, "kernel_shape", x.rank() - 2, 1));
  if (problem.op().type.starts_with("max")) {
    geometry.kind = PoolKind::kMax;
  } else if (problem.flag("count_include_pad")) {
    geometry.kind = PoolKind::kAverageWithPadding;
  }
  return geometry;
}

void AddWindowOps(OpRegistry& ops) {
  ops.Add(ConvOp());
  ops.Add(PoolOp("max_pool", {}));
  ops.Add(PoolOp("average_pool", {{"count_include_pad", false}}));
  ops.Add(GlobalAveragePoolOp());
  AddWindowGradientOps(ops);
  AddConvTransposeOp(ops);
}

}  // namespace weir
