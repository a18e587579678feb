#include "operators/cpu/kernels/vector_matmul.h"

#include <array>

#include "operators/cpu/kernels/row_functions.h"
#include "platform/runtime/parallel.h"

namespace weir::cpu {
namespace {

constexpr int64_t kMostColumns = 1024;

}  // namespace

VectorMatmul::VectorMatmul(const Params& params) : params_(params) {
  const MatmulSizes& sizes = params.sizes;
  const int64_t products = sizes.batch.element_count();
  threads_ = ThreadsFor(products * sizes.n * (sizes.k / 4), params.threads);
  const int64_t parts = std::max(CeilDiv(sizes.n, kMostColumns), CeilDiv(threads_, products));
  columns_at_once_ = CeilDiv(sizes.n, 16 * parts) * 16;
  a_rows_ = StridedView::Broadcasting(sizes.a_batch, sizes.batch, sizes.k);
  b_matrices_ = StridedView::Broadcasting(sizes.b_batch, sizes.batch, sizes.k * sizes.n);
}

void VectorMatmul::RunColumns(const KernelArgs& args, int64_t product, int64_t column) const {
  const MatmulSizes& sizes = params_.sizes;
  const Epilogue& epilogue = params_.epilogue;
  const int64_t count = std::min(columns_at_once_, sizes.n - column);
  const float* a = args.input<float>(0) + a_rows_.OffsetOf(product);
  const float* b = args.input<float>(1) + b_matrices_.OffsetOf(product);
  // Not the output itself, which may hold the residual.
  alignas(64) std::array<float, kMostColumns> sums;
  if (sizes.transpose_b) {
    Simd().dot_rows({a, b + column * sizes.k, sizes.k, count, sizes.k, sums.data()});
  } else {
    Simd().weigh_rows({a, b + column, sizes.n, sizes.k, count, sums.data()});
  }
  const int64_t offset = product * sizes.n + column;
  const auto add = [&](const float* terms) {
    for (int64_t i = 0; i < count; ++i) sums[i] += terms[i];
  };
  if (epilogue.bias) add(args.input<float>(Epilogue::kBiasInput) + column);
  if (epilogue.residual) add(args.input<float>(Epilogue::kResidualInput) + offset);
  Activate(epilogue.activation, sums.data(), count);
  std::copy_n(sums.data(), count, args.output<float>() + offset);
}

void VectorMatmul::Run(const KernelArgs& args) const {
  const int64_t parts = CeilDiv(params_.sizes.n, columns_at_once_);
  ParallelFor(params_.sizes.batch.element_count() * parts, threads_,
              [&](int64_t first, int64_t last, int /*thread*/) {
                for (int64_t index = first; index < last; ++index) {
                  RunColumns(args, index / parts, index % parts * columns_at_once_);
                }
              });
}

}  // namespace weir::cpu
