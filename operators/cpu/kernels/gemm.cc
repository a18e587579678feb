#include "operators/cpu/kernels/gemm.h"

#include <algorithm>

#include "operators/cpu/kernels/row_functions.h"
#include "platform/runtime/parallel.h"

namespace weir::cpu {

int64_t PackedSize(int64_t k, int64_t n) {
  return k * CeilDiv(n, Simd().panel_width) * Simd().panel_width;
}

void PackPanels(const float* b, int64_t row_stride, int64_t column_stride, int64_t k, int64_t n,
                float* panels) {
  const int64_t width = Simd().panel_width;
  const int64_t whole = column_stride == 1 ? n / width : 0;
  if (whole > 0) Simd().pack(b, row_stride, k, whole, panels);
  for (int64_t column = whole * width; column < n; column += width) {
    const int64_t columns = std::min(width, n - column);
    const float* from = b + column * column_stride;
    float* to = panels + column * k;
    if (columns < width) std::fill_n(to, k * width, 0.0F);
    if (row_stride == 1) {
      Simd().transpose(from, column_stride, columns, k, to, width);
      continue;
    }
    for (int64_t row = 0; row < k; ++row, from += row_stride, to += width) {
      for (int64_t j = 0; j < columns; ++j) to[j] = from[j * column_stride];
    }
  }
}

int64_t EvenHeight(int64_t rows, int64_t most) {
  return CeilDiv(rows, CeilDiv(rows, most) * SimdRoutines::kTileRows) * SimdRoutines::kTileRows;
}

ProductGrid::ProductGrid(int64_t products, int64_t m, int64_t n, int64_t k, int available_threads)
    : products_(products), m_(m), n_(n) {
  // A vector unit does some eight multiplications in the time of one simple operation.
  const double work = static_cast<double>(products * m * n) * static_cast<double>(k) / 8;
  threads_ = ThreadsFor(static_cast<int64_t>(std::min(work, 1e15)), available_threads);
  const int64_t panels = CeilDiv(n, Simd().panel_width);
  int64_t best = INT64_MAX;
  for (int64_t row_parts = 1; row_parts <= std::min<int64_t>(threads_, m); ++row_parts) {
    for (int64_t column_parts = 1; column_parts <= std::min(threads_ / row_parts, panels);
         ++column_parts) {
      const int64_t rows = CeilDiv(m, row_parts);
      const int64_t columns = CeilDiv(panels, column_parts) * Simd().panel_width;
      // The busiest thread's multiplications, and the operands that it must read, per unit of k.
      constexpr int64_t kReadCost = 8;
      const int64_t cost = CeilDiv(products * row_parts * column_parts, threads_) *
                           (rows * columns + kReadCost * (rows + columns));
      if (cost < best) {
        best = cost;
        row_parts_ = row_parts;
        column_parts_ = column_parts;
      }
    }
  }
}

ProductGrid::Part ProductGrid::operator[](int64_t index) const {
  const int64_t width = Simd().panel_width;
  const auto row_at = [&](int64_t part) { return m_ * part / row_parts_; };
  const auto column_at = [&](int64_t part) {
    return std::min(CeilDiv(n_, width) * part / column_parts_ * width, n_);
  };
  const int64_t down = index / column_parts_ % row_parts_;
  const int64_t across = index % column_parts_;
  return {index / column_parts_ / row_parts_, row_at(down), row_at(down + 1) - row_at(down),
          column_at(across), column_at(across + 1) - column_at(across)};
}

void SetOutput(const KernelArgs& args, const Epilogue& epilogue, int64_t offset, int64_t channel,
               GemmTask& task) {
  task.c = args.output<float>() + offset;
  if (epilogue.bias) task.bias = args.input<float>(Epilogue::kBiasInput) + channel;
  if (epilogue.residual) task.residual = args.input<float>(Epilogue::kResidualInput) + offset;
  if (epilogue.activation) {
    task.activation = &*epilogue.activation;
    task.activation_row = FindFloatRow(epilogue.activation->function);
  }
}

}  // namespace weir::cpu
