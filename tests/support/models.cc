#include "tests/support/models.h"

#include <algorithm>
#include <cmath>
#include <random>

#include "operators/builtins.h"
#include "tests/support/fuzz_seeds.h"

namespace weir {

Model ModelFromText(const std::string& text) {
  const std::string whole = "weir 1\n" + text;
  KeepAsSeed("weir", whole);
  return LoadFromBytes(std::as_bytes(std::span(whole)));
}

Tensor RandomFloats(const Shape& shape, unsigned seed, float low, float high) {
  std::mt19937 random(seed);
  Tensor tensor(DType::kF32, shape);
  for (float& value : tensor.mutable_values<float>())
    value = std::uniform_real_distribution(low, high)(random);
  return tensor;
}

Feeds RandomFeeds(const Program& program) {
  Feeds feeds;
  for (const auto& [name, type] : program.inputs()) {
    feeds[name] = RandomFloats(type.shape().value_or(Shape{}), feeds.size() + 1);
  }
  return feeds;
}

Model WithRandomWeights(const std::string& text) {
  const Program source = ModelFromText(text).program;
  Model model;
  unsigned seed = 100;
  for (const auto& [name, type] : source.inputs()) {
    if (name.starts_with('w')) {
      model.program.AddPersistable({name, type});
      model.scope.Set(name, RandomFloats(type.shape().value_or(Shape{}), ++seed, 0.5, 1.5));
    } else {
      model.program.AddInput(0, {name, type});
    }
  }
  for (int block = 0; block < std::ssize(source.blocks()); ++block) {
    if (block > 0) model.program.AddBlock(source.block(block).parent);
    for (const Variable& input : source.block(block).inputs) {
      if (block > 0) model.program.AddInput(block, input);
    }
    for (const Op& op : source.block(block).ops) model.program.AppendOp(block, op);
    model.program.SetOutputs(block, source.block(block).outputs);
  }
  return model;
}

std::vector<float> FloatsOf(const Tensor& tensor) {
  const std::span<const float> values = tensor.values<float>();
  return {values.begin(), values.end()};
}

::testing::AssertionResult AreClose(const Tensor& actual, const Tensor& expected,
                                    double tolerance) {
  if (actual.shape() != expected.shape()) {
    return ::testing::AssertionFailure() << ToString(actual) << " should be " << ToString(expected);
  }
  const std::span<const float> a = actual.values<float>();
  const std::span<const float> b = expected.values<float>();
  float largest = 0;
  for (const float value : b) largest = std::max(largest, std::abs(value));
  for (size_t i = 0; i < a.size(); ++i) {
    if (!(std::abs(a[i] - b[i]) <= tolerance * largest)) {
      return ::testing::AssertionFailure() << "element " << i << " is " << a[i] << ", not " << b[i];
    }
  }
  return ::testing::AssertionSuccess();
}

std::vector<std::string> WorkingTypes(const std::vector<StepInfo>& steps) {
  std::vector<std::string> types;
  for (const StepInfo& step : steps) {
    if (step.kernel != "view" && step.type != "reorder") types.push_back(step.type);
  }
  return types;
}

bool HasOneDnn() { return KnownKernels().Find(kOneDnnLibrary) != nullptr; }

}  // namespace weir
