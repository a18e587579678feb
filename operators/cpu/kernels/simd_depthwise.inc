// A part of simd.cc: depthwise convolutions of the common widths and strides, a row at a time.

constexpr int kDepthwisePixels = 8;

// Computes the pixels from x on, for one vector of channels. Each input is loaded once, and serves
// every window that covers it. Unless `kAtEdge`, all those windows lie within the row.
template <int kWidth, int kStride, bool kAtEdge, typename Access>
HWY_INLINE void ConvolvePixels(const DepthwiseRow& row, int64_t x, int64_t channel, Access access) {
  constexpr int kColumns = (kDepthwisePixels - 1) * kStride + kWidth;
  const int64_t channels = row.channels;
  const int64_t left = x * kStride - row.pad;
  const Vec bias = row.bias != nullptr ? access.Load(row.bias + channel) : hn::Zero(kTag);
  Vec sums[kDepthwisePixels];
  for (Vec& sum : sums) sum = bias;
  for (const WindowRun::Tap& line : row.lines) {
    Vec weights[kWidth];
    for (int tap = 0; tap < kWidth; ++tap) {
      weights[tap] = access.Load(row.filters + line.filter + tap * channels + channel);
    }
    int64_t offset = line.input + left * channels + channel;
#pragma GCC unroll 32
    for (int column = 0; column < kColumns; ++column, offset += channels) {
      if (kAtEdge && static_cast<uint64_t>(left + column) >= static_cast<uint64_t>(row.inputs)) {
        continue;
      }
      const Vec value = access.Load(row.image + offset);
#pragma GCC unroll 8
      for (int pixel = 0; pixel < kDepthwisePixels; ++pixel) {
        const int tap = column - pixel * kStride;
        if (tap >= 0 && tap < kWidth) sums[pixel] = hn::MulAdd(value, weights[tap], sums[pixel]);
      }
    }
  }
  int64_t offset = x * channels + channel;
#pragma GCC unroll 8
  for (int pixel = 0; pixel < kDepthwisePixels; ++pixel, offset += channels) {
    if (kAtEdge && x + pixel >= row.outputs) break;
    Vec sum = sums[pixel];
    if (row.residual != nullptr) sum = hn::Add(sum, access.Load(row.residual + offset));
    access.Store(row.relu ? Relu(sum) : sum, row.y + offset);
  }
}

template <int kWidth, int kStride, bool kAtEdge>
HWY_NOINLINE void ConvolveChannels(const DepthwiseRow& given, int64_t x) {
  const DepthwiseRow row = given;
  int64_t channel = 0;
  for (; channel + kLanes <= row.channels; channel += kLanes) {
    ConvolvePixels<kWidth, kStride, kAtEdge>(row, x, channel, Whole{});
  }
  if (channel < row.channels) {
    ConvolvePixels<kWidth, kStride, kAtEdge>(row, x, channel, Partial{row.channels - channel});
  }
}

template <int kWidth, int kStride>
void ConvolveRow(const DepthwiseRow& row) {
  for (int64_t x = 0; x < row.outputs; x += kDepthwisePixels) {
    const int64_t last = x + kDepthwisePixels - 1;
    if (x * kStride >= row.pad && last < row.outputs &&
        last * kStride - row.pad + kWidth <= row.inputs) {
      ConvolveChannels<kWidth, kStride, false>(row, x);
    } else {
      ConvolveChannels<kWidth, kStride, true>(row, x);
    }
  }
}

DepthwiseRowFunction FindDepthwiseRow(int64_t width, int64_t stride) {
  if (width == 3 && stride <= 2) return stride == 1 ? ConvolveRow<3, 1> : ConvolveRow<3, 2>;
  if (width == 5 && stride <= 2) return stride == 1 ? ConvolveRow<5, 1> : ConvolveRow<5, 2>;
  return width == 7 && stride == 1 ? ConvolveRow<7, 1> : nullptr;
}
