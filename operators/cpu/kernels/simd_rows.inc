// A part of simd.cc: routines that work on one row.

void Softmax(const float* x, float scale, const float* mask, float* y, int64_t count) {
  constexpr float kLowest = -std::numeric_limits<float>::infinity();
  Vec highest = Splat(kLowest);
  if (mask != nullptr || scale != 1) {
    ForEachVector(count, [&highest, x, scale, mask, y](int64_t i, auto access) HWY_ATTR {
      const Vec scaled = hn::Mul(access.Load(x + i), Splat(scale));
      access.Store(mask != nullptr ? hn::Add(scaled, access.Load(mask + i)) : scaled, y + i);
      highest = hn::Max(highest, access.Load(y + i, kLowest));
    });
    x = y;
  } else {
    ForEachVector(count, [&](int64_t i, auto access)
                             HWY_ATTR { highest = hn::Max(highest, access.Load(x + i, kLowest)); });
  }
  highest = hn::MaxOfLanes(kTag, highest);
  Vec sum = hn::Zero(kTag);
  ForEachVector(count, [&sum, x, y, highest](int64_t i, auto access) HWY_ATTR {
    const Vec weight = Exp(hn::Sub(access.Load(x + i, kLowest), highest));
    sum = hn::Add(sum, weight);
    access.Store(weight, y + i);
  });
  const Vec factor = Splat(1 / SumOfLanes(sum));
  ForEachVector(count, [=](int64_t i, auto access)
                           HWY_ATTR { access.Store(hn::Mul(access.Load(y + i), factor), y + i); });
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

// `gradient` comes as that of the weights, and leaves as that of x in softmax(scale * x + mask).
void SoftmaxGrad(const float* weights, float scale, float* gradient, int64_t count) {
  Vec sum = hn::Zero(kTag);
  ForEachVector(count, [&](int64_t i, auto access) HWY_ATTR {
    sum = hn::MulAdd(access.Load(weights + i), access.Load(gradient + i), sum);
  });
  const Vec mean = Splat(SumOfLanes(sum));
  ForEachVector(count, [=](int64_t i, auto access) HWY_ATTR {
    const Vec factor = hn::Mul(access.Load(weights + i), Splat(scale));
    access.Store(hn::Mul(hn::Sub(access.Load(gradient + i), mean), factor), gradient + i);
  });
}

void NormalizeGrad(const NormGradRow& given) {
  const NormGradRow row = given;
  const float mean = row.centered ? MeanDeviation<false>(row.x, 0, row.count) : 0;
  const Vec inverse =
      Splat(1 / std::sqrt(MeanDeviation<true>(row.x, mean, row.count) + row.epsilon));
  const auto normalized = [=](int64_t i, auto access) HWY_ATTR {
    return hn::Mul(hn::Sub(access.Load(row.x + i, mean), Splat(mean)), inverse);
  };
  const auto scaled = [=](Vec dy, int64_t i, auto access) HWY_ATTR {
    return row.scale != nullptr ? hn::Mul(dy, access.Load(row.scale + i)) : dy;
  };
  Vec sum = hn::Zero(kTag);
  Vec moment = hn::Zero(kTag);
  ForEachVector(row.count, [&](int64_t i, auto access) HWY_ATTR {
    const Vec dy = access.Load(row.dy + i);
    const Vec unit = normalized(i, access);
    const Vec by_unit = scaled(dy, i, access);
    sum = hn::Add(sum, by_unit);
    moment = hn::MulAdd(by_unit, unit, moment);
    access.Store(hn::MulAdd(dy, unit, access.Load(row.dscale + i)), row.dscale + i);
    access.Store(hn::Add(dy, access.Load(row.dbias + i)), row.dbias + i);
  });
  const auto count = static_cast<float>(row.count);
  const Vec shift = Splat(row.centered ? SumOfLanes(sum) / count : 0);
  const Vec slope = Splat(SumOfLanes(moment) / count);
  ForEachVector(row.count, [=](int64_t i, auto access) HWY_ATTR {
    const Vec centered = hn::Sub(scaled(access.Load(row.dy + i), i, access), shift);
    access.Store(hn::Mul(hn::NegMulAdd(normalized(i, access), slope, centered), inverse),
                 row.dx + i);
  });
}

// The next two add in double precision, in plain loops that the compiler vectorises.

// Of the elements, or of their squares.
template <bool kSquared>
double WideSum(const float* x, int64_t count) {
  constexpr int64_t kSums = 2 * kLanes;
  const auto term = [x](int64_t i)
                        HWY_ATTR { return kSquared ? double{x[i]} * x[i] : double{x[i]}; };
  double total = 0;
  int64_t i = 0;
  if (count >= 2 * kSums) {
    double sums[kSums] = {};
    for (; i + kSums <= count; i += kSums) {
      for (int64_t lane = 0; lane < kSums; ++lane) sums[lane] += term(i + lane);
    }
    for (const double sum : sums) total += sum;
  }
  for (; i < count; ++i) total += term(i);
  return total;
}

void AddRows(const float* x, int64_t stride, int64_t rows, int64_t columns,
             double* __restrict sums) {
  for (; rows >= 4; rows -= 4, x += 4 * stride) {
    for (int64_t i = 0; i < columns; ++i) {
      sums[i] = sums[i] + x[i] + x[stride + i] + x[2 * stride + i] + x[3 * stride + i];
    }
  }
  for (; rows > 0; --rows, x += stride) {
    for (int64_t i = 0; i < columns; ++i) sums[i] += x[i];
  }
}
