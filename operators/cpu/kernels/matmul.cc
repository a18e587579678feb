#include "operators/cpu/kernels/matmul.h"

#include <string>

#include "platform/runtime/parallel.h"

namespace weir::cpu {
namespace {

constexpr int64_t kColumnsPackedAtOnce = 128;
constexpr int64_t kRowsTransposedAtOnce = 96;

}  // namespace

PackedMatmul::PackedMatmul(const Params& params)
    : params_(params),
      grid_(params.sizes.batch.element_count(), params.sizes.m, params.sizes.n, params.sizes.k,
            params.threads) {
  const MatmulSizes& sizes = params.sizes;
  a_matrices_ = StridedView::Broadcasting(sizes.a_batch, sizes.batch, sizes.m * sizes.k);
  b_matrices_ = StridedView::Broadcasting(sizes.b_batch, sizes.batch, sizes.k * sizes.n);
}

// Room for panels of b, and after them for rows of a transposed a.
int64_t PackedMatmul::ScratchPerThread() const {
  const MatmulSizes& sizes = params_.sizes;
  return (params_.prepacked ? 0 : PackedSize(sizes.k, std::min(sizes.n, kColumnsPackedAtOnce))) +
         (sizes.transpose_a ? std::min(sizes.m, kRowsTransposedAtOnce) * sizes.k : 0);
}

size_t PackedMatmul::scratch_bytes() const {
  return grid_.threads() * ScratchPerThread() * sizeof(float);
}

std::optional<Packing> PackedMatmul::packing(size_t input) const {
  if (input != 1 || !params_.prepacked) return std::nullopt;
  const MatmulSizes& sizes = params_.sizes;
  return Packing{
      "panels " + ToString(Shape{sizes.k, sizes.n}) + (sizes.transpose_b ? " transposed" : ""),
      PackedSize(sizes.k, sizes.n) * sizeof(float),
      // As many stored rows as make a panel of a transposed matrix.
      Simd().panel_width * (sizes.transpose_b ? sizes.k : sizes.n) * sizeof(float)};
}

void PackedMatmul::PackColumns(const float* b, int64_t column, int64_t columns,
                               float* panels) const {
  const MatmulSizes& sizes = params_.sizes;
  const int64_t column_stride = sizes.transpose_b ? sizes.k : 1;
  PackPanels(b + column * column_stride, sizes.transpose_b ? 1 : sizes.n, column_stride, sizes.k,
             columns, panels);
}

void PackedMatmul::Pack(size_t input, const void* source, void* packed) const {
  const size_t bytes = params_.sizes.k * params_.sizes.n * sizeof(float);
  if (bytes > 0) PackPiece(input, 0, bytes, source, packed);
}

void PackedMatmul::PackPiece(size_t /*input*/, size_t offset, size_t bytes, const void* piece,
                             void* packed) const {
  const MatmulSizes& sizes = params_.sizes;
  const int64_t row_size = sizes.transpose_b ? sizes.k : sizes.n;
  const auto first_row = static_cast<int64_t>(offset / sizeof(float)) / row_size;
  const auto rows = static_cast<int64_t>(bytes / sizeof(float)) / row_size;
  const auto* from = static_cast<const float*>(piece);
  auto* panels = static_cast<float*>(packed);
  if (sizes.transpose_b) return PackColumns(from, 0, rows, panels + first_row * sizes.k);
  const int64_t width = Simd().panel_width;
  for (int64_t column = 0; column < sizes.n; column += width) {
    PackPanels(from + column, sizes.n, 1, rows, std::min(width, sizes.n - column),
               panels + column * sizes.k + first_row * width);
  }
}

void PackedMatmul::Run(const KernelArgs& args) const {
  ParallelFor(grid_.size(), grid_.threads(), [&](int64_t first, int64_t last, int thread) {
    float* scratch = static_cast<float*>(args.scratch) + thread * ScratchPerThread();
    for (int64_t index = first; index < last; ++index) RunPart(args, grid_[index], scratch);
  });
}

void PackedMatmul::RunPart(const KernelArgs& args, const ProductGrid::Part& part,
                           float* scratch) const {
  const int64_t m = params_.sizes.m;
  const int64_t n = params_.sizes.n;
  const int64_t k = params_.sizes.k;
  const bool transpose_a = params_.sizes.transpose_a;
  const float* a = args.input<float>(0) + a_matrices_.OffsetOf(part.product);
  const float* b = args.input<float>(1) + b_matrices_.OffsetOf(part.product);
  const int64_t width = params_.prepacked ? part.columns : kColumnsPackedAtOnce;
  const int64_t height = transpose_a ? kRowsTransposedAtOnce : part.rows;
  float* rows = scratch + (params_.prepacked ? 0 : PackedSize(k, std::min(n, width)));

  for (int64_t column = part.column; column < part.column + part.columns; column += width) {
    GemmTask task{.n = std::min(width, part.column + part.columns - column),
                  .k = k,
                  .a_stride = k,
                  .c_stride = n};
    task.panels = params_.prepacked ? b + column * k : scratch;
    if (!params_.prepacked) PackColumns(b, column, task.n, scratch);
    for (int64_t row = part.row; row < part.row + part.rows; row += height) {
      task.m = std::min(height, part.row + part.rows - row);
      task.a = transpose_a ? rows : a + row * k;
      for (int64_t depth = 0; transpose_a && depth < k; ++depth) {
        for (int64_t i = 0; i < task.m; ++i) rows[i * k + depth] = a[depth * m + row + i];
      }
      SetOutput(args, params_.epilogue, (part.product * m + row) * n + column, column, task);
      Simd().gemm(task);
    }
  }
}

}  // namespace weir::cpu
