#pragma once

#include <gtest/gtest.h>

#include "tests/operators/import/onnx_maker.h"
#include "weir/executor.h"

namespace weir::onnx_test {

// What the model says of its inputs.
enum class Declared : uint8_t { kDTypes, kShapes };

std::vector<Tensor> RunModel(const Model& model, const Feeds& feeds);

// Runs one node. An absent tensor leaves that input out.
std::vector<Tensor> RunNode(int opset, const std::string& type, const std::vector<Tensor>& inputs,
                            const Settings& settings, int output_count,
                            Declared declared = Declared::kDTypes);
Tensor Apply(int opset, const std::string& type, const std::vector<Tensor>& inputs,
             const Settings& settings = {}, Declared declared = Declared::kDTypes);

::testing::AssertionResult Holds(const Tensor& tensor, const std::string& type,
                                 const std::vector<double>& expected);

}  // namespace weir::onnx_test
