#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <random>
#include <string>
#include <vector>

#include "executor/training/adapt.h"
#include "framework/tensor_values.h"
#include "tests/operators/import/onnx_maker.h"
#include "weir/executor.h"

namespace weir::onnx_test {

inline TensorType F32(Dims dims) { return {DType::kF32, std::move(dims)}; }

inline Tensor List(const Ints& values) { return IntsTensor(values); }

inline Tensor Filled(const Shape& shape, float value) {
  return Floats(shape, std::vector(static_cast<size_t>(shape.element_count()), value));
}

// From -1 to 1.
inline Tensor Random(const Shape& shape, unsigned seed = 0) {
  std::mt19937 engine(seed + static_cast<unsigned>(shape.element_count()));
  Tensor tensor(DType::kF32, shape);
  for (float& value : tensor.mutable_values<float>()) {
    value = static_cast<float>(engine() % 2001) / 1000 - 1;
  }
  return tensor;
}

inline Tensor Output(const Model& model, const Tensor& x) {
  return Executor().Run(model.program, model.scope, {{"x", x}})[0];
}

inline Tensor Scores(const AdaptedModel& adapted, const Tensor& x) {
  return Output({adapted.scorer, adapted.model.scope}, x);
}

inline Names Trained(const AdaptedModel& adapted) {
  Names names;
  for (const ParameterUse& use : adapted.parameters) {
    if (use.trained) names.push_back(use.name);
  }
  return names;
}

// Stands in for training: gives each trained parameter other values.
inline void Disturb(AdaptedModel& adapted) {
  unsigned seed = 100;
  for (const std::string& name : Trained(adapted)) {
    Tensor tensor = adapted.model.scope.Get(name);
    std::ranges::copy(Random(tensor.shape(), ++seed).values<float>(),
                      tensor.mutable_values<float>().begin());
  }
}

inline ::testing::AssertionResult Close(const Tensor& actual, const std::vector<float>& expected) {
  const auto is_close = [](float a, float b) {
    return std::abs(a - b) <= 1e-5F * std::max(1.0F, std::abs(b));
  };
  if (std::ranges::equal(actual.values<float>(), expected, is_close)) {
    return ::testing::AssertionSuccess();
  }
  return ::testing::AssertionFailure() << ::testing::PrintToString(ValuesAs<float>(actual))
                                       << " is not " << ::testing::PrintToString(expected);
}

inline ::testing::AssertionResult Close(const Tensor& actual, const Tensor& expected) {
  if (actual.shape() == expected.shape()) return Close(actual, ValuesAs<float>(expected));
  return ::testing::AssertionFailure() << ToString(actual) << " is not " << ToString(expected);
}

}  // namespace weir::onnx_test
