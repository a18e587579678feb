// A part of simd.cc: Winograd's F(2, 3) on pixels.

// In one dimension: (d0 - d2, d1 + d2, d2 - d1, d1 - d3), in place.
HWY_INLINE void TransformInputs(Vec& d0, Vec& d1, Vec& d2, Vec& d3) {
  const Vec sum = hn::Add(d1, d2);
  d0 = hn::Sub(d0, d2);
  d3 = hn::Sub(d1, d3);
  d2 = hn::Sub(d2, d1);
  d1 = sum;
}

void WinogradInput(const float* const* pixels, int64_t channels, float* planes,
                   int64_t plane_stride) {
  ForEachVector(channels, [=](int64_t channel, auto access) HWY_ATTR {
    Vec d[16];
#pragma GCC unroll 16
    for (int i = 0; i < 16; ++i) d[i] = access.Load(pixels[i] + channel);
    for (int i = 0; i < 4; ++i) TransformInputs(d[i], d[i + 4], d[i + 8], d[i + 12]);
    for (int i = 0; i < 16; i += 4) TransformInputs(d[i], d[i + 1], d[i + 2], d[i + 3]);
#pragma GCC unroll 16
    for (int i = 0; i < 16; ++i) access.Store(d[i], planes + i * plane_stride + channel);
  });
}

// In each dimension, the two results are m0 + m1 + m2 and m1 - m2 - m3.
void WinogradOutput(const WinogradTile& given) {
  const WinogradTile tile = given;
  ForEachVector(tile.channels, [=](int64_t channel, auto access) HWY_ATTR {
    const auto product = [&](int index) HWY_ATTR {
      return access.Load(tile.planes + index * tile.plane_stride + channel);
    };
    Vec rows[2][4];
    for (int i = 0; i < 4; ++i) {
      rows[0][i] = hn::Add(hn::Add(product(i), product(i + 4)), product(i + 8));
      rows[1][i] = hn::Sub(hn::Sub(product(i + 4), product(i + 8)), product(i + 12));
    }
    const Vec bias = tile.bias != nullptr ? access.Load(tile.bias + channel) : hn::Zero(kTag);
#pragma GCC unroll 4
    for (int pixel = 0; pixel < 4; ++pixel) {
      if (tile.offsets[pixel] < 0) continue;
      const Vec(&m)[4] = rows[pixel / 2];
      Vec value = hn::Add(
          pixel % 2 == 0 ? hn::Add(hn::Add(m[0], m[1]), m[2]) : hn::Sub(hn::Sub(m[1], m[2]), m[3]),
          bias);
      const int64_t offset = tile.offsets[pixel] + channel;
      if (tile.residual != nullptr) value = hn::Add(value, access.Load(tile.residual + offset));
      access.Store(tile.relu ? Relu(value) : value, tile.y + offset);
    }
  });
}
