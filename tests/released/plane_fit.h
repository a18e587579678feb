#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "weir/tensor.h"

namespace weir {

// The training of version_1/momentum and of version_1/program/step.*, in plain arithmetic:
// y = x @ w + b, by mean squared error and momentum, on eight examples in batches of two.
class PlaneFit {
 public:
  static constexpr int64_t kExamples = 8;
  static constexpr int64_t kBatch = 2;
  static constexpr double kLearningRate = 0.125;
  static constexpr double kMomentum = 0.5;

  static Tensor Inputs(int64_t first, int64_t count) {
    std::vector<float> values;
    for (int64_t i = first; i < first + count; ++i) {
      values.insert(values.end(), {Features(i)[0], Features(i)[1]});
    }
    return Tensor::FromValues({count, 2}, values);
  }

  static Tensor Targets(int64_t first, int64_t count) {
    std::vector<float> values;
    for (int64_t i = first; i < first + count; ++i) values.push_back(Target(i));
    return Tensor::FromValues({count, 1}, values);
  }

  // Takes the next batch, and returns its loss before the update.
  double Step() {
    double loss = 0;
    for (double& velocity : velocities_) velocity *= kMomentum;
    for (int64_t i = next_; i < next_ + kBatch; ++i) {
      const std::array<float, 3> x = Features(i);
      double error = -Target(i);
      for (size_t k = 0; k < x.size(); ++k) error += weights_[k] * x[k];
      loss += error * error / kBatch;
      for (size_t k = 0; k < x.size(); ++k) velocities_[k] += 2 * error * x[k] / kBatch;
    }
    for (size_t k = 0; k < weights_.size(); ++k) weights_[k] -= kLearningRate * velocities_[k];
    next_ = (next_ + kBatch) % kExamples;
    return loss;
  }

  std::vector<double> w() const { return {weights_[0], weights_[1]}; }
  std::vector<double> b() const { return {weights_[2]}; }

 private:
  // The last is what the bias multiplies.
  static std::array<float, 3> Features(int64_t i) {
    return {static_cast<float>(i - 4) / 4, static_cast<float>(i * i % 5) / 4, 1};
  }
  static float Target(int64_t i) { return 2 * Features(i)[0] - Features(i)[1] + 0.5F; }

  std::array<double, 3> weights_ = {0.5, 0.25, -1};
  std::array<double, 3> velocities_ = {};
  int64_t next_ = 0;
};

}  // namespace weir
