// A part of simd.cc: the matrix product.
//
// A tile of 6 rows by one panel of 2 vectors fills AVX2's registers, and one of two panels fills
// AVX-512's. Narrower tiles have 8 rows, so that enough sums are in flight. The tiles of a block of
// a pass over one slice of b, which stays in the cache. So b is read once for each block of rows,
// and the next slice is prefetched meanwhile, as weights come from main memory.

constexpr int64_t kPanelWidth = 2 * kLanes;
constexpr int64_t kTileRows = SimdRoutines::kTileRows;
constexpr int kMostVectors = kLanes >= 16 ? 4 : 2;
constexpr int64_t kSliceDepth = 128 * kMostVectors;
constexpr int64_t kBlockRows = 33 * kTileRows;
constexpr int64_t kBlockColumns = 256;
constexpr int64_t kLineFloats = 16;
// The steps of depth between two prefetches.
constexpr int kRound = 4;

constexpr int TileRowsFor(int vectors) { return 2 * vectors > kMostVectors ? kTileRows : 8; }

// The top tile of those that are left of a slice.
struct Tile {
  int64_t depth;
  int64_t columns;
  const float* a;
  int64_t a_stride;
  const float* b;
  // From one panel to the next.
  int64_t b_stride;
  float* c;
  int64_t c_stride;
  // Either may be null. The addend has c's stride.
  const float* bias;
  const float* addend;
  bool relu;
  // In each panel, each round prefetches this many floats from `upcoming` on.
  const float* upcoming;
  int64_t pace = 0;
};

template <int kRows, int kVectors>
HWY_INLINE void MultiplyStep(const float* a, int64_t a_stride, const float* b, int64_t b_stride,
                             Vec (&sums)[kRows][kVectors]) {
  Vec factors[kVectors];
#pragma GCC unroll 4
  for (int i = 0; i < kVectors; ++i)
    factors[i] = hn::LoadU(kTag, b + i / 2 * b_stride + i % 2 * kLanes);
#pragma GCC unroll 8
  for (int row = 0; row < kRows; ++row) {
    const Vec value = Splat(a[row * a_stride]);
#pragma GCC unroll 4
    for (int i = 0; i < kVectors; ++i) sums[row][i] = hn::MulAdd(value, factors[i], sums[row][i]);
  }
}

template <int kRows, int kVectors>
HWY_INLINE void SumProducts(Tile& tile, Vec (&sums)[kRows][kVectors]) {
  const float* a = tile.a;
  const float* b = tile.b;
  const float* upcoming = tile.upcoming;
  const int64_t a_stride = tile.a_stride;
  const int64_t b_stride = tile.b_stride;
  const int64_t pace = tile.pace;
  int64_t left = tile.depth;
  for (; left >= kRound; left -= kRound, a += kRound, b += kRound * kPanelWidth, upcoming += pace) {
    int64_t ahead = 0;
    do {
      __builtin_prefetch(upcoming + ahead, 0, 2);
      if constexpr (kVectors > 2) __builtin_prefetch(upcoming + ahead + b_stride, 0, 2);
      ahead += kLineFloats;
    } while (ahead < pace);
    if constexpr (kVectors > 2) {
      // The next tile's rows of a, in turns.
      __builtin_prefetch(a + (kRows + left / 4 % 4) * a_stride, 0, 2);
      __builtin_prefetch(a + (kRows + 4 + left / 4 % 2) * a_stride, 0, 2);
    }
#pragma GCC unroll 4
    for (int step = 0; step < kRound; ++step)
      MultiplyStep(a + step, a_stride, b + step * kPanelWidth, b_stride, sums);
  }
  for (; left > 0; --left, ++a, b += kPanelWidth) MultiplyStep(a, a_stride, b, b_stride, sums);
  tile.upcoming = upcoming;
}

template <int kRows, int kVectors, typename Last>
HWY_INLINE void StoreSums(const Tile& tile, const Vec (&sums)[kRows][kVectors], Last last) {
  const float* addend = tile.addend;
  const int64_t c_stride = tile.c_stride;
  const bool relu = tile.relu;
  float* c = tile.c;
#pragma GCC unroll 24
  for (int i = 0; i < kRows * kVectors; ++i) {
    const int64_t offset = i / kVectors * c_stride + i % kVectors * kLanes;
    const auto store = [&](auto access) __attribute__((always_inline)) HWY_ATTR {
      Vec sum = sums[i / kVectors][i % kVectors];
      if (addend != nullptr) sum = hn::Add(sum, access.Load(addend + offset));
      access.Store(relu ? Relu(sum) : sum, c + offset);
    };
    i % kVectors == kVectors - 1 ? store(last) : store(Whole{});
  }
}

// Computes `count` tiles, and moves `tile` down past them.
template <int kRows, int kVectors>
void MultiplyTiles(Tile& tile, int64_t count) {
  const Partial last{tile.columns - (kVectors - 1) * kLanes};
  for (; count > 0; --count) {
    Vec sums[kRows][kVectors];
#pragma GCC unroll 4
    for (int v = 0; v < kVectors; ++v) {
      Vec bias = hn::Zero(kTag);
      if (const float* from = tile.bias; from != nullptr) {
        const bool is_whole = v < kVectors - 1 || last.count == kLanes;
        bias = is_whole ? Whole{}.Load(from + v * kLanes) : last.Load(from + v * kLanes);
      }
#pragma GCC unroll 8
      for (int row = 0; row < kRows; ++row) sums[row][v] = bias;
    }
    // The addend is read last, by when these have brought it in.
    const float* needed = tile.addend != nullptr ? tile.addend : tile.c;
    for (int row = 0; row < kRows; ++row, needed += tile.c_stride) {
      for (int64_t i = 0; i < kVectors * kLanes; i += kLineFloats) __builtin_prefetch(needed + i);
    }
    SumProducts(tile, sums);
    last.count == kLanes ? StoreSums(tile, sums, Whole{}) : StoreSums(tile, sums, last);
    tile.a += kRows * tile.a_stride;
    tile.c += kRows * tile.c_stride;
    if (tile.addend != nullptr) tile.addend += kRows * tile.c_stride;
  }
}

// Walks down one slice in tiles of nearly equal height, since a last one of a row or two is slow.
template <int kVectors, int... kIndices>
void MultiplyRows(Tile& tile, int64_t rows, std::integer_sequence<int, kIndices...> /*heights*/) {
  static constexpr std::array kByHeight = {MultiplyTiles<kIndices + 1, kVectors>...};
  const int64_t tiles = (rows + std::ssize(kByHeight) - 1) / std::ssize(kByHeight);
  const int64_t least = rows / tiles;
  const int64_t taller = rows % tiles;
  // A single tile reads b straight through, which the processor foresees.
  if (tiles > 1) tile.pace = (kRound * kPanelWidth + tiles - 1) / tiles;
  if (taller > 0) kByHeight[least](tile, taller);
  kByHeight[least - 1](tile, tiles - taller);
}

template <int kVectors = kMostVectors>
void MultiplySlice(Tile tile, int64_t rows) {
  if constexpr (kVectors > 1) {
    if (tile.columns <= (kVectors - 1) * kLanes) return MultiplySlice<kVectors - 1>(tile, rows);
  }
  MultiplyRows<kVectors>(tile, rows, std::make_integer_sequence<int, TileRowsFor(kVectors)>());
}

void ActivateBlock(const GemmTask& task, float* values, int64_t rows, int64_t columns) {
  if (columns == task.c_stride) columns *= std::exchange(rows, 1);
  for (; rows > 0; --rows, values += task.c_stride) {
    const void* input = values;
    task.activation_row(&input, values, columns, *task.activation);
  }
}

void MultiplyBlock(const GemmTask& task, int64_t row, int64_t rows, int64_t first, int64_t last) {
  constexpr int64_t kWidest = kMostVectors * kLanes;
  const bool relu = task.activation != nullptr && task.activation->function == Function::kRelu;
  const int64_t deepest = std::min(kSliceDepth, task.longest_sum);
  const int64_t slices = std::max<int64_t>((task.k + deepest - 1) / deepest, 1);
  const auto slice_at = [&](int64_t column, int64_t start) {
    return task.panels + column * task.k + start * kPanelWidth;
  };
  for (int64_t slice = 0; slice < slices; ++slice) {
    const int64_t start = task.k * slice / slices;
    const int64_t end = task.k * (slice + 1) / slices;
    for (int64_t column = first; column < last; column += kWidest) {
      const float* upcoming = slice_at(column + kWidest, start);
      if (column + kWidest >= last)
        upcoming = end < task.k ? slice_at(first, end) : slice_at(last, 0);
      const int64_t offset = row * task.c_stride + column;
      const float* addend = slice == 0 ? task.residual : task.c;
      MultiplySlice({.depth = end - start,
                     .columns = std::min(kWidest, last - column),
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
                    rows);
    }
  }
  if (task.activation != nullptr && !relu) {
    ActivateBlock(task, task.c + row * task.c_stride + first, rows, last - first);
  }
}

void Gemm(const GemmTask& task) {
  if (task.m == 0) return;
  const int64_t height = EvenHeight(task.m, kBlockRows);
  // A few rows stay in the cache anyway, and b is best read in the order in which it lies.
  const int64_t width = task.m <= kTileRows ? kMostVectors * kLanes : kBlockColumns;
  for (int64_t row = 0; row < task.m; row += height) {
    for (int64_t column = 0; column < task.n; column += width) {
      MultiplyBlock(task, row, std::min(height, task.m - row), column,
                    std::min(column + width, task.n));
    }
  }
}
