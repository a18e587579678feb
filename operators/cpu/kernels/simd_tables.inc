// A part of simd.cc: the product whose left matrix is read through two tables of offsets.
// Its tiles are those of the plain product.

constexpr int64_t kTableWidth = kMostVectors * kLanes;
constexpr int64_t kTableSliceDepth = 128;

// The rows from `first` on. One cache line from `upcoming` on is prefetched for every two steps.
template <int kRows, int kVectors>
void MultiplyTableTile(const TableProduct& p, int64_t first, const char* upcoming) {
  const float* a[kRows];
  Vec sums[kRows][kVectors];
#pragma GCC unroll 8
  for (int row = 0; row < kRows; ++row) {
    a[row] = p.a + p.rows[first + row];
#pragma GCC unroll 4
    for (int v = 0; v < kVectors; ++v) {
      sums[row][v] = hn::Zero(kTag);
      __builtin_prefetch((p.addend != nullptr ? p.addend : p.c) + p.c_rows[first + row] +
                         v * kLanes);
    }
  }
  const float* b = p.b;
  const int64_t b_stride = p.b_stride;
  for (const int64_t offset : p.depth) {
    if constexpr (kVectors == kMostVectors) {
      __builtin_prefetch(upcoming, 0, 2);
      upcoming += 32;
    }
    Vec factors[kVectors];
#pragma GCC unroll 4
    for (int v = 0; v < kVectors; ++v) factors[v] = hn::LoadU(kTag, b + v * kLanes);
#pragma GCC unroll 8
    for (int row = 0; row < kRows; ++row) {
      const Vec value = Splat(a[row][offset]);
#pragma GCC unroll 4
      for (int v = 0; v < kVectors; ++v) sums[row][v] = hn::MulAdd(value, factors[v], sums[row][v]);
    }
    b += b_stride;
  }
  const auto finish = [&sums, bias = p.bias, addend = p.addend, c = p.c, starts = p.c_rows + first,
                       relu = p.relu](int v, auto access) __attribute__((always_inline)) HWY_ATTR {
    const Vec shift = bias != nullptr ? access.Load(bias + v * kLanes) : hn::Zero(kTag);
#pragma GCC unroll 8
    for (int row = 0; row < kRows; ++row) {
      const int64_t offset = starts[row] + v * kLanes;
      Vec sum = hn::Add(sums[row][v], shift);
      if (addend != nullptr) sum = hn::Add(sum, access.Load(addend + offset));
      access.Store(relu ? Relu(sum) : sum, c + offset);
    }
  };
  const int64_t last_lanes = p.columns - (kVectors - 1) * kLanes;
#pragma GCC unroll 4
  for (int v = 0; v < kVectors - 1; ++v) finish(v, Whole{});
  if (last_lanes == kLanes) {
    finish(kVectors - 1, Whole{});
  } else {
    finish(kVectors - 1, Partial{last_lanes});
  }
}

// Walks down the rows in tiles of nearly equal height, while the next slice of b is fetched.
template <int kVectors, int... kIndices>
void MultiplyTableRows(const TableProduct& p, std::integer_sequence<int, kIndices...> /*heights*/) {
  constexpr std::array kByHeight = {MultiplyTableTile<kIndices + 1, kVectors>...};
  const int64_t rows = std::ssize(p.rows);
  const int64_t tiles = (rows + std::ssize(kByHeight) - 1) / std::ssize(kByHeight);
  const int64_t least = rows / tiles;
  const int64_t taller = rows % tiles;
  const int64_t depth = std::ssize(p.depth);
  const char* upcoming = reinterpret_cast<const char*>(p.b + depth * p.b_stride);
  const char* upcoming_end = upcoming + depth * p.b_stride * int64_t{sizeof(float)};
  for (int64_t tile = 0, row = 0; tile < tiles; ++tile) {
    const int64_t height = least + (tile < taller ? 1 : 0);
    kByHeight[height - 1](p, row, upcoming);
    row += height;
    if (upcoming + depth * 32 < upcoming_end) upcoming += depth * 32;
  }
}

template <int kVectors = kMostVectors>
void MultiplyTableSlice(const TableProduct& p) {
  if constexpr (kVectors > 1) {
    if (p.columns <= (kVectors - 1) * kLanes) return MultiplyTableSlice<kVectors - 1>(p);
  }
  MultiplyTableRows<kVectors>(p, std::make_integer_sequence<int, TileRowsFor(kVectors)>());
}

// Slices of the depth keep b in the L1 cache, and the rounding of a long sum small.
void MultiplyTables(const TableProduct& product) {
  if (product.rows.empty()) return;
  const int64_t depth = std::ssize(product.depth);
  const int64_t slices = std::max<int64_t>((depth + kTableSliceDepth / 2) / kTableSliceDepth, 1);
  TableProduct p = product;
  for (int64_t slice = 0; slice < slices; ++slice) {
    const int64_t start = depth * slice / slices;
    p.depth = product.depth.subspan(start, depth * (slice + 1) / slices - start);
    p.b = product.b + start * p.b_stride;
    p.relu = product.relu && slice + 1 == slices;
    MultiplyTableSlice(p);
    p.bias = nullptr;
    p.addend = p.c;
  }
}
