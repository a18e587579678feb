#include "operators/onednn/kernels/products.h"

#include "operators/onednn/kernels/recipe.h"

namespace weir::onednn {
namespace {

constexpr auto kDirect = dnnl::algorithm::convolution_direct;

struct ConvOperands {
  explicit ConvOperands(const Conv::Params& params) : window(params.geometry.window) {
    const ConvGeometry& conv = params.geometry;
    filters = Join({conv.group_outputs(), conv.group_inputs()}, window.kernel);
    if (conv.groups > 1) filters = Join({conv.groups}, filters);
    x = Images(Join({conv.batch, conv.input_channels}, window.input), params.input_format);
    y = Images(Join({conv.batch, conv.output_channels}, window.output), params.output_format);
    if (params.epilogue.bias) bias = RowMajor({conv.output_channels});
  }

  dnnl::convolution_forward::primitive_desc Forward(dnnl::prop_kind kind,
                                                    const Epilogue& epilogue = {}) const {
    return {Engine(),
            kind,
            kDirect,
            x,
            AnyFormat(filters),
            bias,
            y,
            window.strides,
            window.gaps,
            window.pad_begin,
            window.pad_end,
            AttributesFor(epilogue)};
  }

  // Both backward primitives take their operands in the forward order.
  template <typename Backward>
  typename Backward::primitive_desc Describe() const {
    return {Engine(),
            kDirect,
            x,
            AnyFormat(filters),
            y,
            window.strides,
            window.gaps,
            window.pad_begin,
            window.pad_end,
            Forward(kTraining),
            AttributesFor()};
  }

  WindowDims window;
  Dims filters;
  MemoryDesc x, y, bias;
};

Recipe Describe(const Conv::Params& params) {
  const ConvOperands conv(params);
  Recipe recipe = ProductRecipe(conv.Forward(kInference, params.epilogue), params.epilogue);
  recipe.stored_weights = RowMajor(conv.filters);
  recipe.constant_weights = params.constant_weights;
  return recipe;
}

Recipe DescribeGradInput(const Conv::Params& params) {
  const ConvOperands conv(params);
  return {.primitive = conv.Describe<dnnl::convolution_backward_data>(),
          .arguments = {DNNL_ARG_DIFF_DST, DNNL_ARG_WEIGHTS},
          .results = {DNNL_ARG_DIFF_SRC},
          .stored_weights = RowMajor(conv.filters),
          .constant_weights = params.constant_weights};
}

Recipe DescribeGradWeights(const Conv::Params& params) {
  const ConvOperands conv(params);
  return {.primitive = conv.Describe<dnnl::convolution_backward_weights>(),
          .arguments = {DNNL_ARG_DIFF_DST, DNNL_ARG_SRC},
          .results = {DNNL_ARG_DIFF_WEIGHTS},
          .stored_result = RowMajor(conv.filters)};
}

MemoryDesc Matrices(const Shape& batch, int64_t rows, int64_t columns, bool transposed) {
  const Dims dims = Join({batch.begin(), batch.end()}, {rows, columns});
  Dims strides = RowMajor(dims).get_strides();
  // A single row or column is its own transpose in memory.
  if (transposed && rows > 1 && columns > 1) {
    strides[batch.rank()] = 1;
    strides[batch.rank() + 1] = rows;
  }
  return {dims, kF32, strides};
}

Recipe Describe(const Matmul::Params& params) {
  const MatmulSizes& sizes = params.sizes;
  const MemoryDesc b = Matrices(sizes.b_batch, sizes.k, sizes.n, sizes.transpose_b);
  const Dims bias = Join(Dims(sizes.batch.rank() + 1, 1), {sizes.n});
  const dnnl::matmul::primitive_desc primitive(
      Engine(), Matrices(sizes.a_batch, sizes.m, sizes.k, sizes.transpose_a),
      params.constant_weights ? AnyFormat(b.get_dims()) : b,
      params.epilogue.bias ? RowMajor(bias) : MemoryDesc(),
      Matrices(sizes.batch, sizes.m, sizes.n, false), AttributesFor(params.epilogue));
  Recipe recipe = ProductRecipe(primitive, params.epilogue);
  if (params.constant_weights) recipe.stored_weights = b;
  recipe.constant_weights = params.constant_weights;
  return recipe;
}

}  // namespace

Conv::Conv(const Params& params)
    : PrimitiveKernel(params.threads, [&] { return Describe(params); }) {}

ConvGradInput::ConvGradInput(const Params& params)
    : PrimitiveKernel(params.threads, [&] { return DescribeGradInput(params); }) {}

ConvGradWeights::ConvGradWeights(const Params& params)
    : PrimitiveKernel(params.threads, [&] { return DescribeGradWeights(params); }) {}

Matmul::Matmul(const Params& params)
    : PrimitiveKernel(params.threads, [&] { return Describe(params); }) {}

}  // namespace weir::onednn
