#include <gmock/gmock.h>

#include "tests/support/models.h"

namespace weir {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

// "step <- note" for each.
std::vector<std::string> NearMisses(const std::string& text,
                                    const ExecutorOptions& options = {.use_mkldnn = false}) {
  const Model model = WithRandomWeights(text);
  std::vector<std::string> notes;
  const Executor executor(CPUPlace(), options);
  for (const StepInfo& step :
       executor.Explain(model.program, model.scope, RandomFeeds(model.program))) {
    for (const std::string& miss : step.near_misses) notes.push_back(step.name + " <- " + miss);
  }
  return notes;
}

constexpr char kLayer[] = R"(
  input x: f32[2, 4], w: f32[4, 4]
  a = matmul(x, w) @name(fc)
)";

TEST(NearMissTest, SaysWhatKeepsAValueAlive) {
  const std::string layer = std::string(kLayer) + "y = relu(a) @name(act)\n";
  EXPECT_THAT(NearMisses(layer + "output y"), IsEmpty());
  EXPECT_THAT(NearMisses(layer + "output y, a"),
              ElementsAre("act <- activation: \"a\" is fetched"));
  EXPECT_THAT(NearMisses(layer + "z = softmax(a) @name(probe); output y, z"),
              ElementsAre("act <- activation: \"a\" is also read by softmax \"probe\""));
}

TEST(NearMissTest, NamesTheRuleThatPinsAnOpElsewhere) {
  EXPECT_THAT(NearMisses(std::string(kLayer) + "y = relu(a) @name(act); output y",
                         {.use_mkldnn = false, .overrides = {{"act", "onednn"}}}),
              ElementsAre("act <- activation: \"act\" is pinned to onednn by override act=onednn"));
}

TEST(NearMissTest, GivesTheConditionOfARewrite) {
  EXPECT_THAT(
      NearMisses(R"(
    input x: f32[2, 4, 3]
    axes = constant(value = i64[1] {1})
    epsilon = constant(value = f32[] {1e-5})
    a = mul(x, x) @name(square)
    b = reduce_mean(a, axes) @name(mean)
    c = add(b, epsilon); d = sqrt(c) @name(root)
    y = div(x, d) @name(scale)
    output y)"),
      ::testing::Contains("root <- rms_norm: it needs a mean over the last axes, with keepdims"));
}

// The sigmoid cannot join the product alone, but does so as part of a SiLU.
TEST(NearMissTest, ForgetsWhatALaterFusionMends) {
  EXPECT_THAT(NearMisses(std::string(kLayer) + "s = sigmoid(a); y = mul(a, s); output y"),
              IsEmpty());
}

TEST(NearMissTest, ASkipConnectionAroundLaterOpsIsNone) {
  EXPECT_THAT(
      NearMisses(std::string(kLayer) + "b = softmax(a); c = neg(b); y = add(a, c); output y"),
      IsEmpty());
}

TEST(NearMissTest, SurvivesInAChain) {
  EXPECT_THAT(NearMisses(std::string(kLayer) + "b = relu(a); y = neg(b) @name(last); output y, a"),
              ElementsAre("last <- activation: \"a\" is fetched"));
}

}  // namespace
}  // namespace weir
