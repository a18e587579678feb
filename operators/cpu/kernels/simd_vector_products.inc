// A part of simd.cc: products of one vector and a matrix that is read where it lies.

template <int kRows>
HWY_INLINE void DotSomeRows(const VectorProduct& p, int64_t first, int64_t apart) {
  const float* rows = p.matrix + first * p.row_stride;
  const int64_t stride = apart * p.row_stride;
  Vec sums[kRows];
  for (Vec& sum : sums) sum = hn::Zero(kTag);
  ForEachVector(p.columns, [&](int64_t i, auto access) HWY_ATTR {
    const Vec factor = access.Load(p.x + i);
    for (int row = 0; row < kRows; ++row) {
      sums[row] = hn::MulAdd(access.Load(rows + row * stride + i), factor, sums[row]);
    }
  });
  for (int row = 0; row < kRows; ++row) p.y[first + row * apart] = SumOfLanes(sums[row]);
}

// Each of the four sums goes through a quarter of the rows, as one long stream for the processor
// to fetch ahead in.
void DotRows(const VectorProduct& given) {
  const VectorProduct p = given;
  const int64_t quarter = p.rows / 4;
  for (int64_t row = 0; row < quarter; ++row) DotSomeRows<4>(p, row, quarter);
  for (int64_t row = 4 * quarter; row < p.rows; ++row) DotSomeRows<1>(p, row, 0);
}

template <int kRows>
HWY_INLINE void AddSomeRows(const VectorProduct& p, int64_t first) {
  const float* rows = p.matrix + first * p.row_stride;
  Vec weights[kRows];
  for (int row = 0; row < kRows; ++row) weights[row] = Splat(p.x[first + row]);
  ForEachVector(p.columns, [&](int64_t i, auto access) HWY_ATTR {
    Vec sum = hn::Mul(access.Load(rows + i), weights[0]);
    for (int row = 1; row < kRows; ++row) {
      sum = hn::MulAdd(access.Load(rows + row * p.row_stride + i), weights[row], sum);
    }
    access.Store(hn::Add(sum, access.Load(p.y + i)), p.y + i);
  });
}

void WeighRows(const VectorProduct& given) {
  const VectorProduct p = given;
  std::fill_n(p.y, p.columns, 0.0F);
  int64_t row = 0;
  for (; row + 8 <= p.rows; row += 8) AddSomeRows<8>(p, row);
  for (; row < p.rows; ++row) AddSomeRows<1>(p, row);
}
