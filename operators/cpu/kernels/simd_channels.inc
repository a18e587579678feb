// A part of simd.cc: batch norm's passes over channels-last pixels.

constexpr int64_t kStripRows = 16;

// The processor does not foresee the order in which strips are read.
HWY_INLINE void PrefetchNextStrip(const float* element, int64_t channels) {
  __builtin_prefetch(element + kStripRows * channels);
}

// Calls `body(offset, rows, channel, access)` for a few rows of one vector of channels. So few are
// summed in f32 with little error, and they stay in the L1 cache.
template <typename Body>
HWY_INLINE void ForEachChannelStrip(const ChannelRows& in, const Body& body) {
  for (int64_t row = 0; row < in.rows; row += kStripRows) {
    const int64_t rows = std::min(kStripRows, in.rows - row);
    ForEachVector(in.channels, [&](int64_t channel, auto access) HWY_ATTR {
      body(row * in.channels + channel, rows, channel, access);
    });
  }
}

// Calls `body(lane)` for each lane that the access covers.
template <typename Access, typename Body>
HWY_INLINE void ForEachLane(Access access, const Body& body) {
  int64_t count = kLanes;
  if constexpr (std::is_same_v<Access, Partial>) count = access.count;
  for (int64_t lane = 0; lane < count; ++lane) body(lane);
}

struct Lanes {
  HWY_INLINE explicit Lanes(Vec vector) { hn::StoreU(vector, kTag, values); }
  HWY_INLINE double operator[](int64_t lane) const { return values[lane]; }

  float values[kLanes];
};

// Each strip is centred on its own mean, so that a large mean does not swamp the variance.
void AddMoments(const ChannelRows& given, double* sums, double* squares) {
  const ChannelRows in = given;
  ForEachChannelStrip(in, [=](int64_t offset, int64_t rows, int64_t channel, auto access) HWY_ATTR {
    const float* x = in.x + offset;
    Vec mean = hn::Zero(kTag);
    for (int64_t row = 0; row < rows; ++row)
      mean = hn::Add(mean, access.Load(x + row * in.channels));
    mean = hn::Mul(mean, Splat(1 / static_cast<float>(rows)));
    Vec sum = hn::Zero(kTag);
    Vec square = hn::Zero(kTag);
    for (int64_t row = 0; row < rows; ++row) {
      PrefetchNextStrip(x + row * in.channels, in.channels);
      const Vec deviation = hn::Sub(access.Load(x + row * in.channels), mean);
      sum = hn::Add(sum, deviation);
      square = hn::MulAdd(deviation, deviation, square);
    }
    const Lanes strip_means(mean), strip_sums(sum), strip_squares(square);
    const auto count = static_cast<double>(rows);
    ForEachLane(access, [&](int64_t lane) HWY_ATTR {
      const double shift = strip_means[lane] - in.center[channel + lane];
      sums[channel + lane] += strip_sums[lane] + count * shift;
      squares[channel + lane] +=
          strip_squares[lane] + shift * (2 * strip_sums[lane] + count * shift);
    });
  });
}

void AddSums(const ChannelRows& given, double* sums, double* products) {
  const ChannelRows in = given;
  ForEachChannelStrip(in, [=](int64_t offset, int64_t rows, int64_t channel, auto access) HWY_ATTR {
    const Vec center = in.x != nullptr ? access.Load(in.center + channel) : hn::Zero(kTag);
    Vec sum = hn::Zero(kTag);
    Vec product = hn::Zero(kTag);
    for (int64_t row = 0; row < rows; ++row, offset += in.channels) {
      PrefetchNextStrip(in.dy + offset, in.channels);
      if (in.x != nullptr) PrefetchNextStrip(in.x + offset, in.channels);
      const Vec dy = access.Load(in.dy + offset);
      sum = hn::Add(sum, dy);
      if (in.x != nullptr)
        product = hn::MulAdd(dy, hn::Sub(access.Load(in.x + offset), center), product);
    }
    const Lanes strip_sums(sum), strip_products(product);
    ForEachLane(access, [&](int64_t lane) HWY_ATTR { sums[channel + lane] += strip_sums[lane]; });
    if (in.x == nullptr) return;
    ForEachLane(access,
                [&](int64_t lane) HWY_ATTR { products[channel + lane] += strip_products[lane]; });
  });
}

void Affine(const ChannelRows& given, const ChannelAffine& factors, float* result) {
  const ChannelRows in = given;
  const ChannelAffine by = factors;
  for (int64_t row = 0; row < in.rows; ++row) {
    ForEachVector(in.channels, [=](int64_t channel, auto access) HWY_ATTR {
      const int64_t offset = row * in.channels + channel;
      Vec value = access.Load(by.offset + channel);
      if (in.x != nullptr) {
        const Vec centered = hn::Sub(access.Load(in.x + offset), access.Load(in.center + channel));
        value = hn::MulAdd(centered, access.Load(by.x_factor + channel), value);
      }
      if (in.dy != nullptr)
        value = hn::MulAdd(access.Load(in.dy + offset), access.Load(by.dy_factor + channel), value);
      access.Store(value, result + offset);
    });
  }
}
