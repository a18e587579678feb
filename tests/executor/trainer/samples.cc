#include "tests/executor/trainer/samples.h"

#include <fmt/format.h>

#include <random>

#include "framework/tensor_values.h"

namespace weir {

Model LinearModel(const std::string& batch) {
  // A softmax over the examples, times zero, changes no result but ties the model to its batch
  // size.
  const char* tie = batch == "batch" ? "t = identity(p)" : R"(
    zero = constant(value = f32[] {0})
    mixed = softmax(x, axis = 0)
    column = constant(value = f32[2, 1] {1, 1})
    summed = matmul(mixed, column)
    nothing = mul(summed, zero)
    t = add(p, nothing))";
  return ModelFromText(fmt::format(R"(
    input x: f32[{}, 2]
    parameter w: f32[2, 3] = {{0.5, -0.25, 0, 0.125, 1, -1}}
    parameter b: f32[3] = {{0, 0.5, -0.5}}
    p = matmul(x, w) @name(product)
    {}
    y = add(t, b) @name(shift)
    output y)",
                                   batch, tie));
}

Model StatefulModel(double dropout) {
  return ModelFromText(fmt::format(R"(
    input x: f32[batch, 2]
    parameter first: f32[2, 2] = {{1, 0.5, -0.5, 1}}
    parameter scale: f32[2] = {{1, 2}}
    parameter bias: f32[2] = {{0, 0.5}}
    persistable mean: f32[2] = {{0, 0}}
    persistable variance: f32[2] = {{1, 1}}
    parameter w: f32[2, 3] = {{0.5, -0.25, 0, 0.125, 1, -1}}
    hidden = matmul(x, first) @name(dense)
    normal = batch_norm(hidden, scale, bias, mean, variance) @name(norm)
    thinned = dropout(normal, ratio = {}) @name(drop)
    y = matmul(thinned, w) @name(head)
    output y)",
                                   dropout));
}

Tensor Noise(const Shape& shape, uint32_t seed) {
  std::mt19937 engine(seed);
  Tensor tensor(DType::kF32, shape);
  for (float& value : tensor.mutable_values<float>()) {
    value = static_cast<float>(engine() % 2049) / 1024 - 1;
  }
  return tensor;
}

Dataset Points(int64_t count) {
  const Tensor x = Noise({count, 2}, 1);
  std::vector<int64_t> labels;
  for (int64_t i = 0; i < count; ++i) {
    const float a = x.values<float>()[2 * i];
    const float b = x.values<float>()[2 * i + 1];
    labels.push_back(a < 0 && b < 0 ? 2 : static_cast<int64_t>(b > a));
  }
  return {.inputs = {{"x", x}}, .labels = IntsTensor(labels)};
}

std::vector<StepReport> Reports(Trainer& trainer) {
  std::vector<StepReport> reports;
  trainer.Train([&](const StepReport& report) { reports.push_back(report); });
  return reports;
}

Weights WeightsOf(const Model& model) {
  Weights weights;
  for (const Persistable& kept : model.program.persistables()) {
    weights[kept.name] = ValuesAs<double>(model.scope.Get(kept.name));
  }
  return weights;
}

Weights Trained(const Model& model, const Dataset& data, const TrainerOptions& options) {
  Trainer trainer(model, data, options);
  trainer.Train();
  return WeightsOf(trainer.model());
}

}  // namespace weir
