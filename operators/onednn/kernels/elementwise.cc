#include "operators/onednn/kernels/elementwise.h"

#include <numeric>
#include <utility>

#include "operators/onednn/kernels/recipe.h"
#include "weir/error.h"

namespace weir::onednn {
namespace {

// `undef` if oneDNN does not have the function.
dnnl::algorithm BinaryAlgorithmOf(Function function) {
  using enum dnnl::algorithm;
  constexpr std::pair<Function, dnnl::algorithm> kTable[] = {
      {Function::kAdd, binary_add}, {Function::kSub, binary_sub}, {Function::kMul, binary_mul},
      {Function::kDiv, binary_div}, {Function::kMax, binary_max}, {Function::kMin, binary_min}};
  for (const auto& [candidate, algorithm] : kTable) {
    if (candidate == function) return algorithm;
  }
  return undef;
}

std::vector<int> NumberedSources(size_t count) {
  std::vector<int> arguments(count);
  std::iota(arguments.begin(), arguments.end(), DNNL_ARG_MULTIPLE_SRC);
  return arguments;
}

Recipe Describe(const Unary::Params& params) {
  const std::optional<Eltwise> eltwise = EltwiseOf(params.call);
  if (!eltwise) throw Error("oneDNN does not have the function. Use the cpu library.");
  const MemoryDesc x = RowMajor({params.count});
  return {dnnl::eltwise_forward::primitive_desc(Engine(), kInference, eltwise->algorithm, x, x,
                                                eltwise->alpha, eltwise->beta, AttributesFor()),
          {DNNL_ARG_SRC}};
}

Recipe Describe(const Binary::Params& params) {
  const auto describe = [&](const Shape& shape) {
    const Dims dims(shape.begin(), shape.end());
    return params.format == Format::kPlain ? RowMajor(dims) : Images(dims, params.format);
  };
  const MemoryDesc left = describe(params.left);
  const MemoryDesc right = describe(params.right);
  Recipe recipe{dnnl::binary::primitive_desc(Engine(), BinaryAlgorithmOf(params.function), left,
                                             right, left, AttributesFor()),
                {DNNL_ARG_SRC_0, DNNL_ARG_SRC_1}};
  if (params.swapped) std::swap(recipe.arguments[0], recipe.arguments[1]);
  return recipe;
}

Recipe Describe(const Sum::Params& params) {
  const MemoryDesc term = RowMajor({params.count});
  return {dnnl::sum::primitive_desc(Engine(), term, std::vector(params.terms, 1.0F),
                                    std::vector(params.terms, term), AttributesFor()),
          NumberedSources(params.terms)};
}

Recipe Describe(const Concat::Params& params) {
  std::vector<MemoryDesc> parts;
  for (const int64_t width : params.widths) parts.push_back(RowMajor({params.rows, width}));
  const int64_t total = std::reduce(params.widths.begin(), params.widths.end());
  return {dnnl::concat::primitive_desc(Engine(), RowMajor({params.rows, total}),
                                       /*concat_dimension=*/1, parts, AttributesFor()),
          NumberedSources(parts.size())};
}

}  // namespace

bool Unary::Has(Function function) { return EltwiseOf({function}).has_value(); }

Unary::Unary(const Params& params)
    : PrimitiveKernel(params.threads, [&] { return Describe(params); }) {}

bool Binary::Has(Function function) {
  return BinaryAlgorithmOf(function) != dnnl::algorithm::undef;
}

Binary::Binary(const Params& params)
    : PrimitiveKernel(params.threads, [&] { return Describe(params); }) {}

Sum::Sum(const Params& params)
    : PrimitiveKernel(params.threads, [&] { return Describe(params); }) {}

Concat::Concat(const Params& params)
    : PrimitiveKernel(params.threads, [&] { return Describe(params); }) {}

}  // namespace weir::onednn
