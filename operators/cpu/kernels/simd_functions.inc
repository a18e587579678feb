// A part of simd.cc: elementwise functions, to within a few units of f32's last place near 1.

// c0 + x * (c1 + x * (c2 + ...)).
template <typename... Rest>
HWY_INLINE Vec Polynomial([[maybe_unused]] Vec x, double first, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return Splat(static_cast<float>(first));
  } else {
    return hn::MulAdd(Polynomial(x, rest...), x, Splat(static_cast<float>(first)));
  }
}

// exp(x) = 2^n * exp(r) with |r| <= ln(2) / 2, where Taylor's series needs eight terms. What would
// be subnormal is 0, since processors are slow to make such numbers and masked scores abound.
HWY_INLINE Vec Exp(Vec x) {
  constexpr hn::RebindToSigned<hn::ScalableTag<float>> kInts;
  // ln(2) in two parts, the first so short that its product with n is exact.
  constexpr float kLn2High = 355.0F / 512;
  constexpr auto kLn2Low = static_cast<float>(std::numbers::ln2 - 355.0 / 512);
  const auto underflows = hn::Lt(x, Splat(-86.9F));
  const Vec bounded = Clamp(x, Splat(-86.9F), Splat(89.0F));
  // Adding this leaves n - 1 + 127, the exponent field of 2^(n - 1), in the lowest bits.
  const Vec shifter = Splat(0x1.8p23F + 126);
  const Vec shifted = hn::MulAdd(bounded, Splat(std::numbers::log2e_v<float>), shifter);
  const Vec n = hn::Sub(shifted, shifter);
  const Vec r = hn::NegMulAdd(n, Splat(kLn2Low), hn::NegMulAdd(n, Splat(kLn2High), bounded));
  // 2^n itself may overflow where the result does not, so the series takes one factor of 2.
  const Vec twice = Polynomial(r, 2, 2, 1, 2.0 / 6, 2.0 / 24, 2.0 / 120, 2.0 / 720, 2.0 / 5040);
  const Vec power = hn::BitCast(kTag, hn::ShiftLeft<23>(hn::BitCast(kInts, shifted)));
  return hn::IfThenZeroElse(underflows, hn::Mul(twice, power));
}

HWY_INLINE Vec Sigmoid(Vec x) { return hn::Div(Splat(1), hn::Add(Splat(1), Exp(hn::Neg(x)))); }

// Near 0 the subtraction would cancel, so Taylor's series takes over.
HWY_INLINE Vec Tanh(Vec x) {
  const Vec size = hn::Abs(x);
  const Vec far = hn::Sub(Splat(1), hn::Div(Splat(2), hn::Add(Exp(hn::Add(size, size)), Splat(1))));
  const Vec series = Polynomial(hn::Mul(x, x), 1, -1.0 / 3, 2.0 / 15, -17.0 / 315, 62.0 / 2835);
  return hn::IfThenElse(hn::Lt(size, Splat(0.3F)), hn::Mul(x, series), hn::CopySign(far, x));
}

// For x >= 0, to within 1.5e-7: formula 7.1.26 of Abramowitz and Stegun.
HWY_INLINE Vec Erfc(Vec x) {
  const Vec t = hn::Div(Splat(1), hn::MulAdd(x, Splat(0.3275911F), Splat(1)));
  const Vec sum = Polynomial(t, 0.254829592, -0.284496736, 1.421413741, -1.453152027, 1.061405429);
  return hn::Mul(hn::Mul(sum, t), Exp(hn::Neg(hn::Mul(x, x))));
}

HWY_INLINE Vec Erf(Vec x) {
  constexpr double kSlope = 2 * std::numbers::inv_sqrtpi;
  const Vec series =
      Polynomial(hn::Mul(x, x), kSlope, -kSlope / 3, kSlope / 10, -kSlope / 42, kSlope / 216,
                 -kSlope / 1320, kSlope / 9360, -kSlope / 75600, kSlope / 685440);
  const Vec far = hn::CopySign(hn::Sub(Splat(1), Erfc(hn::Abs(x))), x);
  return hn::IfThenElse(hn::Lt(hn::Abs(x), Splat(0.9F)), hn::Mul(x, series), far);
}

HWY_INLINE Vec SizeOverRootTwo(Vec x) {
  return hn::Mul(hn::Abs(x), Splat(std::numbers::sqrt2_v<float> / 2));
}

HWY_INLINE Vec NormalDistribution(Vec x) {
  const Vec tail = hn::Mul(Erfc(SizeOverRootTwo(x)), Splat(0.5F));
  return hn::IfThenElse(hn::Lt(x, Splat(0)), tail, hn::Sub(Splat(1), tail));
}

HWY_INLINE Vec Gelu(Vec x) { return hn::Mul(x, NormalDistribution(x)); }

// The exponential is spelt as in Erfc, so that the compiler computes it once.
HWY_INLINE Vec GeluSlope(Vec x) {
  const Vec scaled = SizeOverRootTwo(x);
  const Vec density = hn::Mul(Exp(hn::Neg(hn::Mul(scaled, scaled))),
                              Splat(static_cast<float>(scalar::kNormalPeak)));
  return hn::MulAdd(x, density, NormalDistribution(x));
}

HWY_INLINE Vec HardSigmoid(Vec x, Vec slope, Vec offset) {
  return Clamp(hn::MulAdd(x, slope, offset), Splat(0), Splat(1));
}

template <Function kFunction>
HWY_INLINE Vec Apply(Vec a, [[maybe_unused]] Vec b, [[maybe_unused]] Vec alpha,
                     [[maybe_unused]] Vec beta) {
  using enum Function;
  if constexpr (kFunction == kAdd) return hn::Add(a, b);
  if constexpr (kFunction == kSub) return hn::Sub(a, b);
  if constexpr (kFunction == kMul) return hn::Mul(a, b);
  if constexpr (kFunction == kDiv) return hn::Div(a, b);
  if constexpr (kFunction == kRound) return hn::Round(a);
  if constexpr (kFunction == kFloor) return hn::Floor(a);
  if constexpr (kFunction == kCeil) return hn::Ceil(a);
  if constexpr (kFunction == kSqrt) return hn::Sqrt(a);
  if constexpr (kFunction == kExp) return Exp(a);
  if constexpr (kFunction == kErf) return Erf(a);
  if constexpr (kFunction == kTanh) return Tanh(a);
  if constexpr (kFunction == kRelu) return Relu(a);
  if constexpr (kFunction == kClip) return Clamp(a, alpha, beta);
  if constexpr (kFunction == kSigmoid) return Sigmoid(a);
  if constexpr (kFunction == kSilu) return hn::Mul(a, Sigmoid(a));
  if constexpr (kFunction == kGelu) return Gelu(a);
  if constexpr (kFunction == kGeluGrad) return hn::Mul(a, GeluSlope(b));
  if constexpr (kFunction == kHardSigmoid) return HardSigmoid(a, alpha, beta);
  if constexpr (kFunction == kHardSwish)
    return hn::Mul(a, HardSigmoid(a, Splat(1.0F / 6), Splat(0.5F)));
  if constexpr (kFunction == kLeakyRelu)
    return hn::IfThenElse(hn::Lt(a, Splat(0)), hn::Mul(a, alpha), a);
  if constexpr (kFunction == kGeluTanh) {
    const Vec factor = Polynomial(hn::Mul(a, a), scalar::kGeluLinear, scalar::kGeluCubic);
    return hn::Mul(a, Sigmoid(hn::Mul(a, factor)));
  }
}

template <Function kFunction>
void Row(const void* const* inputs, void* output, int64_t count, const FunctionCall& call) {
  const auto* a = static_cast<const float*>(inputs[0]);
  const auto* b = static_cast<const float*>(inputs[ArityOf(kFunction) - 1]);
  auto* y = static_cast<float*>(output);
  const Vec alpha = Splat(static_cast<float>(call.alpha));
  const Vec beta = Splat(static_cast<float>(call.beta));
  ForEachVector(count, [=](int64_t i, auto access) HWY_ATTR {
    access.Store(Apply<kFunction>(access.Load(a + i), access.Load(b + i), alpha, beta), y + i);
  });
}

// Masks, as in a relu's gradient, are too random for a branch. The compiler vectorises these loops,
// through a block on the stack since the output may be an input.
template <typename Result, typename Formula>
HWY_INLINE void FillRow(void* output, int64_t count, const Formula& formula) {
  constexpr int64_t kBlock = 64;
  auto* y = static_cast<Result*>(output);
  int64_t first = 0;
  for (; first + kBlock <= count; first += kBlock) {
    Result block[kBlock];
    for (int64_t i = 0; i < kBlock; ++i) block[i] = formula(first + i);
    std::memcpy(y + first, block, sizeof(block));
  }
  for (; first < count; ++first) y[first] = formula(first);
}

template <Function kFunction>
void CompareRow(const void* const* inputs, void* output, int64_t count,
                const FunctionCall& /*call*/) {
  const auto* a = static_cast<const float*>(inputs[0]);
  const auto* b = static_cast<const float*>(inputs[1]);
  FillRow<uint8_t>(output, count, [=](int64_t i) HWY_ATTR {
    return kFunction == Function::kLess ? a[i] < b[i] : a[i] > b[i];
  });
}

void WhereRow(const void* const* inputs, void* output, int64_t count,
              const FunctionCall& /*call*/) {
  const auto* condition = static_cast<const uint8_t*>(inputs[0]);
  const auto* a = static_cast<const uint32_t*>(inputs[1]);
  const auto* b = static_cast<const uint32_t*>(inputs[2]);
  FillRow<uint32_t>(output, count, [=](int64_t i) HWY_ATTR {
    const uint32_t mask = condition[i] != 0 ? ~0U : 0U;
    return (a[i] & mask) | (b[i] & ~mask);
  });
}

template <Function... kCandidates>
RowFunction FindRowAmong(Function function) {
  RowFunction found = nullptr;
  ((found = function == kCandidates ? Row<kCandidates> : found), ...);
  return found;
}

RowFunction FindRow(Function function) {
  using enum Function;
  if (function == kLess) return CompareRow<kLess>;
  if (function == kGreater) return CompareRow<kGreater>;
  if (function == kWhere) return WhereRow;
  return FindRowAmong<kAdd, kSub, kMul, kDiv, kRound, kFloor, kCeil, kSqrt, kExp, kErf, kTanh,
                      kRelu, kClip, kSigmoid, kSilu, kGelu, kHardSigmoid, kHardSwish, kLeakyRelu,
                      kGeluTanh, kGeluGrad>(function);
}
