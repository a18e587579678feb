// A part of simd.cc: Winograd's F(4, 3).
//
// It evaluates polynomials at 0, +-a, +-b and infinity. With a and b about reciprocal and near 1,
// the terms are of like size and round a quarter as much as with 1 and 2. Their powers are exact in
// f32.

constexpr float kPointA = 21.0F / 32;
constexpr float kPointB = 49.0F / 32;
constexpr float kSquareA = kPointA * kPointA;
constexpr float kSquareB = kPointB * kPointB;

// Each result has the coefficients of the polynomial that is zero at all the other points.
HWY_INLINE void TransformSixInputs(const Vec (&d)[6], Vec (&v)[6]) {
  const auto outer = [](Vec low, Vec middle, Vec high) HWY_ATTR {
    return hn::MulAdd(low, Splat(kSquareA * kSquareB),
                      hn::NegMulAdd(middle, Splat(kSquareA + kSquareB), high));
  };
  const auto pair = [&](float point, float other_square, int index) HWY_ATTR {
    const Vec even = hn::NegMulAdd(d[2], Splat(other_square), d[4]);
    const Vec odd = hn::NegMulAdd(d[1], Splat(other_square), d[3]);
    v[index] = hn::MulAdd(odd, Splat(point), even);
    v[index + 1] = hn::NegMulAdd(odd, Splat(point), even);
  };
  v[0] = outer(d[0], d[2], d[4]);
  pair(kPointA, kSquareB, 1);
  pair(kPointB, kSquareA, 3);
  v[5] = outer(d[1], d[3], d[5]);
}

// The filter's value at each point, over that of the point's polynomial above.
HWY_INLINE void TransformThreeTaps(Vec g0, Vec g1, Vec g2, Vec (&u)[6]) {
  const auto pair = [&](float point, float other_square, int index) HWY_ATTR {
    const Vec even = hn::MulAdd(g2, Splat(point * point), g0);
    const Vec divisor = Splat(2 * point * point * (point * point - other_square));
    u[index] = hn::Div(hn::MulAdd(g1, Splat(point), even), divisor);
    u[index + 1] = hn::Div(hn::NegMulAdd(g1, Splat(point), even), divisor);
  };
  u[0] = hn::Div(g0, Splat(kSquareA * kSquareB));
  pair(kPointA, kSquareB, 1);
  pair(kPointB, kSquareA, 3);
  u[5] = g2;
}

// Result i weighs each product with its point's i-th power.
HWY_INLINE void TransformSixProducts(const Vec (&m)[6], Vec (&y)[4]) {
  const Vec even_a = hn::Add(m[1], m[2]);
  const Vec odd_a = hn::Sub(m[1], m[2]);
  const Vec even_b = hn::Add(m[3], m[4]);
  const Vec odd_b = hn::Sub(m[3], m[4]);
  y[0] = hn::Add(m[0], hn::Add(even_a, even_b));
  y[1] = hn::MulAdd(odd_a, Splat(kPointA), hn::Mul(odd_b, Splat(kPointB)));
  y[2] = hn::MulAdd(even_a, Splat(kSquareA), hn::Mul(even_b, Splat(kSquareB)));
  y[3] = hn::MulAdd(odd_a, Splat(kSquareA * kPointA),
                    hn::MulAdd(odd_b, Splat(kSquareB * kPointB), m[5]));
}

void Winograd4Input(const float* const* pixels, int64_t channels, float* planes,
                    int64_t plane_stride) {
  ForEachVector(channels, [=](int64_t channel, auto access) HWY_ATTR {
    Vec columns[6][6];
    Vec line[6];
    for (int j = 0; j < 6; ++j) {
      for (int i = 0; i < 6; ++i) line[i] = access.Load(pixels[6 * i + j] + channel);
      TransformSixInputs(line, columns[j]);
    }
    float* to = planes + channel;
    for (int i = 0; i < 6; ++i) {
      Vec result[6];
      for (int j = 0; j < 6; ++j) line[j] = columns[j][i];
      TransformSixInputs(line, result);
      for (int j = 0; j < 6; ++j, to += plane_stride) access.Store(result[j], to);
    }
  });
}

void Winograd4Output(const WinogradTile& given) {
  const WinogradTile tile = given;
  ForEachVector(tile.channels, [=](int64_t channel, auto access) HWY_ATTR {
    Vec rows[6][4];
    Vec line[6];
    const float* from = tile.planes + channel;
    for (Vec(&row)[4] : rows) {
      for (int j = 0; j < 6; ++j, from += tile.plane_stride) line[j] = access.Load(from);
      TransformSixProducts(line, row);
    }
    const Vec bias = tile.bias != nullptr ? access.Load(tile.bias + channel) : hn::Zero(kTag);
    for (int j = 0; j < 4; ++j) {
      Vec column[4];
      for (int i = 0; i < 6; ++i) line[i] = rows[i][j];
      TransformSixProducts(line, column);
      for (int i = 0; i < 4; ++i) {
        if (tile.offsets[4 * i + j] < 0) continue;
        const int64_t offset = tile.offsets[4 * i + j] + channel;
        Vec value = hn::Add(column[i], bias);
        if (tile.residual != nullptr) value = hn::Add(value, access.Load(tile.residual + offset));
        access.Store(tile.relu ? Relu(value) : value, tile.y + offset);
      }
    }
  });
}

void Winograd4Filters(const WinogradFilterBlock& block, const float* filters, bool flipped,
                      float* planes) {
  TransformFilters<6>(block, filters, flipped, planes,
                      [](Vec g0, Vec g1, Vec g2, Vec(&u)[6])
                          HWY_ATTR { TransformThreeTaps(g0, g1, g2, u); });
}
