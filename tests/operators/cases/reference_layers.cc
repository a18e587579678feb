// The references for products, windows and normalisation.

#include <algorithm>
#include <cmath>
#include <utility>

#include "tests/operators/cases/reference_windows.h"

namespace weir::cases {
namespace {

// An i64 vector of the axes from `first` up to `last`.
Array Axes(int64_t first, int64_t last) {
  Array axes = Zeros(DType::kI64, {last - first});
  for (int64_t axis = first; axis < last; ++axis) axes.integers.push_back(axis);
  return axes;
}

// Reshapes a vector so that it broadcasts along axis 1 of `x`.
Array PerChannel(Array vector, const Array& x) {
  vector.shape.resize(x.rank() - 1, 1);
  return vector;
}

Array SwapLastAxes(const Array& x) {
  Ints perm = Axes(0, x.rank()).integers;
  if (x.rank() > 1) std::swap(perm[x.rank() - 1], perm[x.rank() - 2]);
  return Apply("transpose", {x}, {{"perm", perm}});
}

Array Matmul(const Call& c) {
  Array a = c.Get("transpose_a", false).AsBool() ? SwapLastAxes(c.inputs[0]) : c.inputs[0];
  Array b = c.Get("transpose_b", false).AsBool() ? SwapLastAxes(c.inputs[1]) : c.inputs[1];
  if (a.rank() == 1) a.shape.insert(a.shape.begin(), 1);
  if (b.rank() == 1) b.shape.push_back(1);
  const int64_t m = a.shape[a.rank() - 2];
  const int64_t k = a.shape.back();
  const int64_t n = b.shape.back();
  const Ints a_batch(a.shape.begin(), a.shape.end() - 2);
  const Ints b_batch(b.shape.begin(), b.shape.end() - 2);
  const Ints batch = BroadcastShape(a_batch, b_batch);
  Ints shape = batch;
  if (c.inputs[0].rank() > 1) shape.push_back(m);
  if (c.inputs[1].rank() > 1) shape.push_back(n);
  Array y = Zeros(a.dtype, shape);
  Ints index(batch.size());
  for (int64_t matrix = 0; matrix < CountOf(batch); ++matrix, Advance(index, batch)) {
    const double* left = a.values.data() + OffsetOf(index, a_batch) * m * k;
    const double* right = b.values.data() + OffsetOf(index, b_batch) * k * n;
    double* product = y.values.data() + matrix * m * n;
    for (int64_t i = 0; i < m; ++i) {
      for (int64_t p = 0; p < k; ++p) {
        for (int64_t j = 0; j < n; ++j) product[i * n + j] += left[i * k + p] * right[p * n + j];
      }
    }
  }
  return y;
}

Array AddResidualAndActivate(const Call& c, Array y) {
  if (c.has(3)) y = Apply("add", {y, c.inputs[3]});
  if (!c.attributes.contains("activation")) return y;
  const Attribute alpha = c.Get("activation_alpha", 0.0);
  const Attribute beta = c.Get("activation_beta", 0.0);
  return Apply(c.attributes.at("activation").AsString(), {y},
               {{"alpha", alpha}, {"min", alpha}, {"beta", beta}, {"max", beta}});
}

Array Linear(const Call& c) {
  const Array product = Matmul(c);
  return AddResidualAndActivate(c, c.has(2) ? Apply("add", {product, c.inputs[2]}) : product);
}

Array Attention(const Call& c) {
  const auto swapped = [&](const Array& x) {
    if (!c.Get("interleaved_heads", false).AsBool()) return x;
    return Apply("transpose", {x}, {{"perm", Ints{0, 2, 1, 3}}});
  };
  Array scores =
      Apply("matmul", {swapped(c.inputs[0]), swapped(c.inputs[1])}, {{"transpose_b", true}});
  scores = Apply("mul", {scores, Scalar(c.attributes.at("scale").AsFloat())});
  if (c.has(3)) scores = Apply("add", {scores, c.inputs[3]});
  return swapped(Apply("matmul", {Apply("softmax", {scores}), swapped(c.inputs[2])}));
}

Array Planes(const Array& x, int64_t channels, Ints plane) {
  plane.insert(plane.begin(), {x.shape[0], channels});
  return Zeros(x.dtype, plane);
}

Array Conv(const Call& c) {
  const Array& x = c.inputs[0];
  const Array& w = c.inputs[1];
  const Windows windows = WindowsOf(c, x, {w.shape.begin() + 2, w.shape.end()});
  const int64_t filters = w.shape[0];
  const int64_t filters_in_group = filters / c.Get("group", 1).AsInt();
  const int64_t taps = PlaneSize(w);
  const int64_t input_pixels = PlaneSize(x);
  const int64_t pixels = CountOf(windows.output);
  Array y = Planes(x, filters, windows.output);
  for (int64_t plane = 0; plane < x.shape[0] * filters; ++plane) {
    const int64_t filter = plane % filters;
    double* sums = y.values.data() + plane * pixels;
    for (int64_t i = 0; i < w.shape[1]; ++i) {
      const int64_t channel = filter / filters_in_group * w.shape[1] + i;
      const double* in = x.values.data() + (plane / filters * x.shape[1] + channel) * input_pixels;
      for (int64_t tap = 0; tap < taps; ++tap) {
        const double weight = w.values[(filter * w.shape[1] + i) * taps + tap];
        const int64_t* sources = windows.sources[tap].data();
        for (int64_t pixel = 0; pixel < pixels; ++pixel) {
          if (sources[pixel] >= 0) sums[pixel] += weight * in[sources[pixel]];
        }
      }
    }
  }
  return AddResidualAndActivate(c, c.has(2) ? Apply("add", {y, PerChannel(c.inputs[2], y)}) : y);
}

Array Pool(const Call& c) {
  const Array& x = c.inputs[0];
  const Windows windows = WindowsOf(c, x, c.attributes.at("kernel_shape").AsInts());
  const int64_t lowest_counted = c.Get("count_include_pad", false).AsBool() ? Windows::kPadding : 0;
  const int64_t input_pixels = PlaneSize(x);
  const int64_t pixels = CountOf(windows.output);
  Array y = Planes(x, x.shape[1], windows.output);
  for (int64_t i = 0; i < y.size(); ++i) {
    double highest = -HUGE_VAL;
    double sum = 0;
    double count = 0;
    for (const Ints& sources : windows.sources) {
      const int64_t source = sources[i % pixels];
      if (source >= lowest_counted) ++count;
      if (source < 0) continue;
      const double value = x.values[i / pixels * input_pixels + source];
      highest = std::max(highest, value);
      sum += value;
    }
    y.values[i] = c.type == "max_pool" ? highest : sum / count;
  }
  return y;
}

Array GlobalAveragePool(const Call& c) {
  return Apply("reduce_mean", {c.inputs[0], Axes(2, c.inputs[0].rank())});
}

Array Standardize(const Call& c, const Array& centered, const Array& variance) {
  const Array epsilon = Scalar(c.Get("epsilon", 1e-5).AsFloat());
  return Apply("div", {centered, Apply("sqrt", {Apply("add", {variance, epsilon})})});
}

Array BatchNorm(const Call& c) {
  const auto input = [&](size_t i) { return PerChannel(c.inputs[i], c.inputs[0]); };
  const Array standard = Standardize(c, Apply("sub", {c.inputs[0], input(3)}), input(4));
  return Apply("add", {Apply("mul", {standard, input(1)}), input(2)});
}

Array RowNorm(const Call& c) {
  Array y = c.inputs[0];
  const Array axes = Axes(c.Axis(-1), y.rank());
  if (c.type == "layer_norm") y = Apply("sub", {y, Apply("reduce_mean", {y, axes})});
  y = Standardize(c, y, Apply("reduce_mean", {Apply("mul", {y, y}), axes}));
  if (c.has(1)) y = Apply("mul", {y, c.inputs[1]});
  return c.has(2) ? Apply("add", {y, c.inputs[2]}) : y;
}

Array Softmax(const Call& c) {
  const Array axis = Axes(c.Axis(-1), c.Axis(-1) + 1);
  const Array shifted = Apply("sub", {c.inputs[0], Apply("reduce_max", {c.inputs[0], axis})});
  const Array weights = Apply("exp", {shifted});
  const Array total = Apply("reduce_sum", {weights, axis});
  return c.type == "softmax" ? Apply("div", {weights, total})
                             : Apply("sub", {shifted, Apply("log", {total})});
}

}  // namespace

Windows WindowsOf(const Call& c, const Array& x, const Ints& kernel) {
  const size_t rank = kernel.size();
  const Ints input(x.shape.begin() + 2, x.shape.end());
  const Ints strides = c.Get("strides", Ints(rank, 1)).AsInts();
  const Ints dilations = c.Get("dilations", Ints(rank, 1)).AsInts();
  const std::string auto_pad = c.Get("auto_pad", "").AsString();
  Ints pads = c.Get("pads", Ints(2 * rank, 0)).AsInts();
  Windows windows;
  for (size_t i = 0; i < rank; ++i) {
    const int64_t reach = (kernel[i] - 1) * dilations[i] + 1;
    if (!auto_pad.empty()) {
      // One window starts at every stride; the padding grows on alternate sides until all fit.
      const int64_t last_start = (input[i] - 1) / strides[i] * strides[i];
      for (int64_t added = 0; last_start + reach > input[i] + added; ++added) {
        ++pads[(added % 2 == 0) == (auto_pad == "same_upper") ? rank + i : i];
      }
    }
    const int64_t padded = pads[i] + input[i] + pads[rank + i];
    int64_t count = 0;
    while (count * strides[i] + reach <= padded) ++count;
    const bool leaves_some = (count - 1) * strides[i] + reach < padded;
    const bool next_starts_inside = count * strides[i] < pads[i] + input[i];
    if (c.Get("ceil_mode", false).AsBool() && leaves_some && next_starts_inside) ++count;
    windows.output.push_back(count);
  }
  windows.sources.assign(CountOf(kernel), Ints(CountOf(windows.output)));
  Ints tap(rank);
  Ints pixel(rank);
  Ints position(rank);
  for (Ints& sources : windows.sources) {
    for (int64_t& source : sources) {
      for (size_t i = 0; i < rank; ++i) {
        position[i] = pixel[i] * strides[i] + tap[i] * dilations[i] - pads[i];
        if (position[i] < 0 || position[i] >= input[i])
          source = std::min(source, Windows::kPadding);
        if (position[i] >= input[i] + pads[rank + i]) source = Windows::kBeyondPadding;
      }
      if (source == 0) source = OffsetOf(position, input);
      Advance(pixel, windows.output);
    }
    Advance(tap, kernel);
  }
  return windows;
}

void AddLayerReferences(References& references) {
  references.insert({{"matmul", Matmul},
                     {"linear", Linear},
                     {"attention", Attention},
                     {"conv", Conv},
                     {"max_pool", Pool},
                     {"average_pool", Pool},
                     {"global_average_pool", GlobalAveragePool},
                     {"batch_norm", BatchNorm},
                     {"layer_norm", RowNorm},
                     {"rms_norm", RowNorm},
                     {"softmax", Softmax},
                     {"log_softmax", Softmax}});
}

}  // namespace weir::cases
