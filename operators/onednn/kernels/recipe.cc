#include "operators/onednn/kernels/recipe.h"

#include <algorithm>

#include "weir/error.h"

namespace weir::onednn {

dnnl::primitive_attr AttributesFor(const Epilogue& epilogue) {
  dnnl::primitive_attr attributes;
  // The default would follow ONEDNN_DEFAULT_FPMATH_MODE down to bf16 or TF32.
  attributes.set_fpmath_mode(dnnl::fpmath_mode::strict);
  // oneDNN's own scratchpad would tie the primitive to one thread.
  attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
  dnnl::post_ops post_ops;
  if (epilogue.residual) post_ops.append_sum();
  if (epilogue.activation) {
    const std::optional<Eltwise> eltwise = EltwiseOf(*epilogue.activation);
    if (!eltwise) throw Error("oneDNN does not have the activation. Use the cpu library.");
    post_ops.append_eltwise(eltwise->algorithm, eltwise->alpha, eltwise->beta);
  }
  attributes.set_post_ops(post_ops);
  return attributes;
}

Recipe ProductRecipe(const dnnl::primitive_desc_base& primitive, const Epilogue& epilogue) {
  Recipe recipe{.primitive = primitive,
                .arguments = {DNNL_ARG_SRC, DNNL_ARG_WEIGHTS},
                .residual = epilogue.residual};
  if (epilogue.bias) recipe.arguments.push_back(DNNL_ARG_BIAS);
  return recipe;
}

MemoryDesc RowMajor(const Dims& dims) {
  Dims strides(dims.size(), 1);
  for (size_t axis = dims.size() - 1; axis > 0; --axis) {
    strides[axis - 1] = strides[axis] * dims[axis];
  }
  return {dims, kF32, strides};
}

MemoryDesc AnyFormat(const Dims& dims) { return {dims, kF32, dnnl::memory::format_tag::any}; }

MemoryDesc Images(const Dims& dims, Format format) {
  using Tag = dnnl::memory::format_tag;
  // In the order of Format.
  constexpr std::array kFlat = {Tag::nchw, Tag::nhwc, Tag::nChw8c, Tag::nChw16c};
  constexpr std::array kDeep = {Tag::ncdhw, Tag::ndhwc, Tag::nCdhw8c, Tag::nCdhw16c};
  return {dims, kF32, (dims.size() == 4 ? kFlat : kDeep)[static_cast<size_t>(format)]};
}

WindowDims::WindowDims(const Window& window) {
  const WindowAxis& depth = window.axes[0];
  const bool is_flat =
      depth.input == 1 && depth.output == 1 && depth.kernel == 1 && depth.pad_begin == 0;
  for (int index = is_flat ? 1 : 0; index < Window::kAxes; ++index) {
    const WindowAxis& axis = window.axes[index];
    input.push_back(axis.input);
    output.push_back(axis.output);
    kernel.push_back(axis.kernel);
    strides.push_back(axis.stride);
    gaps.push_back(axis.kernel == 1 ? 0 : axis.dilation - 1);
    pad_begin.push_back(axis.pad_begin);
    // oneDNN has no ceil_mode, so it gets the padding that the last window reaches.
    const int64_t last = axis.Position(axis.output - 1, axis.kernel - 1);
    pad_end.push_back(std::max<int64_t>(last + 1 - axis.input, 0));
  }
}

Dims Join(Dims first, const Dims& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

std::optional<Eltwise> EltwiseOf(const FunctionCall& call) {
  using enum dnnl::algorithm;
  const auto alpha = static_cast<float>(call.alpha);
  const auto beta = static_cast<float>(call.beta);
  const std::pair<Function, Eltwise> table[] = {
      {Function::kAbs, {eltwise_abs}},
      // Adding -0 changes no number, whereas adding 0 would turn -0 into 0.
      {Function::kNeg, {eltwise_linear, -1, -0.0F}},
      {Function::kRound, {eltwise_round}},
      {Function::kReciprocal, {eltwise_pow, 1, -1}},
      {Function::kSqrt, {eltwise_sqrt}},
      {Function::kExp, {eltwise_exp}},
      {Function::kLog, {eltwise_log}},
      {Function::kTanh, {eltwise_tanh}},
      {Function::kRelu, {eltwise_relu}},
      {Function::kLeakyRelu, {eltwise_relu, alpha}},
      {Function::kElu, {eltwise_elu, alpha}},
      {Function::kClip, {eltwise_clip, alpha, beta}},
      {Function::kSigmoid, {eltwise_logistic}},
      {Function::kHardSigmoid, {eltwise_hardsigmoid, alpha, beta}},
      {Function::kHardSwish, {eltwise_hardswish, 1.0F / 6, 0.5F}},
      {Function::kSilu, {eltwise_swish, 1}},
      {Function::kSoftplus, {eltwise_soft_relu, 1}},
      {Function::kGelu, {eltwise_gelu_erf}},
      {Function::kGeluTanh, {eltwise_gelu_tanh}},
  };
  for (const auto& [function, eltwise] : table) {
    if (function == call.function) return eltwise;
  }
  return std::nullopt;
}

}  // namespace weir::onednn
