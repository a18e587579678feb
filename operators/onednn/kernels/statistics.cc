#include "operators/onednn/kernels/statistics.h"

#include "operators/onednn/kernels/recipe.h"
#include "weir/error.h"

namespace weir::onednn {
namespace {

using Flags = dnnl::normalization_flags;

dnnl::algorithm AlgorithmOf(PoolKind kind) {
  if (kind == PoolKind::kMax) return dnnl::algorithm::pooling_max;
  return kind == PoolKind::kAverage ? dnnl::algorithm::pooling_avg_exclude_padding
                                    : dnnl::algorithm::pooling_avg_include_padding;
}

dnnl::pooling_forward::primitive_desc Forward(const Pool::Params& params, dnnl::prop_kind kind) {
  const PoolGeometry& pool = params.geometry;
  const WindowDims window(pool.window);
  const auto images = [&](const Dims& pixels) {
    return Images(Join({pool.batch, pool.channels}, pixels), params.format);
  };
  return {Engine(),
          kind,
          AlgorithmOf(pool.kind),
          images(window.input),
          images(window.output),
          window.strides,
          window.kernel,
          window.gaps,
          window.pad_begin,
          window.pad_end,
          AttributesFor()};
}

Recipe Describe(const Pool::Params& params) {
  return {Forward(params, kInference), {DNNL_ARG_SRC}};
}

Recipe DescribeGrad(const Pool::Params& params) {
  const WindowDims window(params.geometry.window);
  const dnnl::pooling_forward::primitive_desc forward = Forward(params, kTraining);
  Recipe recipe{dnnl::pooling_backward::primitive_desc(
                    Engine(), AlgorithmOf(params.geometry.kind), forward.src_desc(),
                    forward.dst_desc(), window.strides, window.kernel, window.gaps,
                    window.pad_begin, window.pad_end, forward, AttributesFor()),
                {DNNL_ARG_DIFF_DST},
                {DNNL_ARG_DIFF_SRC}};
  if (params.geometry.kind == PoolKind::kMax) {
    recipe.arguments.push_back(DNNL_ARG_WORKSPACE);
    recipe.forward = forward;
  }
  return recipe;
}

dnnl::batch_normalization_forward::primitive_desc Forward(const BatchNorm::Params& params,
                                                          dnnl::prop_kind kind) {
  const MemoryDesc x = Images({params.batch, params.channels, 1, params.pixels}, params.format);
  Flags flags = Flags::use_scale | Flags::use_shift;
  if (!params.batch_statistics) flags |= Flags::use_global_stats;
  return {Engine(), kind, x, x, params.epsilon, flags, AttributesFor()};
}

Recipe Describe(const BatchNorm::Params& params) {
  if (params.batch_statistics) {
    return {Forward(params, kTraining),
            {DNNL_ARG_SRC, DNNL_ARG_SCALE, DNNL_ARG_SHIFT},
            {DNNL_ARG_DST, DNNL_ARG_MEAN, DNNL_ARG_VARIANCE}};
  }
  return {Forward(params, kInference),
          {DNNL_ARG_SRC, DNNL_ARG_SCALE, DNNL_ARG_SHIFT, DNNL_ARG_MEAN, DNNL_ARG_VARIANCE}};
}

Recipe DescribeGrad(const BatchNorm::Params& params) {
  const dnnl::batch_normalization_forward::primitive_desc forward = Forward(params, kTraining);
  const MemoryDesc x = forward.src_desc();
  return {dnnl::batch_normalization_backward::primitive_desc(
              Engine(), dnnl::prop_kind::backward, x, x, x, params.epsilon, forward.get_flags(),
              forward, AttributesFor()),
          {DNNL_ARG_DIFF_DST, DNNL_ARG_SRC, DNNL_ARG_SCALE, DNNL_ARG_MEAN, DNNL_ARG_VARIANCE},
          {DNNL_ARG_DIFF_SRC, DNNL_ARG_DIFF_SCALE, DNNL_ARG_DIFF_SHIFT}};
}

// A template, so that it also compiles against the versions that lack the flag.
template <typename Enum = Flags>
Enum RmsFlag() {
  if constexpr (requires { Enum::rms_norm; }) {
    return Enum::rms_norm;
  } else {
    throw Error("this version of oneDNN has no RMS norm. Use the cpu library.");
  }
}

Recipe Describe(const RowNorm::Params& params) {
  Flags flags = params.centered ? Flags::none : RmsFlag();
  if (params.scale) flags |= Flags::use_scale;
  if (params.bias) flags |= Flags::use_shift;
  const MemoryDesc x = RowMajor({params.rows, params.size});
  return {dnnl::layer_normalization_forward::primitive_desc(Engine(), kInference, x, x,
                                                            params.epsilon, flags, AttributesFor()),
          {DNNL_ARG_SRC, params.scale ? DNNL_ARG_SCALE : Recipe::kUnused,
           params.bias ? DNNL_ARG_SHIFT : Recipe::kUnused}};
}

Recipe Describe(const Softmax::Params& params) {
  Dims dims = {params.outer, params.size};
  if (params.inner > 1) dims.push_back(params.inner);
  const MemoryDesc x = RowMajor(dims);
  const dnnl::algorithm algorithm = dnnl::algorithm::softmax_accurate;
  return {dnnl::softmax_forward::primitive_desc(Engine(), kInference, algorithm, x, x, /*axis=*/1,
                                                AttributesFor()),
          {DNNL_ARG_SRC}};
}

}  // namespace

Pool::Pool(const Params& params)
    : PrimitiveKernel(params.threads, [&] { return Describe(params); }) {}

BatchNorm::BatchNorm(const Params& params)
    : PrimitiveKernel(params.threads, [&] { return Describe(params); }) {}

PoolGrad::PoolGrad(const Params& params)
    : PrimitiveKernel(params.threads, [&] { return DescribeGrad(params); }) {}

BatchNormGrad::BatchNormGrad(const Params& params)
    : PrimitiveKernel(params.threads, [&] { return DescribeGrad(params); }) {}

RowNorm::RowNorm(const Params& params)
    : PrimitiveKernel(params.threads, [&] { return Describe(params); }) {}

Softmax::Softmax(const Params& params)
    : PrimitiveKernel(params.threads, [&] { return Describe(params); }) {}

}  // namespace weir::onednn
