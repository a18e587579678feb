// A part of simd.cc: the gradients of windows over channels-last pixels.

void DepthwiseGradInput(const WindowRun& given, const float* dy, const float* filters, float* dx) {
  const WindowRun run = given;
  ForEachPixelGroup(run, [=](auto pixels, int64_t x, int64_t channel, auto access) HWY_ATTR {
    constexpr int kPixels = decltype(pixels)::value;
    Vec gradients[kPixels];
    for (int i = 0; i < kPixels; ++i)
      gradients[i] = access.Load(dy + (x + i) * run.channels + channel);
    for (const WindowRun::Tap tap : run.taps) {
      const Vec weight = access.Load(filters + tap.filter + channel);
      float* to = dx + x * run.step + tap.input + channel;
      // All loads come first, as one that overlaps a masked store would wait for it.
      Vec sums[kPixels];
      for (int i = 0; i < kPixels; ++i)
        sums[i] = hn::MulAdd(gradients[i], weight, access.Load(to + i * run.step));
      for (int i = 0; i < kPixels; ++i) access.Store(sums[i], to + i * run.step);
    }
  });
}

// Several taps at once hide the latency of each sum, and share the loads of dy.
template <int kTaps>
HWY_INLINE void AddTapGradients(const WindowRun& run, const WindowRun::Tap* taps, const float* dy,
                                float* filters) {
  ForEachVector(run.channels, [=](int64_t channel, auto access) HWY_ATTR {
    Vec sums[kTaps];
    for (Vec& sum : sums) sum = hn::Zero(kTag);
    for (int64_t x = 0; x < run.pixels; ++x) {
      const Vec gradient = access.Load(dy + x * run.channels + channel);
      const float* image = run.image + x * run.step + channel;
      for (int i = 0; i < kTaps; ++i)
        sums[i] = hn::MulAdd(access.Load(image + taps[i].input), gradient, sums[i]);
    }
    for (int i = 0; i < kTaps; ++i) {
      float* to = filters + taps[i].filter + channel;
      access.Store(hn::Add(sums[i], access.Load(to)), to);
    }
  });
}

void DepthwiseGradWeights(const WindowRun& whole, const float* dy, float* filters) {
  // So few pixels stay in the L1 cache while the vectors and the taps pass over them.
  const int64_t pixels_at_once = std::max<int64_t>(2048 / whole.channels, 16);
  WindowRun run = whole;
  for (int64_t x = 0; x < whole.pixels; x += pixels_at_once, dy += pixels_at_once * run.channels) {
    run.image = whole.image + x * run.step;
    run.pixels = std::min(pixels_at_once, whole.pixels - x);
    const WindowRun::Tap* tap = run.taps.data();
    const WindowRun::Tap* end = tap + run.taps.size();
    for (; end - tap >= 5; tap += 5) AddTapGradients<5>(run, tap, dy, filters);
    for (; end - tap >= 2; tap += 2) AddTapGradients<2>(run, tap, dy, filters);
    if (tap < end) AddTapGradients<1>(run, tap, dy, filters);
  }
}

// As in PyTorch, the first of equal maxima wins, and the last NaN.
void MaxPoolGrad(const WindowRun& given, const float* dy, float* dx) {
  const WindowRun run = given;
  ForEachPixelGroup(run, [=](auto pixels, int64_t x, int64_t channel, auto access) HWY_ATTR {
    constexpr int kPixels = decltype(pixels)::value;
    Vec highest[kPixels];
    Vec winners[kPixels];
    for (Vec& value : highest) value = Splat(-std::numeric_limits<float>::infinity());
    for (Vec& winner : winners) winner = hn::Zero(kTag);
    const int64_t start = x * run.step + channel;
    Vec number = hn::Zero(kTag);
    for (const WindowRun::Tap& tap : run.taps) {
      for (int i = 0; i < kPixels; ++i) {
        const Vec value = access.Load(run.image + start + tap.input + i * run.step);
        const auto wins = hn::Or(hn::Gt(value, highest[i]), hn::IsNaN(value));
        highest[i] = hn::IfThenElse(wins, value, highest[i]);
        winners[i] = hn::IfThenElse(wins, number, winners[i]);
      }
      number = hn::Add(number, Splat(1));
    }
    Vec gradients[kPixels];
    for (int i = 0; i < kPixels; ++i)
      gradients[i] = access.Load(dy + (x + i) * run.channels + channel);
    number = hn::Zero(kTag);
    for (const WindowRun::Tap tap : run.taps) {
      for (int i = 0; i < kPixels; ++i) {
        float* to = dx + start + tap.input + i * run.step;
        access.Store(
            hn::Add(access.Load(to), hn::IfThenElseZero(hn::Eq(winners[i], number), gradients[i])),
            to);
      }
      number = hn::Add(number, Splat(1));
    }
  });
}
