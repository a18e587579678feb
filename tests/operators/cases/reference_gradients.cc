// The references for the backward ops of convolution and pooling, and for batch norm in training.

#include <algorithm>
#include <cmath>

#include "tests/operators/cases/reference_windows.h"

namespace weir::cases {
namespace {

// Each product x * w in the forward sum passes dy * w to x, and dy * x to w.
Array ConvGrad(const Call& c) {
  const bool of_input = c.type == "conv_grad_input";
  const Array& dy = c.inputs[0];
  const Array& x = c.inputs[of_input ? 2 : 1];
  const Array& w = c.inputs[of_input ? 1 : 2];
  const Windows windows = WindowsOf(c, x, {w.shape.begin() + 2, w.shape.end()});
  const int64_t filters = w.shape[0];
  const int64_t filters_in_group = filters / c.Get("group", 1).AsInt();
  const int64_t taps = PlaneSize(w);
  const int64_t input_pixels = PlaneSize(x);
  const int64_t pixels = PlaneSize(dy);
  Array result = Zeros(dy.dtype, c.inputs[2].shape);
  for (int64_t plane = 0; plane < x.shape[0] * filters; ++plane) {
    const int64_t filter = plane % filters;
    for (int64_t i = 0; i < w.shape[1] * taps; ++i) {
      const int64_t channel = filter / filters_in_group * w.shape[1] + i / taps;
      const int64_t image = (plane / filters * x.shape[1] + channel) * input_pixels;
      const int64_t weight = filter * w.shape[1] * taps + i;
      const int64_t* sources = windows.sources[i % taps].data();
      for (int64_t pixel = 0; pixel < pixels; ++pixel) {
        if (sources[pixel] < 0) continue;
        const int64_t input = image + sources[pixel];
        result.values[of_input ? input : weight] +=
            dy.values[plane * pixels + pixel] * (of_input ? w.values[weight] : x.values[input]);
      }
    }
  }
  return result;
}

Array PoolGrad(const Call& c) {
  const Array& dy = c.inputs[0];
  const Array& x = c.inputs[1];
  const Windows windows = WindowsOf(c, x, c.attributes.at("kernel_shape").AsInts());
  const int64_t lowest_counted = c.Get("count_include_pad", false).AsBool() ? Windows::kPadding : 0;
  const int64_t pixels = PlaneSize(dy);
  Array dx = Zeros(x.dtype, x.shape);
  for (int64_t i = 0; i < dy.size(); ++i) {
    Ints members;
    double count = 0;
    for (const Ints& sources : windows.sources) {
      const int64_t source = sources[i % pixels];
      if (source >= lowest_counted) ++count;
      if (source >= 0) members.push_back(i / pixels * PlaneSize(x) + source);
    }
    if (c.type == "max_pool_grad" && !members.empty()) {
      members = {*std::ranges::max_element(members, {}, [&](int64_t j) { return x.values[j]; })};
      count = 1;
    }
    for (const int64_t member : members) dx.values[member] += dy.values[i] / count;
  }
  return dx;
}

Array GlobalAveragePoolGrad(const Call& c) {
  Array dx = Zeros(c.inputs[1].dtype, c.inputs[1].shape);
  const int64_t pixels = PlaneSize(dx);
  for (int64_t i = 0; i < dx.size(); ++i) {
    dx.values[i] = c.inputs[0].values[i / pixels] / static_cast<double>(pixels);
  }
  return dx;
}

// Calls `visit(element, channel)` for all of x.
template <typename Visitor>
void ForEachElement(const Array& x, const Visitor& visit) {
  const int64_t pixels = PlaneSize(x);
  for (int64_t i = 0; i < x.size(); ++i) visit(i, i / pixels % x.shape[1]);
}

double CountPerChannel(const Array& x) { return static_cast<double>(x.shape[0] * PlaneSize(x)); }

std::vector<Array> BatchNormTraining(const Call& c) {
  const Array& x = c.inputs[0];
  const double count = CountPerChannel(x);
  Array mean = Zeros(x.dtype, {x.shape[1]});
  Array variance = mean;
  ForEachElement(x, [&](int64_t i, int64_t k) { mean.values[k] += x.values[i]; });
  for (double& value : mean.values) value /= count;
  ForEachElement(x, [&](int64_t i, int64_t k) {
    variance.values[k] += std::pow(x.values[i] - mean.values[k], 2);
  });
  for (double& value : variance.values) value /= count;
  return {Apply("batch_norm", {x, c.inputs[1], c.inputs[2], mean, variance}, c.attributes), mean,
          variance};
}

// The chain rule, through the variance and the mean if those are the batch's.
std::vector<Array> BatchNormGrad(const Call& c) {
  const std::vector<double>& dy = c.inputs[0].values;
  const Array& x = c.inputs[1];
  const std::vector<double>& scale = c.inputs[2].values;
  const std::vector<double>& mean = c.inputs[3].values;
  std::vector<double> variance = c.inputs[4].values;
  for (double& value : variance) value += c.Get("epsilon", 1e-5).AsFloat();
  Array dx = Zeros(x.dtype, x.shape);
  Array dscale = Zeros(x.dtype, {x.shape[1]});
  Array dbias = dscale;
  std::vector<double> dmean(mean.size());
  std::vector<double> dvariance(mean.size());
  ForEachElement(x, [&](int64_t i, int64_t k) {
    dx.values[i] = dy[i] * scale[k] / std::sqrt(variance[k]);
    dscale.values[k] += dy[i] * (x.values[i] - mean[k]) / std::sqrt(variance[k]);
    dbias.values[k] += dy[i];
    dmean[k] -= dx.values[i];
    dvariance[k] -= dx.values[i] * (x.values[i] - mean[k]) / (2 * variance[k]);
  });
  if (c.Get("batch_statistics", false).AsBool()) {
    const double count = CountPerChannel(x);
    ForEachElement(x, [&](int64_t i, int64_t k) {
      dx.values[i] += (dmean[k] + dvariance[k] * 2 * (x.values[i] - mean[k])) / count;
    });
  }
  return {dx, dscale, dbias};
}

}  // namespace

void AddGradientReferences(References& references) {
  references.insert({{"conv_grad_input", ConvGrad},
                     {"conv_grad_weights", ConvGrad},
                     {"max_pool_grad", PoolGrad},
                     {"average_pool_grad", PoolGrad},
                     {"global_average_pool_grad", GlobalAveragePoolGrad}});
}

std::vector<Array> EvaluateOutputs(const Expression& expression) {
  static const std::map<std::string, std::vector<Array> (*)(const Call&)> several = {
      {"batch_norm_training", BatchNormTraining}, {"batch_norm_grad", BatchNormGrad}};
  const auto found = several.find(expression.type);
  if (found == several.end()) return {Evaluate(expression)};
  Call call{expression.type, {}, expression.attributes};
  for (const Expression& operand : expression.operands) call.inputs.push_back(Evaluate(operand));
  return found->second(call);
}

}  // namespace weir::cases
