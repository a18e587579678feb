// Seeded draws, against the moments of their distributions. The bounds are five standard errors.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "framework/tensor_values.h"
#include "tests/operators/import/onnx_runner.h"

namespace weir::onnx_test {
namespace {

constexpr int64_t kDraws = 10000;

double MeanOf(const std::vector<double>& values) {
  return std::reduce(values.begin(), values.end()) / static_cast<double>(values.size());
}

double DeviationOf(std::vector<double> values) {
  const double mean = MeanOf(values);
  for (double& value : values) value = (value - mean) * (value - mean);
  return std::sqrt(MeanOf(values));
}

Tensor Repeated(float value) { return Floats({kDraws}, std::vector(kDraws, value)); }

TEST(OnnxRandom, UniformAndNormal) {
  const std::vector<double> uniform = ValuesAs<double>(
      Apply(7, "RandomUniform", {},
            {{"shape", Ints{kDraws}}, {"low", 2.0F}, {"high", 3.0F}, {"seed", 1.0F}}));
  EXPECT_GE(std::ranges::min(uniform), 2);
  EXPECT_LE(std::ranges::max(uniform), 3);
  EXPECT_NEAR(MeanOf(uniform), 2.5, 0.015);
  EXPECT_NEAR(DeviationOf(uniform), std::sqrt(1.0 / 12), 0.007);
  const Tensor normal = Apply(7, "RandomNormalLike", {Repeated(0)},
                              {{"mean", 5.0F}, {"scale", 2.0F}, {"dtype", 11}, {"seed", 1.0F}});
  EXPECT_EQ(ToString(normal), "f64[10000]");
  EXPECT_NEAR(MeanOf(ValuesAs<double>(normal)), 5, 0.1);
  EXPECT_NEAR(DeviationOf(ValuesAs<double>(normal)), 2, 0.07);
}

TEST(OnnxRandom, CoinsAndClasses) {
  const Tensor coins = Apply(15, "Bernoulli", {Repeated(0.2F)}, {{"seed", 2.0F}});
  EXPECT_NEAR(MeanOf(ValuesAs<double>(coins)), 0.2, 0.02);
  EXPECT_TRUE(Holds(Apply(15, "Bernoulli", {Floats({2}, {0, 1})}), "f32[2]", {0, 1}));
  const std::vector<double> classes =
      ValuesAs<double>(Apply(7, "Multinomial", {Floats({1, 3}, {0, -INFINITY, std::log(3.0F)})},
                             {{"sample_size", int{kDraws}}, {"seed", 3.0F}}));
  EXPECT_NEAR(std::ranges::count(classes, 2), 0.75 * kDraws, 220);
  EXPECT_EQ(std::ranges::count(classes, 0) + std::ranges::count(classes, 2), kDraws);
}

TEST(OnnxRandom, DropoutFollowsItsModeAndItsMask) {
  const auto dropout = [](bool training) {
    return RunNode(13, "Dropout", {Repeated(3), Floats({}, {0.25}), Tensor::Scalar(training)},
                   {{"seed", 4}}, 2);
  };
  const std::vector<Tensor> dropped = dropout(true);
  std::vector<double> expected = ValuesAs<double>(dropped[1]);
  EXPECT_NEAR(MeanOf(expected), 0.75, 0.022);
  for (double& kept : expected) kept *= 4;
  EXPECT_TRUE(Holds(dropped[0], "f32[10000]", expected));
  EXPECT_TRUE(Holds(dropout(false)[0], "f32[10000]", std::vector(kDraws, 3.0)));
}

TEST(OnnxRandom, NoDrawIsFoldedOrSharedAndASeedRepeatsThem) {
  GraphMaker g;
  g.Node("RandomUniform", {}, {"seeded"}, {{"shape", Ints{4}}, {"seed", 5.0F}}).Output("seeded");
  for (const char* name : {"a", "b"}) {
    g.Node("RandomUniform", {}, {name}, {{"shape", Ints{4}}}).Output(name);
  }
  const Model model = g.Import();
  const Executor executor;
  const std::vector<Tensor> first = executor.Run(model.program, model.scope, {});
  const std::vector<Tensor> second = executor.Run(model.program, model.scope, {});
  EXPECT_NE(ValuesAs<double>(first[0]), ValuesAs<double>(second[0]));
  EXPECT_NE(ValuesAs<double>(first[1]), ValuesAs<double>(first[2]));
  EXPECT_EQ(ValuesAs<double>(RunModel(g.Import(), {})[0]), ValuesAs<double>(first[0]));
}

}  // namespace
}  // namespace weir::onnx_test
