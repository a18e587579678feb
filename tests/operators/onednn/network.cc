#include "tests/operators/onednn/network.h"

#include <algorithm>
#include <cmath>

namespace weir::onednn {
namespace {

Tensor Widened(const Tensor& tensor) {
  const auto values = tensor.values<float>();
  return Tensor::FromValues<double>(tensor.shape(), {values.begin(), values.end()});
}

}  // namespace

// The standard's distributions differ between libraries, and a seed should mean one program.
int64_t Network::Between(int64_t least, int64_t most) {
  return least + static_cast<int64_t>(random_()) % (most - least + 1);
}

Tensor Network::RandomTensor(const Shape& shape, float least, float most) {
  Tensor tensor(DType::kF32, shape);
  for (float& value : tensor.mutable_values<float>()) {
    value = least + (most - least) * std::ldexp(static_cast<float>(random_()), -32);
  }
  return tensor;
}

Network::Value Network::Input(const Shape& shape, float least, float most) {
  feeds_.push_back(RandomTensor(shape, least, most));
  feed_names_.push_back("input" + std::to_string(variables_++));
  return {builder_.Input(feed_names_.back(), TensorType::Of(DType::kF32, shape)),
          Widened(feeds_.back())};
}

Network::Value Network::Parameter(const Shape& shape, float least, float most) {
  const Tensor value = RandomTensor(shape, least, most);
  return {builder_.Parameter("parameter" + std::to_string(variables_++), value), Widened(value)};
}

Network::Value Network::InputOrParameter(const Shape& shape, float least, float most) {
  return OneIn(3) ? Input(shape, least, most) : Parameter(shape, least, most);
}

Network::Value Network::Call(const std::string& type, const std::vector<Value>& inputs,
                             const Attributes& attributes, const std::string& library) {
  Op op{.type = type,
        .outputs = {""},
        .attributes = attributes,
        .name = library + "_" + type + std::to_string(overrides_.size())};
  Builder reference;
  Feeds feeds;
  for (const Value& input : inputs) {
    op.inputs.push_back(input.name);
    if (!input.name.empty() && feeds.emplace(input.name, input.expected).second) {
      reference.Input(input.name, TensorType::Of(DType::kF64, input.shape()));
    }
  }
  reference.Output(reference.Append(op)[0]);
  const Model model = reference.Build();
  const Executor executor(CPUPlace(), {.threads = 1, .opt_level = 0, .use_mkldnn = false});
  overrides_.push_back({op.name, library});
  return {builder_.Append(op)[0], executor.Run(model.program, model.scope, feeds)[0]};
}

PreparedProgram Network::Prepare(const Value& output, ExecutorOptions options) {
  builder_.Output(output.name);
  const Model model = builder_.Build();
  options.overrides = overrides_;
  return Executor(CPUPlace(), options).Prepare(model.program, model.scope, feed_names_);
}

::testing::AssertionResult IsClose(const Tensor& actual, const Tensor& expected) {
  if (actual.shape() != expected.shape()) {
    return ::testing::AssertionFailure() << ToString(actual) << " is not " << ToString(expected);
  }
  const auto got = actual.values<float>();
  const auto wanted = expected.values<double>();
  double largest = 1;
  for (const double value : wanted) {
    if (std::isfinite(value)) largest = std::max(largest, std::abs(value));
  }
  for (size_t i = 0; i < got.size(); ++i) {
    const bool same = got[i] == wanted[i] || (std::isnan(got[i]) && std::isnan(wanted[i]));
    if (same || std::abs(got[i] - wanted[i]) <= 2e-5 * largest) continue;
    return ::testing::AssertionFailure()
           << "element " << i << " is " << got[i] << ", not " << wanted[i];
  }
  return ::testing::AssertionSuccess();
}

std::string Listing(const std::vector<StepInfo>& steps) {
  std::string text;
  for (const StepInfo& step : steps) {
    text += "\n" + step.name + ": " + step.kernel + " to " + step.output_types[0];
    for (const std::string& refusal : step.declined) text += " (" + refusal + ")";
  }
  return text;
}

}  // namespace weir::onednn
