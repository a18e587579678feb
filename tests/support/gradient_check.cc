#include "tests/support/gradient_check.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>
#include <string>

#include "framework/tensor_values.h"

namespace weir {
namespace {

constexpr char kLoss[] = "weighted sum";
// With this step, both truncation and rounding leave errors near 1e-9.
constexpr double kStep = 1e-6;
constexpr double kTolerance = 1e-7;
// A larger tensor is moved along random directions, instead of along each axis.
constexpr int64_t kMaxDirections = 48;

std::vector<double> RandomValues(int64_t count, std::mt19937& random) {
  std::vector<double> values(count);
  for (double& value : values) value = static_cast<double>(random() % 2001) / 1000 - 1;
  return values;
}

Model WithLoss(const Model& model, const Feeds& feeds) {
  Model result = model;
  const auto call = [&](const char* type, std::vector<std::string> inputs, Attributes attributes) {
    const std::string name = "check " + std::to_string(result.program.global_block().ops.size());
    result.program.AppendOp(0, {type, std::move(inputs), {name}, std::move(attributes)});
    return name;
  };
  std::mt19937 random(1);
  std::vector<std::string> terms;
  const std::vector<Tensor> outputs = Executor().Run(model.program, model.scope, feeds);
  for (size_t i = 0; i < outputs.size(); ++i) {
    const Tensor& y = outputs[i];
    if (!IsFloat(y.dtype())) continue;
    const Tensor weights = TensorOf(y.dtype(), y.shape(), RandomValues(y.size(), random));
    const std::string weighted = call(
        "mul", {model.program.outputs()[i].name, call("constant", {}, {{"value", weights}})}, {});
    terms.push_back(call("reduce_sum", {weighted}, {{"keepdims", false}}));
  }
  result.program.AppendOp(0, {"sum", terms, {kLoss}});
  return result;
}

std::vector<std::string> SourcesOf(const Program& program) {
  std::vector<std::string> sources;
  for (const Variable& input : program.inputs()) {
    if (IsFloat(input.type.dtype)) sources.push_back(input.name);
  }
  for (const Persistable& kept : program.persistables()) {
    if (kept.is_parameter && IsFloat(kept.type.dtype)) sources.push_back(kept.name);
  }
  return sources;
}

std::vector<std::vector<double>> DirectionsFor(int64_t size, std::mt19937& random) {
  std::vector<std::vector<double>> directions;
  for (int64_t i = 0; i < (size <= kMaxDirections ? size : 6); ++i) {
    directions.push_back(size <= kMaxDirections ? std::vector<double>(size)
                                                : RandomValues(size, random));
    directions.back()[i] = 1;
  }
  return directions;
}

}  // namespace

std::vector<Tensor> GradientsOf(const Model& model, const Feeds& feeds,
                                const ExecutorOptions& options) {
  Model trained = WithLoss(model, feeds);
  std::vector<std::string> fetches;
  for (const Gradient& gradient : AppendBackward(trained, kLoss, {SourcesOf(model.program)})) {
    fetches.push_back(gradient.gradient);
  }
  // The second run meets what the first left in the arena.
  const Executor executor(CPUPlace(), options);
  executor.Run(trained.program, trained.scope, feeds, fetches);
  return executor.Run(trained.program, trained.scope, feeds, fetches);
}

::testing::AssertionResult GradientsMatchDifferences(const Model& model, const Feeds& feeds) {
  const Model scored = WithLoss(model, feeds);
  const Executor executor(CPUPlace(), {.threads = 1, .opt_level = 0});
  const std::vector<Tensor> by_level[] = {GradientsOf(model, feeds, {.opt_level = 0}),
                                          GradientsOf(model, feeds)};
  const std::vector<std::string> sources = SourcesOf(model.program);
  std::mt19937 random(2);
  for (size_t i = 0; i < sources.size(); ++i) {
    const std::string& name = sources[i];
    const Tensor point = feeds.contains(name) ? feeds.at(name) : model.scope.Get(name);
    const auto loss_at = [&](const std::vector<double>& direction, double step) {
      std::vector<double> values = ValuesAs<double>(point);
      for (size_t j = 0; j < values.size(); ++j) values[j] += step * direction[j];
      Feeds moved = feeds;
      moved[name] = Tensor::FromValues(point.shape(), values);
      return executor.Run(scored.program, scored.scope, moved, {kLoss})[0].values<double>()[0];
    };
    for (const std::vector<Tensor>& gradients : by_level) {
      if (gradients[i].shape() == point.shape()) continue;
      return ::testing::AssertionFailure() << "the gradient of " << name << " " << ToString(point)
                                           << " is " << ToString(gradients[i]);
    }
    for (const std::vector<double>& direction : DirectionsFor(point.size(), random)) {
      const double above = loss_at(direction, kStep);
      const double expected = (above - loss_at(direction, -kStep)) / (2 * kStep);
      const double allowed = kTolerance * std::max({1.0, std::abs(expected), std::abs(above)});
      for (const std::vector<Tensor>& gradients : by_level) {
        const std::span<const double> gradient = gradients[i].values<double>();
        const double slope =
            std::inner_product(gradient.begin(), gradient.end(), direction.begin(), 0.0);
        if (std::abs(slope - expected) <= allowed) continue;
        return ::testing::AssertionFailure()
               << "the slope by " << name << " is " << slope << " at opt_level "
               << &gradients - by_level << ", but the difference is " << expected;
      }
    }
  }
  return ::testing::AssertionSuccess();
}

}  // namespace weir
