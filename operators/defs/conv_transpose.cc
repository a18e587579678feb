// A transposed convolution is the gradient of a convolution by its input, and runs as that.

#include <algorithm>
#include <cstring>
#include <numeric>

#include "framework/ir/grad_context.h"
#include "framework/storage.h"
#include "operators/defs/window.h"
#include "platform/fail.h"
#include "platform/strings.h"

namespace weir {
namespace {

using Ints = std::vector<int64_t>;

// The attributes, with one number for each spatial axis.
struct Settings {
  Settings(const OpView& view, size_t count)
      : strides(WindowNumbers(view, "strides", count, 1)),
        dilations(WindowNumbers(view, "dilations", count, 1)),
        pads(WindowNumbers(view, "pads", 2 * count, 0)),
        output_padding(WindowNumbers(view, "output_padding", count, 0)),
        output_shape(view.integers("output_shape")),
        pads_more_at_end(view.text("auto_pad") == "same_upper"),
        pads_itself(!view.text("auto_pad").empty() || !output_shape.empty()) {
    const std::string& auto_pad = view.text("auto_pad");
    if (!auto_pad.empty() && !pads_more_at_end && auto_pad != "same_lower") {
      Fail("auto_pad is {}. Use same_upper or same_lower, or leave it out.", Quoted(auto_pad));
    }
    if (!output_shape.empty() && output_shape.size() != count) {
      Fail("output_shape has {} values. Give it {}.", output_shape.size(), count);
    }
  }

  Ints strides;
  Ints dilations;
  Ints pads;
  Ints output_padding;
  Ints output_shape;
  bool pads_more_at_end;
  bool pads_itself;
};

// The output is the stretch of `size` from `begin` on, of the `reach` that the windows cover.
struct Span {
  int64_t reach = 0;
  int64_t begin = 0;
  int64_t size = 0;
};

Span SpanOf(const Settings& s, size_t axis, int64_t input, int64_t kernel) {
  if (input < 1 || kernel < 1) Fail("a spatial axis is empty. Give each at least one element.");
  const Dim reach =
      Sum(Product(input - 1, s.strides[axis]), Sum(Product(kernel - 1, s.dilations[axis]), 1));
  const int64_t full = Sum(reach, s.output_padding[axis]).value();
  Span span = {reach.value(), s.pads[axis], full - s.pads[axis] - s.pads[s.strides.size() + axis]};
  if (s.pads_itself) {
    span.size =
        s.output_shape.empty() ? Product(input, s.strides[axis]).value() : s.output_shape[axis];
  }
  if (span.size < 1) Fail("an output size is {}. Use less padding or a larger input.", span.size);
  if (s.pads_itself) {
    span.begin = (std::max<int64_t>(full - span.size, 0) + (s.pads_more_at_end ? 0 : 1)) / 2;
  }
  return span;
}

void InferConvTranspose(InferContext& c) {
  c.RequireRank(0, 3, 2 + Window::kAxes);
  c.RequireRank(1, c.rank(0), c.rank(0));
  const Dims& x = c.dims(0);
  const Dims& weights = c.dims(1);
  const Dim channels = RequireEqual(x[1], weights[0], "the input's and the filters' channels");
  const int64_t groups = c.integer("group");
  if (groups < 1 || (channels.is_number() && channels.value() % groups != 0)) {
    Fail("group is {}. Use a divisor of the number of input channels.", groups);
  }
  const Settings settings(c, x.size() - 2);
  Dims dims = {x[0], Product(weights[1], groups)};
  if (c.has_input(2)) {
    c.RequireRank(2, 1, 1);
    RequireEqual(dims[1], c.dims(2)[0], "the numbers of output channels and biases");
  }
  for (size_t i = 2; i < x.size(); ++i) {
    const bool known = x[i].is_number() && weights[i].is_number();
    dims.push_back(known ? SpanOf(settings, i - 2, x[i].value(), weights[i].value()).size : Dim());
  }
  c.SetOutput(c.CommonFloatDType(), std::move(dims));
}

Attributes UnpaddedConv(const OpView& view) {
  Attributes attributes;
  for (const char* name : {"group", "strides", "dilations"})
    attributes[name] = view.attribute(name);
  return attributes;
}

std::optional<std::string> AsConvGradient(const Problem& p, Emitter& e) {
  const size_t rank = p.shape(0).rank();
  const Settings settings(p, rank - 2);
  Ints pads(2 * (rank - 2));
  Ints extra_inputs(2 * rank);
  for (size_t i = 0; i + 2 < rank; ++i) {
    const Span span = SpanOf(settings, i, p.shape(0)[i + 2], p.shape(1)[i + 2]);
    const int64_t beyond = span.begin + span.size - span.reach;
    pads[i] = span.begin;
    pads[rank - 2 + i] = std::max<int64_t>(-beyond, 0);
    // The convolution would fit more windows there, for which zeros stand in.
    extra_inputs[rank + 2 + i] = std::max<int64_t>(beyond, 0) / settings.strides[i];
  }
  std::string x = p.op().inputs[0];
  if (std::ranges::max(extra_inputs) > 0) x = e.Call("pad", {x, e.Ints(extra_inputs)});
  // Only its shape is read, so it never takes memory.
  const Tensor like =
      Storage::Deferred(p.dtype(), p.output().shape,
                        [bytes = p.output().bytes()](void* data) { std::memset(data, 0, bytes); });
  Attributes attributes = UnpaddedConv(p);
  attributes["pads"] = pads;
  std::string y = e.Call("conv_grad_input", {x, p.op().inputs[1], e.Constant(like)}, attributes);
  if (!p.has_input(2)) return y;
  Ints per_channel(rank - 1, 1);
  per_channel[0] = -1;
  return e.Call("add", {y, e.Call("reshape", {p.op().inputs[2], e.Ints(per_channel)})});
}

// The gradient of all that the windows cover. This is SpanOf in ops, for any sizes.
Term GradientOverReach(GradContext& g) {
  const size_t count = g.rank(1) - 2;
  const Settings s(g, count);
  const auto list = [&](const Ints& values) {
    return Term(g.emitter(), g.Ints(values), DType::kI64);
  };
  const auto sizes = [&](const Term& term) {
    return Term(g.emitter(), term.Call("shape", {}, {{"start", 2}}), DType::kI64);
  };
  const Term dy = g.output_grad();
  const Term cut = (sizes(g.input(0)) - 1) * list(s.strides) +
                   (sizes(g.input(1)) - 1) * list(s.dilations) + 1 - sizes(dy);
  Term begin = list({s.pads.begin(), s.pads.begin() + static_cast<ptrdiff_t>(count)});
  if (s.pads_itself) {
    begin = ((cut + list(s.output_padding)).Call("relu") + (s.pads_more_at_end ? 0 : 1)) / 2;
  }
  Ints axes(count);
  std::iota(axes.begin(), axes.end(), 2);
  // One pad would crop first, and so could not crop what it adds.
  const auto pad = [&](const Term& term, const Term& front, const Term& back) {
    return term.Call("pad", {front.Call("concat", {back}, {{"axis", 0}}), "", list(axes)});
  };
  const Term none = list(Ints(count));
  return pad(pad(dy, begin, none), none, cut - begin);
}

void ConvTransposeGradient(GradContext& g) {
  const Term x = g.input(0);
  const Term dy = GradientOverReach(g);
  g.Accumulate(1, x.Call("conv_grad_weights", {dy, g.input(1)}, UnpaddedConv(g)));
  g.Accumulate(0, g.ReshapedLike(dy.Call("conv", {g.input(1)}, UnpaddedConv(g)), x));
  Ints axes(g.rank(1) - 1);
  std::iota(axes.begin() + 1, axes.end(), 2);
  g.Accumulate(2, g.output_grad().Call("reduce_sum", {g.Ints(axes)}, {{"keepdims", false}}));
}

}  // namespace

void AddConvTransposeOp(OpRegistry& ops) {
  std::vector<AttributeDef> attributes = ConvAttributes();
  for (const char* name : {"output_padding", "output_shape"}) attributes.push_back({name, Ints{}});
  ops.Add({
      .name = "conv_transpose",
      .inputs = {{"x"},
                 {.name = "weights", .weight = true},
                 {.name = "bias", .optional = true, .weight = true}},
      .attributes = std::move(attributes),
      .infer = InferConvTranspose,
      .flops = [](const Problem& p) { return 2 * p.inputs[0].size() * SizeOfAxes(p.shape(1), 1); },
      .decompose = AsConvGradient,
      .gradient = ConvTransposeGradient,
  });
}

}  // namespace weir
