#include <gmock/gmock.h>

#include <cmath>

#include "executor/checks/reproducer.h"
#include "tests/support/models.h"
#include "tests/support/planted_kernel.h"

namespace weir {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

PlantedKernel::Fault AddsTo(size_t element, float error) {
  return [=](const Kernel& real, const KernelArgs& args) {
    real.Run(args);
    args.output<float>()[element] += error;
  };
}

std::vector<std::string> Departing(const Comparison& comparison) {
  std::vector<std::string> names;
  for (const StepDifference& one : comparison.departures) names.push_back(one.step.name);
  return names;
}

std::vector<std::string> OpNames(const Model& model) {
  std::vector<std::string> names;
  for (const Op& op : model.program.global_block().ops) names.push_back(op.name);
  return names;
}

Model ThreeLayers() {
  return WithRandomWeights(R"(
    input x: f32[4, 8], w1: f32[8, 8], w2: f32[8, 8], w3: f32[8, 8], wb: f32[8]
    a = matmul(x, w1) @name(fc1)
    b = tanh(a) @name(act1)
    c = matmul(b, w2) @name(fc2)
    d = add(c, wb) @name(bias2)
    e = relu(d) @name(act2)
    y = matmul(e, w3) @name(fc3)
    output y)");
}

Model Convolutions() {
  return WithRandomWeights(R"(
    input x: f32[1, 16, 6, 6], w1: f32[16, 16, 3, 3], w2: f32[16, 16, 1, 1]
    a = conv(x, w1) @name(conv1)
    b = max_pool(a, kernel_shape = [2, 2]) @name(pool)
    y = conv(b, w2) @name(conv2)
    output y)");
}

TEST(CompareTest, LocatesAFaultyFusedKernelAndNoStepAfterIt) {
  const Model model = ThreeLayers();
  const Feeds feeds = RandomFeeds(model.program);
  const CompareOptions options{.executor = {.use_mkldnn = false}};
  const Comparison sound = CompareWithPlainPath(model, feeds, {}, options);
  EXPECT_THAT(Departing(sound), IsEmpty());
  EXPECT_GE(sound.compared_calls, 3);

  const PlantedKernel planted("cpu", "linear", PlantedKernel::Named("fc2"),
                              AddsTo(2 * 8 + 5, 0.5F));
  const Comparison found = CompareWithPlainPath(model, feeds, {}, options);
  ASSERT_THAT(Departing(found), ElementsAre("fc2"));
  const StepDifference& first = found.departures[0];
  EXPECT_THAT(first.step.sources, ElementsAre("fc2", "bias2", "act2"));
  EXPECT_EQ(first.variable, "e");
  EXPECT_EQ(first.difference.beyond_tolerance, 1);
  EXPECT_EQ(first.difference.index, "[2, 5]");
  EXPECT_NEAR(first.difference.actual - first.difference.expected, 0.5, 1e-4);
  EXPECT_EQ(found.outputs.at(0).beyond_tolerance, 8) << "one row of the last product";

  const Reproducer reproducer = MakeReproducer(*found.evidence, options);
  EXPECT_TRUE(reproducer.reproduces);
  EXPECT_THAT(OpNames(reproducer.model), ElementsAre("fc2", "bias2", "act2"));
  EXPECT_EQ(reproducer.inputs.size(), 1);
  EXPECT_EQ(reproducer.model.program.persistables().size(), 2);
}

TEST(CompareTest, GivesTheLogicalIndexOfAFaultInAnotherLayout) {
  if (!HasOneDnn()) GTEST_SKIP() << "built without oneDNN";
  const Model model = Convolutions();
  // Channels lie innermost in each of oneDNN's layouts.
  const PlantedKernel planted("onednn", "conv", PlantedKernel::Named("conv1"), AddsTo(3, 100));
  const CompareOptions options{.executor = {.overrides = {{"conv*", "onednn"}}}};
  const Comparison found = CompareWithPlainPath(model, RandomFeeds(model.program), {}, options);
  ASSERT_THAT(Departing(found), ElementsAre("conv1"));
  ASSERT_THAT(found.departures[0].step.output_types[0], HasSubstr(" n"));
  EXPECT_EQ(found.departures[0].difference.index, "[0, 3, 0, 0]");
  EXPECT_TRUE(MakeReproducer(*found.evidence, options).reproduces) << "the pin must travel with it";
}

TEST(CompareTest, WidensAReproducerUntilTheLayoutIsAsItWas) {
  const Model model = Convolutions();
  const auto in_other_layout = [](const Problem& p) { return !p.inputs[0].layout.is_plain(); };
  const PlantedKernel planted("cpu", "max_pool", in_other_layout, AddsTo(0, 100));
  const CompareOptions options{.executor = {.use_mkldnn = false}};
  const Comparison found = CompareWithPlainPath(model, RandomFeeds(model.program), {}, options);
  ASSERT_THAT(Departing(found), ElementsAre("pool"));
  const Reproducer reproducer = MakeReproducer(*found.evidence, options);
  EXPECT_TRUE(reproducer.reproduces);
  EXPECT_THAT(OpNames(reproducer.model), ElementsAre("conv1", "pool"));
}

TEST(CompareTest, LocatesAFaultyReorder) {
  const Model model = Convolutions();
  // The plan is bound first. The plain path's convolution then makes a reorder of the same name.
  bool is_planted = false;
  const auto in_the_plan = [&](const Problem& p) {
    return p.op().name == "y/nchw" && !std::exchange(is_planted, true);
  };
  const PlantedKernel planted("cpu", "reorder", in_the_plan, AddsTo(1, 1000));
  const Comparison found = CompareWithPlainPath(model, RandomFeeds(model.program), {},
                                                {.executor = {.use_mkldnn = false}});
  EXPECT_THAT(Departing(found), ElementsAre("y/nchw"));
}

TEST(CompareTest, NamesTheIterationOfALoop) {
  const Model model = WithRandomWeights(R"(
    input x: f32[2, 2], w: f32[2, 2]
    yes = constant(value = bool[] {true})
    zero = constant(value = i64[] {0})
    one = constant(value = i64[] {1})
    five = constant(value = i64[] {5})
    y, n = while(yes, x, zero) {
      input h, i
      next = matmul(h, w) @name(cell)
      j = add(i, one)
      again = less(j, five)
      output again, next, j
    }
    z = tanh(y)
    output z)");
  int calls = 0;
  const PlantedKernel planted("cpu", "linear", PlantedKernel::Named("cell"),
                              [&](const Kernel& real, const KernelArgs& args) {
                                AddsTo(0, ++calls == 3 ? 1 : 0)(real, args);
                              });
  const CompareOptions options{.executor = {.use_mkldnn = false}};
  const Comparison found = CompareWithPlainPath(model, RandomFeeds(model.program), {}, options);
  ASSERT_THAT(Departing(found), ElementsAre("cell"));
  EXPECT_EQ(found.departures[0].call, 3);
  EXPECT_THAT(found.skipped_steps, IsEmpty());
  const Reproducer reproducer = MakeReproducer(*found.evidence, options);
  EXPECT_FALSE(reproducer.reproduces);
  EXPECT_THAT(OpNames(reproducer.model), ElementsAre("cell"));
}

TEST(CompareTest, KeepsADepartureThatMakesALaterStepFail) {
  const Model model = WithRandomWeights(R"(
    input x: f32[1, 2], w: f32[2, 2]
    a = matmul(x, w) @name(fc)
    i = cast(a, to = "i64")
    table = constant(value = f32[4] {1, 2, 3, 4})
    y = gather(table, i)
    output y)");
  const PlantedKernel planted("cpu", "linear", PlantedKernel::Named("fc"), AddsTo(0, 1000));
  const Comparison found = CompareWithPlainPath(model, RandomFeeds(model.program), {},
                                                {.executor = {.use_mkldnn = false}});
  EXPECT_THAT(Departing(found), ElementsAre("fc"));
  EXPECT_THAT(found.failure, HasSubstr("gather"));
}

TEST(CompareTest, FollowsStateAndSkipsWhatCannotRunTwice) {
  const Model model = ModelFromText(R"(
    persistable total: f32[2] = {1, 2}
    sizes = constant(value = i64[1] {2})
    old = reshape(total, sizes)
    noise = random_uniform(sizes) @name(draw)
    step = cast(noise, to = "f32")
    sum = add(total, step)
    assign(total, sum) @name(store)
    y = sub(total, old)
    output y)");
  const Comparison found = CompareWithPlainPath(model, {}, {}, {});
  EXPECT_THAT(Departing(found), IsEmpty());
  EXPECT_THAT(found.skipped_steps, ElementsAre("draw", "store"));
  EXPECT_GE(found.compared_calls, 2);
  EXPECT_THAT(found.outputs, IsEmpty());
}

TEST(DifferenceTest, ScalesItsDefaultToTheTensorButNotToItsMasks) {
  const auto floats = [](const std::vector<float>& values) {
    return Tensor::FromValues({std::ssize(values)}, values);
  };
  // The root mean square of 3, 4, 0 and 0 is 2.5, which allows 2.5e-4 at zero.
  const Tensor expected = floats({3, 4, 0, 0, -3e38F, NAN, INFINITY});
  EXPECT_FALSE(
      DifferenceOf(floats({3, 4, 2.4e-4F, 0, -3e38F, NAN, INFINITY}), expected, {}).departs());
  const Tensor off = floats({3, 4, 0, 2.6e-4F, -3e38F, NAN, INFINITY});
  EXPECT_EQ(DifferenceOf(off, expected, {}).index, "[3]");
  EXPECT_TRUE(DifferenceOf(off, expected, {}).departs());
  EXPECT_FALSE(DifferenceOf(off, expected, {.absolute = 1e-3}).departs());
  EXPECT_EQ(DifferenceOf(floats({NAN, 4, 0, 0, -3e38F, 0, -INFINITY}), expected, {.absolute = 1e30})
                .beyond_tolerance,
            3);
  EXPECT_THAT(DifferenceOf(floats({1}), expected, {}).Text(), HasSubstr("f32[1] where"));
  constexpr int64_t kLarge = int64_t{1} << 60;
  EXPECT_TRUE(DifferenceOf(Tensor::Scalar(kLarge + 1), Tensor::Scalar(kLarge), {1, 1}).departs());
}

}  // namespace
}  // namespace weir
