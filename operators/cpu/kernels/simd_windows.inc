// A part of simd.cc: windows over channels-last pixels.

// Calls `body(pixels, x, channel, access)` for a few pixels from x on and one vector of channels.
// Several sums at once hide the latency of each, and share the loads of the filter.
template <typename Body>
HWY_INLINE void ForEachPixelGroup(const WindowRun& run, const Body& body) {
  const auto each_vector = [&](auto pixels, int64_t x) HWY_ATTR {
    ForEachVector(run.channels,
                  [&](int64_t channel, auto access) HWY_ATTR { body(pixels, x, channel, access); });
  };
  int64_t x = 0;
  for (; x + 4 <= run.pixels; x += 4) each_vector(std::integral_constant<int, 4>(), x);
  for (; x < run.pixels; ++x) each_vector(std::integral_constant<int, 1>(), x);
}

void Depthwise(const WindowRun& given, const float* filters, const float* bias,
               const float* residual) {
  const WindowRun run = given;
  ForEachPixelGroup(run, [=](auto pixels, int64_t x, int64_t channel, auto access) HWY_ATTR {
    constexpr int kPixels = decltype(pixels)::value;
    Vec sums[kPixels];
    for (Vec& sum : sums) sum = bias != nullptr ? access.Load(bias + channel) : hn::Zero(kTag);
    const float* image = run.image + x * run.step + channel;
    for (const WindowRun::Tap& tap : run.taps) {
      const Vec weight = access.Load(filters + tap.filter + channel);
      for (int i = 0; i < kPixels; ++i)
        sums[i] = hn::MulAdd(access.Load(image + tap.input + i * run.step), weight, sums[i]);
    }
    for (int i = 0; i < kPixels; ++i) {
      const int64_t offset = (x + i) * run.channels + channel;
      access.Store(residual != nullptr ? hn::Add(sums[i], access.Load(residual + offset)) : sums[i],
                   run.y + offset);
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
        highest[i] =
            hn::IfThenElse(hn::Or(hn::Gt(value, highest[i]), hn::IsNaN(value)), value, highest[i]);
      }
    }
    for (int i = 0; i < kPixels; ++i)
      access.Store(highest[i], run.y + (x + i) * run.channels + channel);
  });
}
