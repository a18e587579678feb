// A part of simd.cc: a vector of floats, and loops over arrays of any length.

constexpr hn::ScalableTag<float> kTag;
using Vec = hn::Vec<hn::ScalableTag<float>>;
constexpr auto kLanes = static_cast<int64_t>(hn::MaxLanes(kTag));

HWY_INLINE Vec Splat(float value) { return hn::Set(kTag, value); }

// Reads and writes a whole vector.
struct Whole {
  HWY_INLINE Vec Load(const float* from, float /*fill*/ = 0) const { return hn::LoadU(kTag, from); }
  HWY_INLINE void Store(Vec value, float* to) const { hn::StoreU(value, kTag, to); }
};

// Reads and writes the first lanes only. The others read as `fill`.
struct Partial {
  int64_t count;

#if HWY_TARGET == HWY_AVX3
  // Only here are masked accesses both safe and quick on every processor.
  HWY_INLINE Vec Load(const float* from, float fill = 0) const {
    const auto mask = hn::FirstN(kTag, count);
    return hn::IfThenElse(mask, hn::MaskedLoad(mask, kTag, from), Splat(fill));
  }
  HWY_INLINE void Store(Vec value, float* to) const {
    hn::BlendedStore(value, hn::FirstN(kTag, count), kTag, to);
  }
#else
  HWY_INLINE Vec Load(const float* from, float fill = 0) const {
    float lanes[kLanes];
    for (int64_t i = 0; i < kLanes; ++i) lanes[i] = i < count ? from[i] : fill;
    return hn::LoadU(kTag, lanes);
  }
  HWY_INLINE void Store(Vec value, float* to) const {
    float lanes[kLanes];
    hn::StoreU(value, kTag, lanes);
    for (int64_t i = 0; i < kLanes; ++i) {
      if (i < count) to[i] = lanes[i];
    }
  }
#endif
};

// Calls `body(offset, access)` for each vector of an array, with a Whole or a Partial.
template <typename Body>
HWY_INLINE void ForEachVector(int64_t count, const Body& body) {
  int64_t i = 0;
  for (; i + kLanes <= count; i += kLanes) body(i, Whole{});
  if (i < count) body(i, Partial{count - i});
}

HWY_INLINE float SumOfLanes(Vec value) { return hn::GetLane(hn::SumOfLanes(kTag, value)); }

// Unlike Min and Max, this keeps a NaN.
HWY_INLINE Vec Clamp(Vec x, Vec low, Vec high) {
  const Vec raised = hn::IfThenElse(hn::Lt(x, low), low, x);
  return hn::IfThenElse(hn::Gt(raised, high), high, raised);
}

HWY_INLINE Vec Relu(Vec x) { return hn::IfThenZeroElse(hn::Lt(x, hn::Zero(kTag)), x); }
