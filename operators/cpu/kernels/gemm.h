#pragma once

#include <cstdint>

#include "operators/common/epilogue.h"
#include "operators/cpu/kernels/simd.h"
#include "platform/runtime/kernel.h"

// What the f32 kernels that are built on a matrix product share.
namespace weir::cpu {

// The floats that a [k, n] matrix takes as panels: [panel][k][panel width], padded with zeros.
int64_t PackedSize(int64_t k, int64_t n);

// Packs the matrix whose element (i, j) is b[i * row_stride + j * column_stride].
void PackPanels(const float* b, int64_t row_stride, int64_t column_stride, int64_t k, int64_t n,
                float* panels);

// The height, in whole tiles, that cuts rows into the fewest and most equal blocks of at most
// `most`.
int64_t EvenHeight(int64_t rows, int64_t most);

// Divides a batch of [m, n] products among threads, in parts that start at a panel.
class ProductGrid {
 public:
  struct Part {
    int64_t product;
    int64_t row;
    int64_t rows;
    int64_t column;
    int64_t columns;
  };

  ProductGrid(int64_t products, int64_t m, int64_t n, int64_t k, int available_threads);

  int threads() const { return threads_; }
  int64_t size() const { return products_ * row_parts_ * column_parts_; }
  Part operator[](int64_t index) const;

 private:
  int64_t products_;
  int64_t m_;
  int64_t n_;
  int threads_;
  int64_t row_parts_ = 1;
  int64_t column_parts_ = 1;
};

// Points the task's output and epilogue at the element `offset` of the kernel's output, which is
// in the output channel `channel`.
void SetOutput(const KernelArgs& args, const Epilogue& epilogue, int64_t offset, int64_t channel,
               GemmTask& task);

}  // namespace weir::cpu
