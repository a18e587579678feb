// A part of simd.cc: routines that work on one row.

void Softmax(const float* x, float scale, const float* mask, float* y, int64_t count) {
  constexpr float kLowest = -std::numeric_limits<float>::infinity();
  if (mask != nullptr || scale != 1) {
    ForEachVector(count, [=](int64_t i, auto access) HWY_ATTR {
      const Vec scaled = hn::Mul(access.Load(x + i), Splat(scale));
      access.Store(mask != nullptr ? hn::Add(scaled, access.Load(mask + i)) : scaled, y + i);
    });
    x = y;
  }
  Vec highest = Splat(kLowest);
  ForEachVector(count, [&](int64_t i, auto access) HWY_ATTR {
    highest = hn::Max(highest, access.Load(x + i, kLowest));
  });
  highest = hn::MaxOfLanes(kTag, highest);
  Vec sum = hn::Zero(kTag);
  ForEachVector(count, [&sum, x, y, highest](int64_t i, auto access) HWY_ATTR {
    const Vec weight = Exp(hn::Sub(access.Load(x + i, kLowest), highest));
    sum = hn::Add(sum, weight);
    access.Store(weight, y + i);
  });
  const Vec factor = Splat(1 / SumOfLanes(sum));
  ForEachVector(count, [=](int64_t i, auto access) HWY_ATTR {
    access.Store(hn::Mul(access.Load(y + i), factor), y + i);
  });
}

// The mean of (x - center), or of its square. Blocks keep the rounding of a long sum small.
template <bool kSquared>
HWY_INLINE float MeanDeviation(const float* x, float center, int64_t count) {
  constexpr int64_t kBlock = 64 * kLanes;
  double total = 0;
  for (int64_t start = 0; start < count; start += kBlock) {
    Vec sum = hn::Zero(kTag);
    ForEachVector(std::min(kBlock, count - start), [&](int64_t i, auto access) HWY_ATTR {
      const Vec deviation = hn::Sub(access.Load(x + start + i, center), Splat(center));
      sum = hn::Add(sum, kSquared ? hn::Mul(deviation, deviation) : deviation);
    });
    total += SumOfLanes(sum);
  }
  return static_cast<float>(total / static_cast<double>(count));
}

void Normalize(const float* x, bool centered, float epsilon, const float* scale, const float* bias,
               float* y, int64_t count) {
  const float mean = centered ? MeanDeviation<false>(x, 0, count) : 0;
  const Vec factor = Splat(1 / std::sqrt(MeanDeviation<true>(x, mean, count) + epsilon));
  ForEachVector(count, [=](int64_t i, auto access) HWY_ATTR {
    Vec value = hn::Mul(hn::Sub(access.Load(x + i), Splat(mean)), factor);
    if (scale != nullptr) value = hn::Mul(value, access.Load(scale + i));
    if (bias != nullptr) value = hn::Add(value, access.Load(bias + i));
    access.Store(value, y + i);
  });
}

