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

Recipe Describe(const Pool::Params& params) {
  const PoolGeometry& pool = params.geometry;
  const WindowDims window(pool.window);
  const auto images = [&](const Dims& pixels) {
    return Images(Join({pool.batch, pool.channels}, pixels), params.format);
  };
  return {dnnl::pooling_forward::primitive_desc(Engine(), kInference, AlgorithmOf(pool.kind),
                                                images(window.input), images(window.output),
                                                window.strides, window.kernel, window.gaps,
                                                window.pad_begin, window.pad_end, AttributesFor()),
          {DNNL_ARG_SRC}};
}

Recipe Describe(const BatchNorm::Params& params) {
  const MemoryDesc x = Images({params.batch, params.channels, 1, params.pixels}, params.format);
  const Flags flags = Flags::use_global_stats | Flags::use_scale | Flags::use_shift;
  return {dnnl::batch_normalization_forward::primitive_desc(Engine(), kInference, x, x,
                                                            params.epsilon, flags, AttributesFor()),
          {DNNL_ARG_SRC, DNNL_ARG_SCALE, DNNL_ARG_SHIFT, DNNL_ARG_MEAN, DNNL_ARG_VARIANCE}};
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

RowNorm::RowNorm(const Params& params)
    : PrimitiveKernel(params.threads, [&] { return Describe(params); }) {}

Softmax::Softmax(const Params& params)
    : PrimitiveKernel(params.threads, [&] { return Describe(params); }) {}

}  // namespace weir::onednn
