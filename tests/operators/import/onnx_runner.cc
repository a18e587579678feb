#include "tests/operators/import/onnx_runner.h"

#include <algorithm>
#include <cmath>

#include "framework/tensor_values.h"
#include "tests/support/fuzz_seeds.h"

namespace weir::onnx_test {

std::vector<Tensor> RunModel(const Model& model, const Feeds& feeds) {
  return Executor().Run(model.program, model.scope, feeds);
}

std::vector<Tensor> RunNode(int opset, const std::string& type, const std::vector<Tensor>& inputs,
                            const Settings& settings, int output_count, Declared declared) {
  const auto type_of = [&](const Tensor& input) {
    const bool is_fixed = declared == Declared::kShapes;
    return is_fixed ? TensorType::Of(input.dtype(), input.shape()) : TensorType(input.dtype());
  };
  GraphMaker g;
  Feeds feeds;
  Names names;
  for (const Tensor& input : inputs) {
    names.push_back(input.defined() ? "x" + std::to_string(names.size()) : "");
    if (!input.defined()) continue;
    g.Input(names.back(), type_of(input));
    feeds[names.back()] = input;
  }
  Names outputs;
  for (int i = 0; i < output_count; ++i) g.Output(outputs.emplace_back("y" + std::to_string(i)));
  g.Node(type, names, outputs, settings);
  // With made-up axes and sizes, the fuzzer would not get far.
  GraphMaker seed = g;
  for (const auto& [name, feed] : feeds) {
    if (!IsFloat(feed.dtype()) || feed.shape().rank() < 2) seed.Initializer(name, feed);
  }
  KeepAsSeed("onnx", seed.Bytes(opset));
  return RunModel(g.Import(opset), feeds);
}

Tensor Apply(int opset, const std::string& type, const std::vector<Tensor>& inputs,
             const Settings& settings, Declared declared) {
  return RunNode(opset, type, inputs, settings, 1, declared)[0];
}

::testing::AssertionResult Holds(const Tensor& tensor, const std::string& type,
                                 const std::vector<double>& expected) {
  const std::vector<double> actual = ValuesAs<double>(tensor);
  const auto is_close = [](double a, double b) {
    return a == b || std::abs(a - b) <= 2e-6 * std::max(1.0, std::min(std::abs(a), std::abs(b)));
  };
  if (ToString(tensor) == type && std::ranges::equal(actual, expected, is_close)) {
    return ::testing::AssertionSuccess();
  }
  return ::testing::AssertionFailure() << ToString(tensor) << ::testing::PrintToString(actual);
}

}  // namespace weir::onnx_test
