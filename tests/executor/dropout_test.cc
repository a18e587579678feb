#include "executor/training/dropout.h"

#include <gmock/gmock.h>

#include <cmath>

#include "framework/tensor_values.h"
#include "tests/support/models.h"

namespace weir {
namespace {

constexpr int64_t kCount = 200003;

struct Draw {
  double ratio = 0.5;
  int64_t seed = 0;
  int64_t key = 0;
  int threads = 1;
  DType dtype = DType::kF32;
};

// What dropout makes of ones.
std::vector<double> MaskOf(const Draw& draw) {
  Builder b;
  b.Output(b.Call("dropout", {b.Input("x", {}), b.Input("key", {})},
                  {{"ratio", draw.ratio}, {"seed", draw.seed}}));
  const Model model = b.Build();
  const Feeds feeds = {{"x", TensorOf(draw.dtype, {kCount}, std::vector<double>(kCount, 1))},
                       {"key", Tensor::Scalar(draw.key)}};
  return ValuesAs<double>(
      Executor(CPUPlace(), {.threads = draw.threads}).Run(model.program, model.scope, feeds)[0]);
}

// Five standard deviations of the share of heads among kCount tosses.
double Spread(double chance) { return 5 * std::sqrt(chance * (1 - chance) / kCount); }

double Agreement(const std::vector<double>& a, const std::vector<double>& b, int64_t shift = 0) {
  double equal = 0;
  for (int64_t i = 0; i < kCount; ++i) equal += a[i] == b[(i + shift) % kCount] ? 1 : 0;
  return equal / kCount;
}

TEST(Dropout, DropsItsShareAndScalesTheRest) {
  for (const double ratio : {0.001, 0.1, 0.5, 0.9}) {
    const std::vector<double> mask = MaskOf({.ratio = ratio});
    const int64_t dropped = std::ranges::count(mask, 0);
    EXPECT_NEAR(static_cast<double>(dropped) / kCount, ratio, Spread(ratio));
    EXPECT_EQ(std::ranges::count(mask, static_cast<float>(1 / (1 - ratio))), kCount - dropped);
  }
}

TEST(Dropout, DrawsOneMaskOnAnyThreadsAndForAnyDType) {
  const std::vector<double> mask = MaskOf({.seed = 5, .key = -9});
  EXPECT_EQ(MaskOf({.seed = 5, .key = -9, .threads = 3}), mask);
  EXPECT_EQ(MaskOf({.seed = 5, .key = -9, .dtype = DType::kF64}), mask);
}

TEST(Dropout, MasksAreUnrelatedAcrossSeedsKeysAndPlaces) {
  const std::vector<double> mask = MaskOf({.seed = 1, .key = 2});
  for (const auto& [seed, key] : {std::pair(1, 3), {2, 2}, {2, 1}, {0, 3}}) {
    EXPECT_NEAR(Agreement(mask, MaskOf({.seed = seed, .key = key})), 0.5, Spread(0.5));
  }
  for (const int64_t shift : {1, 2, 3, 16, 128, 384, 1024}) {
    EXPECT_NEAR(Agreement(mask, mask, shift), 0.5, Spread(0.5)) << shift;
  }
}

TEST(Dropout, WithoutAKeyBlocksNoFusion) {
  const Model model = ModelFromText(R"(
      input q: f32[2, 4, 8]; s = matmul(q, q, transpose_b = true); p = softmax(s)
      d = dropout(p); y = matmul(d, q); output y)");
  EXPECT_THAT(
      WorkingTypes(Executor().Explain(model.program, model.scope, RandomFeeds(model.program))),
      ::testing::ElementsAre("attention"));
}

TEST(EnableDropout, GivesEachItsOwnMaskInEveryBlock) {
  Model model = ModelFromText(R"(
      input x: f32[256]; input key: i64[]; yes = constant(value = bool[] {true})
      a = dropout(x); b = dropout(x)
      c = if(yes) { inner = dropout(x); output inner } else { output x }
      output a, b, c)");
  ASSERT_TRUE(EnableDropout(model.program, "key"));
  const Tensor x = RandomFloats({256}, 1);
  std::set<std::vector<float>> distinct = {FloatsOf(x)};
  for (const Tensor& y : Executor().Run(model.program, model.scope,
                                        {{"x", x}, {"key", Tensor::Scalar<int64_t>(1)}})) {
    distinct.insert(FloatsOf(y));
  }
  EXPECT_EQ(distinct.size(), 4);
}

TEST(EnableDropout, LeavesAProgramThatDropsNothing) {
  Model model = ModelFromText("input x; y = dropout(x, ratio = 0); output y");
  const Program before = model.program;
  EXPECT_FALSE(EnableDropout(model.program, "key"));
  EXPECT_EQ(model.program, before);
}

}  // namespace
}  // namespace weir
