// A part of simd.cc: windows over channels-last pixels.

// Calls `body(pixels, x, channel, access)` for a few pixels from x on and one vector of channels.
// Several sums at once hide the latency of each, and share the loads of the filter.
template <typename Body>
HWY_INLINE void ForEachPixelGroup(const WindowRun& run, const Body& body) {
  const auto each_vector = [&](auto pixels, int64_t x) HWY_ATTR {
    ForEachVector(run.channels, [&](int64_t channel, auto access) HWY_ATTR { body(pixels, x, channel, access); });
  };
  int64_t x = 0;
  for (; x + 4 <= run.pixels; x += 4) each_vector(std::integral_constant<int, 4>(), x);
  for (; x < run.pixels; ++x) each_vector(std::integral_constant<int, 1>(), x);
}

void Depthwise(const WindowRun& given, const float* filters, const float* bias, const float* residual) {
  const WindowRun run = given;
  ForEachPixelGroup(run, [=](auto pixels, int64_t x, int64_t channel, auto access) HWY_ATTR {
    constexpr int kPixels = decltype(pixels)::value;
    Vec sums[kPixels];
    for (Vec& sum : sums) sum = bias != nullptr ? access.Load(bias + channel) : hn::Zero(kTag);
    const float* image = run.image + x * run.step + channel;
    for (const WindowRun::Tap& tap : run.taps) {
      const Vec weight = access.Load(filters + tap.filter + channel);
      for (int i = 0; i < kPixels; ++i) sums[i] = hn::MulAdd(access.Load(image + tap.input + i * run.step), weight, sums[i]);
    }
    for (int i = 0; i < kPixels; ++i) {
      const int64_t offset = (x + i) * run.channels + channel;
      access.Store(residual != nullptr ? hn::Add(sums[i], access.Load(residual + offset)) : sums[i], run.y + offset);
    }
  });
}

void MaxPool(const WindowRun& given) {
  const WindowRun run = given;
  ForEachPixelGroup(run, [=](auto pixels, int64_t x, int64_t channel, auto access) HWY_ATTR {
    constexpr int kPixels = decltype(pixels)::value;
    Vec highest[kPixels];
    for (Vec& value : highest) value = Splat(-std::numeric_limits<float>::infinity());
    const float* image = run.image + x * run.step + channel;
    for (const WindowRun::Tap& tap : run.taps) {
      for (int i = 0; i < kPixels; ++i) {
        const Vec value = access.Load(image + tap.input + i * run.step);
        highest[i] = hn::IfThenElse(hn::Or(hn::Gt(value, highest[i]), hn::IsNaN(value)), value, highest[i]);
      }
    }
    for (int i = 0; i < kPixels; ++i) access.Store(highest[i], run.y + (x + i) * run.channels + channel);
  });
}

// Winograd's F(2, 3) in one dimension: (d0 - d2, d1 + d2, d2 - d1, d1 - d3), in place.
HWY_INLINE void TransformInputs(Vec& d0, Vec& d1, Vec& d2, Vec& d3) {
  const Vec sum = hn::Add(d1, d2);
  d0 = hn::Sub(d0, d2);
  d3 = hn::Sub(d1, d3);
  d2 = hn::Sub(d2, d1);
  d1 = sum;
}

void WinogradInput(const float* const* pixels, int64_t channels, float* planes, int64_t plane_stride) {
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
    const auto product = [&](int index) HWY_ATTR { return access.Load(tile.planes + index * tile.plane_stride + channel); };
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
      Vec value = hn::Add(pixel % 2 == 0 ? hn::Add(hn::Add(m[0], m[1]), m[2]) : hn::Sub(hn::Sub(m[1], m[2]), m[3]), bias);
      const int64_t offset = tile.offsets[pixel] + channel;
      if (tile.residual != nullptr) value = hn::Add(value, access.Load(tile.residual + offset));
      access.Store(tile.relu ? Relu(value) : value, tile.y + offset);
    }
  });
}
