// A part of simd.cc: Winograd's transform of the filters, and the transposed transforms that give
// their gradient.

// The offsets of the filters of the first `count` lanes. The other lanes repeat the last.
HWY_INLINE auto FilterOffsets(int64_t stride, int64_t count) {
  constexpr hn::RebindToSigned<hn::ScalableTag<float>> kInts;
  const auto lanes = hn::Min(hn::Iota(kInts, 0), hn::Set(kInts, static_cast<int32_t>(count - 1)));
  return hn::Mul(lanes, hn::Set(kInts, static_cast<int32_t>(stride)));
}

HWY_INLINE void TransformTaps(Vec g0, Vec g1, Vec g2, Vec (&u)[4]) {
  const Vec ends = hn::Add(g0, g2);
  u[0] = g0;
  u[1] = hn::Mul(hn::Add(ends, g1), Splat(0.5F));
  u[2] = hn::Mul(hn::Sub(ends, g1), Splat(0.5F));
  u[3] = g2;
}

// `transform` turns three taps into kPoints values, and is applied along both axes.
template <int kPoints, typename Transform>
HWY_INLINE void TransformFilters(const WinogradFilterBlock& given, const float* filters,
                                 bool flipped, float* planes, const Transform& transform) {
  const WinogradFilterBlock block = given;
  for (int64_t row = 0; row < block.rows; ++row) {
    for (int64_t column = 0; column < block.plane_row_stride; column += kLanes) {
      Vec g[9];
      for (Vec& tap : g) tap = hn::Zero(kTag);
      if (column < block.columns) {
        const auto offsets = FilterOffsets(block.column_stride, block.columns - column);
        const float* first = filters + row * block.row_stride + column * block.column_stride;
#pragma GCC unroll 9
        for (int i = 0; i < 9; ++i)
          g[i] = hn::GatherIndex(kTag, first + (flipped ? 8 - i : i), offsets);
      }
      Vec half[3][kPoints];
      for (int j = 0; j < 3; ++j) transform(g[j], g[j + 3], g[j + 6], half[j]);
      float* to = planes + row * block.plane_row_stride + column;
#pragma GCC unroll 6
      for (int i = 0; i < kPoints; ++i) {
        Vec u[kPoints];
        transform(half[0][i], half[1][i], half[2][i], u);
        for (int j = 0; j < kPoints; ++j, to += block.plane_stride) hn::StoreU(u[j], kTag, to);
      }
    }
  }
}

void WinogradFilters(const WinogradFilterBlock& block, const float* filters, bool flipped,
                     float* planes) {
  TransformFilters<4>(block, filters, flipped, planes,
                      [](Vec g0, Vec g1, Vec g2, Vec(&u)[4])
                          HWY_ATTR { TransformTaps(g0, g1, g2, u); });
}

// The transpose of WinogradOutput's transform: (y0, y0 + y1, y0 - y1, -y1).
HWY_INLINE void SpreadPair(Vec y0, Vec y1, Vec (&m)[4]) {
  m[0] = y0;
  m[1] = hn::Add(y0, y1);
  m[2] = hn::Sub(y0, y1);
  m[3] = hn::Neg(y1);
}

void WinogradSpread(const float* const* pixels, int64_t channels, float* planes,
                    int64_t plane_stride) {
  ForEachVector(channels, [=](int64_t channel, auto access) HWY_ATTR {
    Vec half[2][4];
    for (int j = 0; j < 2; ++j)
      SpreadPair(access.Load(pixels[j] + channel), access.Load(pixels[j + 2] + channel), half[j]);
#pragma GCC unroll 4
    for (int i = 0; i < 4; ++i) {
      Vec m[4];
      SpreadPair(half[0][i], half[1][i], m);
      for (int j = 0; j < 4; ++j) access.Store(m[j], planes + (4 * i + j) * plane_stride + channel);
    }
  });
}

// The transpose of TransformTaps.
HWY_INLINE void CollectTaps(Vec u0, Vec u1, Vec u2, Vec u3, Vec (&g)[3]) {
  const Vec middle = hn::Mul(hn::Add(u1, u2), Splat(0.5F));
  g[0] = hn::Add(u0, middle);
  g[1] = hn::Mul(hn::Sub(u1, u2), Splat(0.5F));
  g[2] = hn::Add(u3, middle);
}

void WinogradTaps(const WinogradFilterBlock& given, const float* planes, float* filters) {
  const WinogradFilterBlock block = given;
  for (int64_t row = 0; row < block.rows; ++row) {
    ForEachVector(block.columns, [=](int64_t column, auto access) HWY_ATTR {
      const float* from = planes + row * block.plane_row_stride + column;
      const auto sum = [&](int plane)
                           HWY_ATTR { return access.Load(from + plane * block.plane_stride); };
      Vec half[4][3];
      for (int j = 0; j < 4; ++j) CollectTaps(sum(j), sum(j + 4), sum(j + 8), sum(j + 12), half[j]);
      float taps[9][kLanes];
      for (int i = 0; i < 3; ++i) {
        Vec g[3];
        CollectTaps(half[0][i], half[1][i], half[2][i], half[3][i], g);
        for (int j = 0; j < 3; ++j) hn::StoreU(g[j], kTag, taps[3 * i + j]);
      }
      float* to = filters + row * block.row_stride + column * block.column_stride;
      ForEachLane(access, [&](int64_t lane) HWY_ATTR {
        for (int i = 0; i < 9; ++i) to[lane * block.column_stride + i] = taps[i][lane];
      });
    });
  }
}
