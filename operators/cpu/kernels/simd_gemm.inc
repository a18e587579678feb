// A part of simd.cc: the matrix product.
//
// A tile of 6 rows by one panel of 2 vectors fills AVX2's registers, and one of two panels fills
// AVX-512's. The tiles of a block of a pass over one slice of b, which stays in the cache. So b is
// read once for each block of rows, and the next slice is prefetched meanwhile, as weights come
// from main memory.

constexpr int64_t kPanelWidth = 2 * kLanes;
constexpr int64_t kTileRows = SimdRoutines::kTileRows;
constexpr int kMostPanels = kLanes >= 16 ? 2 : 1;
constexpr int64_t kSliceDepth = 256 * kMostPanels;
constexpr int64_t kBlockRows = 33 * kTileRows;
constexpr int64_t kBlockColumns = 256;

struct Tile {
  int64_t depth;
  const float* a;
  int64_t a_stride;
  const float* b;
  // From one panel to the next.
  int64_t b_stride;
  float* c;
  int64_t c_stride;
  // The sums start from these, either of which may be null. The addend has c's stride.
  const float* bias;
  const float* addend;
  bool relu;
  // In each panel, one cache line from here on is prefetched for every four steps of depth.
  const float* upcoming;
};

template <int kRows, int kVectors>
HWY_INLINE void MultiplyStep(const float* a, int64_t a_stride, const float* b, int64_t b_stride,
                             Vec (&sums)[kRows][kVectors]) {
  Vec factors[kVectors];
#pragma GCC unroll 4
  for (int i = 0; i < kVectors; ++i)
    factors[i] = hn::LoadU(kTag, b + i / 2 * b_stride + i % 2 * kLanes);
#pragma GCC unroll 6
  for (int row = 0; row < kRows; ++row) {
    const Vec value = Splat(a[row * a_stride]);
#pragma GCC unroll 4
    for (int i = 0; i < kVectors; ++i) sums[row][i] = hn::MulAdd(value, factors[i], sums[row][i]);
  }
}

template <int kRows, int kPanels>
void MultiplyTile(const Tile& tile) {
  constexpr int kVectors = 2 * kPanels;
  Vec sums[kRows][kVectors];
#pragma GCC unroll 24
  for (int i = 0; i < kRows * kVectors; ++i) {
    sums[i / kVectors][i % kVectors] =
        tile.bias != nullptr ? hn::LoadU(kTag, tile.bias + i % kVectors * kLanes) : hn::Zero(kTag);
  }
  const int64_t c_stride = tile.c_stride;
  // The addend is read last, by when these have brought it in.
  for (int row = 0; row < kRows; ++row) {
    for (int64_t column = 0; column < kPanels * kPanelWidth; column += 16) {
      __builtin_prefetch((tile.addend != nullptr ? tile.addend : tile.c) + row * c_stride + column);
    }
  }
  const float* a = tile.a;
  const float* b = tile.b;
  const float* upcoming = tile.upcoming;
  const int64_t a_stride = tile.a_stride;
  const int64_t b_stride = tile.b_stride;
  int64_t left = tile.depth;
  for (; left >= 4; left -= 4, a += 4, b += 4 * kPanelWidth, upcoming += 16) {
    for (int panel = 0; panel < kPanels; ++panel)
      __builtin_prefetch(upcoming + panel * b_stride, 0, 2);
    if constexpr (kPanels > 1) {
      // The next tile's rows of a, in turns.
      __builtin_prefetch(a + (kRows + left / 4 % 4) * a_stride, 0, 2);
      __builtin_prefetch(a + (kRows + 4 + left / 4 % 2) * a_stride, 0, 2);
    }
#pragma GCC unroll 4
    for (int step = 0; step < 4; ++step)
      MultiplyStep(a + step, a_stride, b + step * kPanelWidth, b_stride, sums);
  }
  for (; left > 0; --left, ++a, b += kPanelWidth) MultiplyStep(a, a_stride, b, b_stride, sums);

  const float* addend = tile.addend;
  const bool relu = tile.relu;
  float* c = tile.c;
#pragma GCC unroll 24
  for (int i = 0; i < kRows * kVectors; ++i) {
    const int64_t offset = i / kVectors * c_stride + i % kVectors * kLanes;
    Vec sum = sums[i / kVectors][i % kVectors];
    if (addend != nullptr) sum = hn::Add(sum, hn::LoadU(kTag, addend + offset));
    hn::StoreU(relu ? Relu(sum) : sum, kTag, c + offset);
  }
}

template <int kPanels = 1>
HWY_INLINE void MultiplyRows(const Tile& tile, int64_t rows) {
  constexpr void (*kByRows[])(const Tile&) = {MultiplyTile<1, kPanels>, MultiplyTile<2, kPanels>,
                                              MultiplyTile<3, kPanels>, MultiplyTile<4, kPanels>,
                                              MultiplyTile<5, kPanels>, MultiplyTile<6, kPanels>};
  kByRows[rows - 1](tile);
}

// The last panel may be narrower than a tile, so it goes through a whole one on the stack.
void MultiplyNarrowRows(const Tile& tile, int64_t rows, int64_t columns) {
  float whole[kTileRows + 1][kPanelWidth] = {};
  Tile padded = tile;
  padded.c = whole[0];
  padded.c_stride = kPanelWidth;
  if (tile.bias != nullptr) {
    std::copy_n(tile.bias, columns, whole[kTileRows]);
    padded.bias = whole[kTileRows];
  }
  if (tile.addend != nullptr) {
    for (int64_t row = 0; row < rows; ++row)
      std::copy_n(tile.addend + row * tile.c_stride, columns, whole[row]);
    padded.addend = whole[0];
  }
  MultiplyRows(padded, rows);
  for (int64_t row = 0; row < rows; ++row)
    std::copy_n(whole[row], columns, tile.c + row * tile.c_stride);
}

// Walks down one slice in tiles of nearly equal height, since a last one of a row or two is slow.
void MultiplySlice(Tile tile, int64_t rows, int64_t columns) {
  const int64_t tiles = (rows + kTileRows - 1) / kTileRows;
  const int64_t least = rows / tiles;
  const int64_t taller = rows % tiles;
  const float* upcoming_end = tile.upcoming + tile.depth * kPanelWidth;
  for (int64_t index = 0; index < tiles; ++index) {
    const int64_t height = least + (index < taller ? 1 : 0);
    if (columns > kPanelWidth) {
      MultiplyRows<kMostPanels>(tile, height);
    } else if (columns == kPanelWidth) {
      MultiplyRows(tile, height);
    } else {
      MultiplyNarrowRows(tile, height, columns);
    }
    tile.a += height * tile.a_stride;
    tile.c += height * tile.c_stride;
    if (tile.addend != nullptr) tile.addend += height * tile.c_stride;
    if (tile.upcoming + tile.depth * 4 < upcoming_end) tile.upcoming += tile.depth * 4;
  }
}

void MultiplyBlock(const GemmTask& task, int64_t row, int64_t rows, int64_t first, int64_t last) {
  const bool relu = task.activation != nullptr && task.activation->function == Function::kRelu;
  const int64_t slices = std::max<int64_t>((task.k + kSliceDepth - 1) / kSliceDepth, 1);
  const auto slice_at = [&](int64_t column, int64_t start) {
    return task.panels + column * task.k + start * kPanelWidth;
  };
  for (int64_t slice = 0; slice < slices; ++slice) {
    const int64_t start = task.k * slice / slices;
    const int64_t end = task.k * (slice + 1) / slices;
    for (int64_t column = first, columns = 0; column < last; column += columns) {
      constexpr int64_t kWidest = kMostPanels * kPanelWidth;
      columns = last - column >= kWidest ? kWidest : std::min(kPanelWidth, last - column);
      const float* upcoming = slice_at(column + columns, start);
      if (column + columns >= last)
        upcoming = end < task.k ? slice_at(first, end) : slice_at(column, end);
      const int64_t offset = row * task.c_stride + column;
      const float* addend = slice == 0 ? task.residual : task.c;
      MultiplySlice({.depth = end - start,
                     .a = task.a + row * task.a_stride + start,
                     .a_stride = task.a_stride,
                     .b = slice_at(column, start),
                     .b_stride = task.k * kPanelWidth,
                     .c = task.c + offset,
                     .c_stride = task.c_stride,
                     .bias = slice == 0 && task.bias != nullptr ? task.bias + column : nullptr,
                     .addend = addend != nullptr ? addend + offset : nullptr,
                     .relu = relu && end == task.k,
                     .upcoming = upcoming},
                    rows, columns);
    }
  }
  if (task.activation == nullptr || relu) return;
  for (int64_t i = row; i < row + rows; ++i) {
    float* values = task.c + i * task.c_stride + first;
    const void* input = values;
    task.activation_row(&input, values, last - first, *task.activation);
  }
}

void Gemm(const GemmTask& task) {
  if (task.m == 0) return;
  const int64_t height = EvenHeight(task.m, kBlockRows);
  for (int64_t row = 0; row < task.m; row += height) {
    for (int64_t column = 0; column < task.n; column += kBlockColumns) {
      MultiplyBlock(task, row, std::min(height, task.m - row), column,
                    std::min(column + kBlockColumns, task.n));
    }
  }
}
