// Which input positions each output of a `resize` reads, and with what weights.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "operators/defs/resize.h"

namespace weir {
namespace {

class TapWriter {
 public:
  TapWriter(const AxisResize& resize, const OpView& view)
      : resize_(resize),
        last_(static_cast<double>(resize.input - 1)),
        scale_(resize.numerator / resize.denominator),
        coordinates_(view.text("coordinate_transformation_mode")),
        rounding_(view.text("nearest_mode")),
        is_nearest_(view.text("mode") == "nearest"),
        is_cubic_(view.text("mode") == "cubic"),
        cubic_a_(view.number("cubic_coeff_a")),
        squeeze_(view.flag("antialias") ? std::min(scale_, 1.0) : 1),
        excludes_outside_(view.flag("exclude_outside")) {}

  AxisTaps Write() {
    taps_ = {.axis = resize_.axis, .inputs = resize_.input};
    for (int64_t output = 0; output < resize_.output; ++output) {
      const double center = Coordinate(static_cast<double>(output));
      if (coordinates_ != "tf_crop_and_resize" || (center >= 0 && center <= last_)) {
        is_nearest_ ? Add(Nearest(center), 1) : AddAround(center);
      }
      taps_.starts.push_back(std::ssize(taps_.positions));
    }
    return std::move(taps_);
  }

 private:
  double Unscaled(double value) const {
    const double quotient = value * resize_.denominator / resize_.numerator;
    return is_nearest_ && resize_.denominator == 1 ? RoundedAsF32(quotient) : quotient;
  }

  double Coordinate(double output) const {
    const auto steps = static_cast<double>(resize_.output - 1);
    if (coordinates_ == "asymmetric") return Unscaled(output);
    if (coordinates_ == "align_corners") return steps == 0 ? 0 : output * last_ / steps;
    if (coordinates_ == "tf_half_pixel_for_nn") return Unscaled(output + 0.5);
    if (coordinates_ == "tf_crop_and_resize") {
      const double span = (resize_.roi_end - resize_.roi_start) * last_;
      return resize_.roi_start * last_ + (steps == 0 ? span / 2 : output * span / steps);
    }
    if (coordinates_ == "pytorch_half_pixel" && steps == 0) return 0;
    const double half_pixel = Unscaled(output + 0.5) - 0.5;
    if (coordinates_ != "half_pixel_symmetric") return half_pixel;
    return half_pixel + (last_ + 1 - Unscaled(steps + 1)) / 2;
  }

  double Nearest(double center) const {
    if (rounding_ == "round_prefer_floor") return std::ceil(center - 0.5);
    if (rounding_ == "round_prefer_ceil") return std::floor(center + 0.5);
    const bool rounds_up = rounding_ == "ceil" || (rounding_ == "by_scale" && scale_ < 1);
    return rounds_up ? std::ceil(center) : std::floor(center);
  }

  double Weight(double distance) const {
    const double d = std::abs(distance) * squeeze_;
    if (!is_cubic_) return std::max(1 - d, 0.0);
    if (d == 1 || d >= 2) return 0;
    if (d < 1) return ((cubic_a_ + 2) * d - (cubic_a_ + 3)) * d * d + 1;
    return (((d - 5) * d + 8) * d - 4) * cubic_a_;
  }

  void AddAround(double center) {
    const double reach = (is_cubic_ ? 2 : 1) / squeeze_;
    const auto last = static_cast<int64_t>(std::floor(center + reach));
    for (auto i = static_cast<int64_t>(std::ceil(center - reach)); i <= last; ++i) {
      if (excludes_outside_ && (i < 0 || i >= resize_.input)) continue;
      Add(static_cast<double>(i), Weight(static_cast<double>(i) - center));
    }
    const auto own = taps_.weights.begin() + taps_.starts.back();
    const double total = std::accumulate(own, taps_.weights.end(), 0.0);
    std::for_each(own, taps_.weights.end(), [&](double& weight) { weight /= total; });
  }

  // The edges repeat. A weight of 0 is left out, so that it cannot spread a NaN.
  void Add(double position, double weight) {
    if (weight == 0) return;
    const auto inside = static_cast<int64_t>(std::clamp(position, 0.0, last_));
    if (std::ssize(taps_.positions) > taps_.starts.back() && taps_.positions.back() == inside) {
      taps_.weights.back() += weight;
    } else {
      taps_.positions.push_back(inside);
      taps_.weights.push_back(weight);
    }
  }

  const AxisResize& resize_;
  double last_;
  double scale_;
  std::string_view coordinates_;
  std::string_view rounding_;
  bool is_nearest_;
  bool is_cubic_;
  double cubic_a_;
  // Antialiasing widens the filter by the inverse of this.
  double squeeze_;
  bool excludes_outside_;
  AxisTaps taps_;
};

}  // namespace

double RoundedAsF32(double value) {
  return std::abs(value) < (1 << 22) ? static_cast<float>(value) : value;
}

AxisTaps TapsOf(const AxisResize& resize, const OpView& attributes) {
  return TapWriter(resize, attributes).Write();
}

AxisTaps Transposed(const AxisTaps& taps) {
  AxisTaps result = taps;
  result.inputs = taps.outputs();
  result.starts.assign(taps.inputs + 1, 0);
  for (const int64_t position : taps.positions) ++result.starts[position + 1];
  std::partial_sum(result.starts.begin(), result.starts.end(), result.starts.begin());
  std::vector<int64_t> next = result.starts;
  for (int64_t output = 0; output < taps.outputs(); ++output) {
    for (int64_t tap = taps.starts[output]; tap < taps.starts[output + 1]; ++tap) {
      const int64_t slot = next[taps.positions[tap]]++;
      result.positions[slot] = output;
      result.weights[slot] = taps.weights[tap];
    }
  }
  return result;
}

}  // namespace weir
