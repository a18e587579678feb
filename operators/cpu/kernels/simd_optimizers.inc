// A part of simd.cc: optimizers and dropout.

// The moments of a weight that gets no gradient decay for ever, and subnormal numbers are slow.
HWY_INLINE Vec FlushToZero(Vec x) {
  return hn::IfThenZeroElse(hn::Lt(hn::Abs(x), Splat(std::numeric_limits<float>::min())), x);
}

template <int kMoments>
void UpdateWith(const UpdateFactors& f, UpdateRow<float> row) {
  const auto splat = [](double value) HWY_ATTR { return Splat(static_cast<float>(value)); };
  const Vec scale = splat(f.gradient_scale);
  const Vec penalty = splat(f.penalty);
  const Vec shrink = splat(f.shrink);
  const Vec rate = splat(f.rate);
  const Vec keep1 = splat(f.beta1);
  const Vec take1 = splat(kMoments == 2 ? 1 - f.beta1 : 1);
  const Vec keep2 = splat(f.beta2);
  const Vec take2 = splat(1 - f.beta2);
  const Vec root_scale = splat(f.root_scale);
  const Vec epsilon = splat(f.epsilon);
  ForEachVector(row.count, [&](int64_t i, auto access) HWY_ATTR {
    const Vec parameter = access.Load(row.parameter + i);
    const Vec gradient =
        hn::MulAdd(penalty, parameter, hn::Mul(scale, access.Load(row.gradient + i)));
    Vec direction = gradient;
    if constexpr (kMoments >= 1) {
      direction =
          FlushToZero(hn::MulAdd(keep1, access.Load(row.moment1 + i), hn::Mul(take1, gradient)));
      access.Store(direction, row.moment1 + i);
    }
    if constexpr (kMoments == 2) {
      const Vec fresh = hn::Mul(hn::Mul(take2, gradient), gradient);
      const Vec square = FlushToZero(hn::MulAdd(keep2, access.Load(row.moment2 + i), fresh));
      access.Store(square, row.moment2 + i);
      direction = hn::Div(direction, hn::MulAdd(hn::Sqrt(square), root_scale, epsilon));
    }
    access.Store(hn::NegMulAdd(rate, direction, hn::Mul(shrink, parameter)), row.parameter + i);
  });
}

void Update(const UpdateFactors& factors, const UpdateRow<float>& row) {
  if (row.moment2 != nullptr) return UpdateWith<2>(factors, row);
  if (row.moment1 != nullptr) return UpdateWith<1>(factors, row);
  UpdateWith<0>(factors, row);
}

void DropFloats(const DropoutBlock& block, const float* x, float* y) { DropElements(block, x, y); }
