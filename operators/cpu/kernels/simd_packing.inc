// A part of simd.cc: arranging the operands of a matrix product.

// Turns a square of kLanes x kLanes. Each round rotates the bits of an element's index by one.
HWY_INLINE void TransposeSquare(const float* from, int64_t from_stride, float* to,
                                int64_t to_stride) {
  Vec rows[kLanes];
#pragma GCC unroll 16
  for (int i = 0; i < kLanes; ++i) rows[i] = hn::LoadU(kTag, from + i * from_stride);
#if HWY_TARGET != HWY_SCALAR
#pragma GCC unroll 4
  for (int round = 1; round < kLanes; round *= 2) {
    Vec next[kLanes];
#pragma GCC unroll 8
    for (int i = 0; i < kLanes / 2; ++i) {
      next[i] = hn::ConcatEven(kTag, rows[2 * i + 1], rows[2 * i]);
      next[i + kLanes / 2] = hn::ConcatOdd(kTag, rows[2 * i + 1], rows[2 * i]);
    }
#pragma GCC unroll 16
    for (int i = 0; i < kLanes; ++i) rows[i] = next[i];
  }
#endif
#pragma GCC unroll 16
  for (int i = 0; i < kLanes; ++i) hn::StoreU(rows[i], kTag, to + i * to_stride);
}

void Transpose(const float* from, int64_t from_stride, int64_t rows, int64_t columns, float* to,
               int64_t to_stride) {
  if (rows < kLanes || columns < kLanes) {
    for (int64_t i = 0; i < rows; ++i) {
      for (int64_t j = 0; j < columns; ++j) to[j * to_stride + i] = from[i * from_stride + j];
    }
    return;
  }
  // The last squares overlap their neighbours.
  for (int64_t row = 0; row < rows; row += kLanes) {
    const int64_t i = std::min(row, rows - kLanes);
    for (int64_t column = 0; column < columns; column += kLanes) {
      const int64_t j = std::min(column, columns - kLanes);
      // Rows are too short and too far apart for the processor to fetch them ahead by itself.
      for (int64_t ahead = i + kLanes; ahead < std::min(i + 2 * kLanes, rows); ++ahead) {
        __builtin_prefetch(from + ahead * from_stride + j, 0, 2);
      }
      TransposeSquare(from + i * from_stride + j, from_stride, to + j * to_stride + i, to_stride);
    }
  }
}

// Packs whole panels from rows of adjacent elements.
void Pack(const float* b, int64_t row_stride, int64_t k, int64_t panel_count, float* panels) {
  constexpr int64_t kRowsAhead = 8;
  for (int64_t row = 0; row < k; ++row) {
    const float* from = b + row * row_stride;
    const float* ahead = b + std::min(row + kRowsAhead, k - 1) * row_stride;
    float* to = panels + row * kPanelWidth;
    for (int64_t panel = 0; panel < panel_count; ++panel) {
      for (const int64_t half : {int64_t{0}, kLanes}) {
        __builtin_prefetch(ahead + panel * kPanelWidth + half, 0, 2);
        hn::StoreU(hn::LoadU(kTag, from + panel * kPanelWidth + half), kTag,
                   to + panel * k * kPanelWidth + half);
      }
    }
  }
}
