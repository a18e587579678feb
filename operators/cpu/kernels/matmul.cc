#include "operators/cpu/kernels/matmul.h"

#include <string>

#include "platform/runtime/parallel.h"

namespace weir::cpu {
namespace {

constexpr int64_t kColumnsPackedAtOnce = 128;
constexpr int64_t kRowsTransposedAtOnce = 1536;
constexpr int64_t kDepthAtOnce = 512;

// An odd number of cache lines, so that the rows of a transposed block fall in different sets.
int64_t PaddedStride(int64_t depth) { return (CeilDiv(depth, 16) | 1) * 16; }

}  // namespace

PackedMatmul::PackedMatmul(const Params& params)
    : params_(params),
      grid_(params.sizes.batch.element_count(), params.sizes.m, params.sizes.n, params.sizes.k,
            params.threads) {
  const MatmulSizes& sizes = params.sizes;
  a_matrices_ = StridedView::Broadcasting(sizes.a_batch, sizes.batch, sizes.m * sizes.k);
  b_matrices_ = StridedView::Broadcasting(sizes.b_batch, sizes.batch, sizes.k * sizes.n);
}

// A prepacked b is used whole. Else it is packed in pieces that stay in the cache.
int64_t PackedMatmul::DepthAtOnce() const {
  const int64_t k = params_.sizes.k;
  return params_.prepacked || k == 0 ? k : CeilDiv(k, CeilDiv(k, kDepthAtOnce));
}

int64_t PackedMatmul::PanelFloats() const {
  if (params_.prepacked) return 0;
  return PackedSize(DepthAtOnce(), std::min(params_.sizes.n, kColumnsPackedAtOnce));
}

// Room for panels of b, and after them for rows of a transposed a.
int64_t PackedMatmul::ScratchPerThread() const {
  const int64_t rows = params_.sizes.transpose_a ? std::min(params_.sizes.m, RowsAtOnce()) : 0;
  return PanelFloats() + rows * PaddedStride(DepthAtOnce());
}

int64_t PackedMatmul::RowsAtOnce() const {
  if (!params_.sizes.transpose_a) return params_.sizes.m;
  // Each block of rows packs b again, unless that is prepacked.
  return params_.prepacked ? 16 * SimdRoutines::kTileRows : kRowsTransposedAtOnce;
}

size_t PackedMatmul::scratch_bytes() const {
  return grid_.threads() * ScratchPerThread() * sizeof(float);
}

std::optional<Packing> PackedMatmul::packing(size_t input) const {
  if (input != 1 || !params_.prepacked) return std::nullopt;
  const MatmulSizes& sizes = params_.sizes;
  return Packing{"panels " + ToString(Shape{sizes.k, sizes.n, Simd().panel_width}) +
                     (sizes.transpose_b ? " transposed" : ""),
                 PackedSize(sizes.k, sizes.n) * sizeof(float),
                 // As many stored rows as make a panel of a transposed matrix.
                 Simd().panel_width * (sizes.transpose_b ? sizes.k : sizes.n) * sizeof(float)};
}

void PackedMatmul::PackColumns(const float* b, int64_t start, int64_t depth, int64_t column,
                               int64_t columns, float* panels) const {
  const MatmulSizes& sizes = params_.sizes;
  const int64_t row_stride = sizes.transpose_b ? 1 : sizes.n;
  const int64_t column_stride = sizes.transpose_b ? sizes.k : 1;
  PackPanels(b + start * row_stride + column * column_stride, row_stride, column_stride, depth,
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
  if (sizes.transpose_b)
    return PackColumns(from, 0, sizes.k, 0, rows, panels + first_row * sizes.k);
  const int64_t width = Simd().panel_width;
  for (int64_t column = 0; column < sizes.n; column += width) {
    PackPanels(from + column, sizes.n, 1, rows, std::min(width, sizes.n - column),
               panels + column * sizes.k + first_row * width);
  }
}

void PackedMatmul::Run(const KernelArgs& args) const {
  ParallelFor(grid_.size(), grid_.threads(), [&](int64_t first, int64_t last, int thread) {
    float* scratch = static_cast<float*>(args.scratch) + thread * ScratchPerThread();
    for (int64_t index = first; index < last; ++index) {
      ProductGrid::Part block = grid_[index];
      for (const int64_t end = block.row + block.rows; block.row < end; block.row += block.rows) {
        block.rows = std::min(RowsAtOnce(), end - block.row);
        int64_t start = 0;
        do {
          RunSlice(args, block, start, scratch);
          start += DepthAtOnce();
        } while (start < params_.sizes.k);
      }
    }
  });
}

void PackedMatmul::RunSlice(const KernelArgs& args, const ProductGrid::Part& part, int64_t start,
                            float* scratch) const {
  const int64_t m = params_.sizes.m;
  const int64_t n = params_.sizes.n;
  const int64_t k = params_.sizes.k;
  const float* a = args.input<float>(0) + a_matrices_.OffsetOf(part.product);
  const float* b = args.input<float>(1) + b_matrices_.OffsetOf(part.product);
  GemmTask task{.m = part.rows, .k = std::min(DepthAtOnce(), k - start), .c_stride = n};
  if (params_.sizes.transpose_a) {
    float* rows = scratch + PanelFloats();
    task.a = rows;
    task.a_stride = PaddedStride(task.k);
    Simd().transpose(a + start * m + part.row, m, task.k, task.m, rows, task.a_stride);
  } else {
    task.a = a + part.row * k + start;
    task.a_stride = k;
  }
  const int64_t width = params_.prepacked ? part.columns : kColumnsPackedAtOnce;
  for (int64_t column = part.column; column < part.column + part.columns; column += width) {
    task.n = std::min(width, part.column + part.columns - column);
    task.panels = params_.prepacked ? b + column * k : scratch;
    if (!params_.prepacked) PackColumns(b, start, task.k, column, task.n, scratch);
    SetOutput(args, params_.epilogue, (part.product * m + part.row) * n + column, column, task);
    if (start > 0) {
      task.bias = nullptr;
      task.residual = task.c;
    }
    if (start + task.k < k) task.activation = nullptr;
    Simd().gemm(task);
  }
}

}  // namespace weir::cpu
