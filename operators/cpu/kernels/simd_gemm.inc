// A part of simd.cc: the matrix product.
//
// A tile of 6 rows by 2 vectors fills AVX2's registers. One slice of a panel of b stays in the L1
// cache while the tiles of a block of a pass over it from L2. So b is read once for each block of
// rows, and the next slice is prefetched meanwhile, as weights come from main memory.

constexpr int64_t kPanelWidth = 2 * kLanes;
constexpr int64_t kTileRows = SimdRoutines::kTileRows;
constexpr int64_t kSliceDepth = 256;
constexpr int64_t kBlockRows = 33 * kTileRows;
constexpr int64_t kBlockColumns = 256;

struct Tile {
  int64_t depth;
  const float* a;
  int64_t a_stride;
  const float* b;
  float* c;
  int64_t c_stride;
  // The sums start from these, either of which may be null. The addend has c's stride.
  const float* bias;
  const float* addend;
  bool relu;
  // One cache line from here on is prefetched for every four steps of depth.
  const char* upcoming;
};

template <int kRows>
HWY_INLINE void MultiplyStep(const float* a, int64_t a_stride, const float* b, Vec (&sums)[kRows][2]) {
  const Vec left = hn::LoadU(kTag, b);
  const Vec right = hn::LoadU(kTag, b + kLanes);
#pragma GCC unroll 6
  for (int row = 0; row < kRows; ++row) {
    const Vec value = Splat(a[row * a_stride]);
    sums[row][0] = hn::MulAdd(value, left, sums[row][0]);
    sums[row][1] = hn::MulAdd(value, right, sums[row][1]);
  }
}

template <int kRows>
void MultiplyTile(const Tile& tile) {
  Vec sums[kRows][2];
#pragma GCC unroll 12
  for (int i = 0; i < 2 * kRows; ++i) {
    sums[i / 2][i % 2] = tile.bias != nullptr ? hn::LoadU(kTag, tile.bias + i % 2 * kLanes) : hn::Zero(kTag);
  }
  const int64_t c_stride = tile.c_stride;
  // The addend is read last, by when these have brought it in.
  for (int row = 0; row < kRows; ++row) {
    __builtin_prefetch((tile.addend != nullptr ? tile.addend : tile.c) + row * c_stride);
  }
  const float* a = tile.a;
  const float* b = tile.b;
  const char* upcoming = tile.upcoming;
  const int64_t a_stride = tile.a_stride;
  int64_t left = tile.depth;
  for (; left >= 4; left -= 4, a += 4, b += 4 * kPanelWidth, upcoming += 64) {
    __builtin_prefetch(upcoming, 0, 2);
#pragma GCC unroll 4
    for (int step = 0; step < 4; ++step) MultiplyStep(a + step, a_stride, b + step * kPanelWidth, sums);
  }
  for (; left > 0; --left, ++a, b += kPanelWidth) MultiplyStep(a, a_stride, b, sums);

  const float* addend = tile.addend;
  const bool relu = tile.relu;
  float* c = tile.c;
#pragma GCC unroll 12
  for (int i = 0; i < 2 * kRows; ++i) {
    const int64_t offset = i / 2 * c_stride + i % 2 * kLanes;
    Vec sum = sums[i / 2][i % 2];
    if (addend != nullptr) sum = hn::Add(sum, hn::LoadU(kTag, addend + offset));
    hn::StoreU(relu ? Relu(sum) : sum, kTag, c + offset);
  }
}

HWY_INLINE void MultiplyRows(const Tile& tile, int64_t rows) {
  constexpr void (*kByRows[])(const Tile&) = {MultiplyTile<1>, MultiplyTile<2>, MultiplyTile<3>,
                                              MultiplyTile<4>, MultiplyTile<5>, MultiplyTile<6>};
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
    for (int64_t row = 0; row < rows; ++row) std::copy_n(tile.addend + row * tile.c_stride, columns, whole[row]);
    padded.addend = whole[0];
  }
  MultiplyRows(padded, rows);
  for (int64_t row = 0; row < rows; ++row) std::copy_n(whole[row], columns, tile.c + row * tile.c_stride);
}

// Walks down one panel in tiles of nearly equal height, since a last one of a row or two is slow.
void MultiplySlice(Tile tile, int64_t rows, int64_t columns) {
  const int64_t tiles = (rows + kTileRows - 1) / kTileRows;
  const int64_t least = rows / tiles;
  const int64_t taller = rows % tiles;
  const char* upcoming_end = tile.upcoming + tile.depth * kPanelWidth * int64_t{sizeof(float)};
  for (int64_t index = 0; index < tiles; ++index) {
    const int64_t height = least + (index < taller ? 1 : 0);
    if (columns == kPanelWidth) {
      MultiplyRows(tile, height);
    } else {
      MultiplyNarrowRows(tile, height, columns);
    }
    tile.a += height * tile.a_stride;
    tile.c += height * tile.c_stride;
    if (tile.addend != nullptr) tile.addend += height * tile.c_stride;
    if (tile.upcoming + tile.depth * 16 < upcoming_end) tile.upcoming += tile.depth * 16;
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
    for (int64_t column = first; column < last; column += kPanelWidth) {
      const float* upcoming = slice_at(column + kPanelWidth, start);
      if (column + kPanelWidth >= last) upcoming = end < task.k ? slice_at(first, end) : slice_at(column, end);
      const int64_t offset = row * task.c_stride + column;
      const float* addend = slice == 0 ? task.residual : task.c;
      MultiplySlice({.depth = end - start,
                     .a = task.a + row * task.a_stride + start,
                     .a_stride = task.a_stride,
                     .b = slice_at(column, start),
                     .c = task.c + offset,
                     .c_stride = task.c_stride,
                     .bias = slice == 0 && task.bias != nullptr ? task.bias + column : nullptr,
                     .addend = addend != nullptr ? addend + offset : nullptr,
                     .relu = relu && end == task.k,
                     .upcoming = reinterpret_cast<const char*>(upcoming)},
                    rows, std::min(kPanelWidth, last - column));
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
