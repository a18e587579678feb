#include "executor/training/optimizer.h"

#include <gmock/gmock.h>

#include <cmath>

#include "framework/tensor_values.h"
#include "tests/support/expect_error.h"
#include "tests/support/models.h"

namespace weir {
namespace {

using ::testing::DoubleNear;
using ::testing::ElementsAre;
using ::testing::Pointwise;
using Values = std::vector<double>;

const Values kStart = {1, -2, 0.5};
const std::vector<Values> kGradients = {{0.5, -1, 0}, {0.25, 3, 0}, {-2, 0.125, 1}};

// One parameter, `w`, whose gradient is fed.
Model FedModel(const Tensor& start) {
  Builder b;
  b.Input("apply", {DType::kBool, {}});
  b.Parameter("w", start.Clone());
  b.Output(b.Input("g", TensorType(start.dtype())));
  return b.Build();
}

void Step(const Model& model, const Tensor& gradient, bool apply = true, int threads = 1) {
  Executor(CPUPlace(), {.threads = threads})
      .Run(model.program, model.scope, {{"g", gradient}, {"apply", Tensor::Scalar(apply)}});
}

Values ValuesOf(const Model& model, const std::string& name) {
  return ValuesAs<double>(model.scope.Get(name));
}

struct Recorded {
  std::string name;
  OptimizerOptions options;
  // What PyTorch 2.13 makes of kStart and kGradients, in f64.
  Values expected;
};

void PrintTo(const Recorded& recorded, std::ostream* stream) { *stream << recorded.name; }

std::vector<Recorded> RecordedRuns() {
  using enum Optimizer;
  return {
      {"Sgd",
       {.optimizer = kSgd, .learning_rate = 0.1, .weight_decay = 0.5},
       {0.9885, -1.922, 0.3286875}},
      {"Momentum",
       {.optimizer = kMomentum, .learning_rate = 0.1, .momentum = 0.8, .weight_decay = 0.5},
       {0.7925, -1.81, 0.2746875}},
      {"Adam",
       {.learning_rate = 0.1},
       {0.8489282454888429, -1.9901147074374546, 0.4361186411660529}},
      {"AdamWithOtherSettings",
       {.learning_rate = 0.1, .beta1 = 0.5, .beta2 = 0.75, .epsilon = 0.01, .weight_decay = 0.5},
       {0.8530902404969134, -1.9237330579663159, 0.2150174095152878}},
      {"AdamW",
       {.optimizer = kAdamW, .learning_rate = 0.1},
       {0.8462243624463675, -1.9842711864523468, 0.4346201406660529}},
      {"Clipped",
       {.learning_rate = 0.1, .weight_decay = 0.5, .clip_norm = 2},
       {0.8046040755674408, -1.8349088074113908, 0.2177258150258666}},
      {"Cosine",
       {.optimizer = kAdamW,
        .learning_rate = 0.1,
        .weight_decay = 0.5,
        .decay = Decay::kCosine,
        .total_steps = 3},
       {0.7493954379011531, -1.75761861614756, 0.4355023165415132}},
  };
}

class OptimizerTest : public ::testing::TestWithParam<Recorded> {};

INSTANTIATE_TEST_SUITE_P(All, OptimizerTest, ::testing::ValuesIn(RecordedRuns()),
                         [](const auto& test) { return test.param.name; });

TEST_P(OptimizerTest, MatchesPyTorch) {
  for (const auto& [dtype, tolerance] : {std::pair(DType::kF64, 1e-14), {DType::kF32, 5e-7}}) {
    Model model = FedModel(TensorOf(dtype, {3}, kStart));
    AppendOptimizer(model, {{"w", "g"}}, GetParam().options);
    for (const Values& gradient : kGradients) Step(model, TensorOf(dtype, {3}, gradient));
    EXPECT_THAT(ValuesOf(model, "w"), Pointwise(DoubleNear(tolerance), GetParam().expected));
    EXPECT_THAT(ValuesOf(model, kOptimizerStep), ElementsAre(3));
  }
}

TEST_P(OptimizerTest, SumsGradientsUntilTheyAreApplied) {
  OptimizerOptions options = GetParam().options;
  options.apply_when = "apply";
  Model model = FedModel(TensorOf(DType::kF64, {3}, kStart));
  AppendOptimizer(model, {{"w", "g"}}, options);
  for (Values rest : kGradients) {
    const Values before = ValuesOf(model, "w");
    Step(model, TensorOf<double>(DType::kF64, {3}, {8, 8, 8}), false);
    EXPECT_EQ(ValuesOf(model, "w"), before);
    for (double& value : rest) value -= 8;
    Step(model, TensorOf(DType::kF64, {3}, rest));
  }
  EXPECT_THAT(ValuesOf(model, "w"), Pointwise(DoubleNear(1e-14), GetParam().expected));
  EXPECT_THAT(ValuesOf(model, kOptimizerStep), ElementsAre(3));
}

TEST_P(OptimizerTest, LongRowsMatchF64AndGiveTheSameBitsOnAnyThreads) {
  const Shape shape = {257, 391};
  const auto train = [&](DType dtype, int threads) {
    const auto random = [&](unsigned seed) {
      return TensorOf(dtype, shape, FloatsOf(RandomFloats(shape, seed, 0.25, 1)));
    };
    Model model = FedModel(random(1));
    AppendOptimizer(model, {{"w", "g"}}, GetParam().options);
    for (const unsigned seed : {2, 3}) Step(model, random(seed), true, threads);
    return TensorOf(DType::kF32, shape, ValuesOf(model, "w"));
  };
  const Tensor single = train(DType::kF32, 1);
  EXPECT_TRUE(AreClose(single, train(DType::kF64, 3), 1e-6));
  EXPECT_TRUE(AreClose(single, train(DType::kF32, 3), 0));
}

TEST(Optimizer, FadingMomentsNeverBecomeSubnormal) {
  Model model = FedModel(Tensor::Scalar(1.0F));
  AppendOptimizer(model, {{"w", "g"}}, {.beta1 = 1e-10, .beta2 = 1e-10});
  for (const float gradient : {1.0F, 0.0F, 0.0F, 0.0F, 0.0F}) Step(model, Tensor::Scalar(gradient));
  EXPECT_THAT(ValuesOf(model, "w@MOMENT1"), ElementsAre(0));
  EXPECT_THAT(ValuesOf(model, "w@MOMENT2"), ElementsAre(0));
}

TEST(AppendOptimizer, GivesRolesAndNamesItsStateAfterTheParameter) {
  Model model = FedModel(Tensor::Scalar(1.0F));
  AppendOptimizer(model, {{"w", "g"}}, {.clip_norm = 1});
  const std::vector<Op>& ops = model.program.global_block().ops;
  for (const Op& op : ops) {
    EXPECT_EQ(op.role, op.type == "lr_schedule" ? OpRole::kLrSched : OpRole::kOptimize);
  }
  EXPECT_EQ(ops.front().role, OpRole::kOptimize);
  EXPECT_EQ(ops.back().name, "w/adam");
  EXPECT_THAT(model.scope.LocalNames(), ElementsAre(kOptimizerStep, "w", "w@MOMENT1", "w@MOMENT2"));
  EXPECT_EQ(std::ranges::count(model.program.persistables(), true, &Persistable::is_parameter), 1);
}

TEST(AppendOptimizer, LeavesTheStateOfAnotherProgramOnTheScope) {
  Model first = FedModel(Tensor::Scalar(1.0F));
  Model second = first;
  AppendOptimizer(first, {{"w", "g"}});
  Step(first, Tensor::Scalar(1.0F));
  AppendOptimizer(second, {{"w", "g"}});
  Step(second, Tensor::Scalar(1.0F));
  Step(second, Tensor::Scalar(1.0F));
  EXPECT_THAT(ValuesOf(first, kOptimizerStep), ElementsAre(1));
}

TEST(AppendOptimizer, TwoOptimizersCountTheirOwnSteps) {
  Model model = ModelFromText(
      "input g: f32[]; input apply; parameter a: f32[] = {1}; parameter b: f32[] = {1}; output g");
  AppendOptimizer(model, {{"a", "g"}}, {.optimizer = Optimizer::kSgd, .learning_rate = 0.5});
  AppendOptimizer(model, {{"b", "g"}},
                  {.optimizer = Optimizer::kSgd, .learning_rate = 0.5, .warmup_steps = 2});
  Step(model, Tensor::Scalar(1.0F));
  EXPECT_THAT(ValuesOf(model, "a"), ElementsAre(0.5));
  EXPECT_THAT(ValuesOf(model, "b"), ElementsAre(0.75));
}

TEST(AppendOptimizer, RefusesMistakesAndChangesNothing) {
  Model model = FedModel(Tensor::Scalar(1.0F));
  const Program before = model.program;
  const auto refuses = [&](const std::vector<Gradient>& gradients, const OptimizerOptions& options,
                           std::string_view phrase) {
    return FailsWith([&] { AppendOptimizer(model, gradients, options); }, {phrase});
  };
  const Gradient w{"w", "g"};
  EXPECT_TRUE(refuses({}, {}, "nothing to optimize"));
  EXPECT_TRUE(refuses({w, w}, {}, "updated twice"));
  EXPECT_TRUE(refuses({{"g", "g"}}, {}, "not a persistable"));
  EXPECT_TRUE(refuses({{"w", "missing"}}, {}, "\"missing\""));
  EXPECT_TRUE(refuses({w}, {.apply_when = "missing"}, "\"missing\""));
  EXPECT_TRUE(refuses({w}, {.learning_rate = NAN}, "the learning rate is nan"));
  EXPECT_TRUE(refuses({w}, {.momentum = 1}, "the momentum is 1"));
  EXPECT_TRUE(refuses({w}, {.beta2 = -1}, "beta2 is -1"));
  EXPECT_TRUE(refuses({w}, {.epsilon = 0}, "epsilon is 0"));
  EXPECT_TRUE(refuses({w}, {.weight_decay = -1}, "the weight decay"));
  EXPECT_TRUE(refuses({w}, {.decay = Decay::kLinear}, "none for the decay"));
  EXPECT_TRUE(refuses({w}, {.warmup_steps = -1}, "the warm-up"));
  EXPECT_TRUE(refuses({w}, {.clip_norm = -1}, "clip"));
  EXPECT_EQ(model.program, before);
  EXPECT_THAT(model.scope.LocalNames(), ElementsAre("w"));

  AppendOptimizer(model, {w});
  EXPECT_TRUE(refuses({w}, {}, "updated twice"));
  model = FedModel(Tensor(DType::kF16, {}));
  EXPECT_TRUE(refuses({w}, {}, "\"w\" is f16"));
}

TEST(Optimizer, OpsRefuseOperandsThatDoNotFit) {
  const auto refuses = [](const Tensor& parameter, const Tensor& gradient, const Tensor& rate,
                          std::string_view phrase) {
    Builder b;
    b.Append({"sgd", {b.Parameter("w", parameter), b.Constant(gradient), b.Constant(rate)}});
    b.Output("w");
    const Model model = b.Build();
    return FailsWith([&] { Executor().Run(model.program, model.scope, {}); }, {"sgd", phrase});
  };
  const Tensor rate = Tensor::Scalar(0.1);
  const Tensor two(DType::kF32, {2});
  const Tensor half(DType::kBF16, {2});
  EXPECT_TRUE(refuses(two, Tensor(DType::kF32, {3}), rate, "2 vs 3"));
  EXPECT_TRUE(refuses(two, Tensor(DType::kF64, {2}), rate, "gradient differs from parameter"));
  EXPECT_TRUE(refuses(two, two.Clone(), Tensor::Scalar(0.1F), "not an f64 scalar"));
  EXPECT_TRUE(refuses(half, half.Clone(), rate, "would be lost in bf16"));
}

}  // namespace
}  // namespace weir
