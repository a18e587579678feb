#include "operators/onednn/kernels/products.h"

#include "operators/onednn/kernels/recipe.h"

namespace weir::onednn {
namespace {

Recipe Describe(const Conv::Params& params) {
  const ConvGeometry& conv = params.geometry;
  const WindowDims window(conv.window);
  Dims filters = Join({conv.group_outputs(), conv.group_inputs()}, window.kernel);
  if (conv.groups > 1) filters = Join({conv.groups}, filters);
  const dnnl::convolution_forward::primitive_desc primitive(
      Engine(), kInference, dnnl::algorithm::convolution_direct,
      Images(Join({conv.batch, conv.input_channels}, window.input), params.input_format),
      AnyFormat(filters), params.epilogue.bias ? RowMajor({conv.output_channels}) : MemoryDesc(),
      Images(Join({conv.batch, conv.output_channels}, window.output), params.output_format),
      window.strides, window.gaps, window.pad_begin, window.pad_end,
      AttributesFor(params.epilogue));
  Recipe recipe = ProductRecipe(primitive, params.epilogue);
  recipe.stored_weights = RowMajor(filters);
  recipe.constant_weights = params.constant_weights;
  return recipe;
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

Matmul::Matmul(const Params& params)
    : PrimitiveKernel(params.threads, [&] { return Describe(params); }) {}

}  // namespace weir::onednn
