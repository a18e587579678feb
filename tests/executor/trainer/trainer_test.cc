#include "weir/trainer.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "framework/tensor_values.h"
#include "tests/executor/trainer/samples.h"
#include "tests/support/expect_error.h"

namespace weir {
namespace {

using ::testing::Contains;
using ::testing::DoubleNear;
using ::testing::HasSubstr;
using ::testing::Pointwise;

constexpr double kRate = 0.5;
constexpr double kRounding = 1e-5;

TrainerOptions PlainSgd(int64_t batch_size) {
  return {.optimizer = {.optimizer = Optimizer::kSgd, .learning_rate = kRate},
          .batch_size = batch_size,
          .shuffle = false};
}

// LinearModel on Points, from the textbook's formulas.
struct SoftmaxRegression {
  explicit SoftmaxRegression(const Dataset& data)
      : x(ValuesAs<double>(std::get<Tensor>(data.inputs.at("x")))),
        labels(ValuesAs<int>(std::get<Tensor>(data.labels))) {}

  std::array<double, 3> Probabilities(int i) const {
    std::array<double, 3> p{};
    for (int c = 0; c < 3; ++c) p[c] = std::exp(x[2 * i] * w[c] + x[2 * i + 1] * w[3 + c] + b[c]);
    const double sum = p[0] + p[1] + p[2];
    for (double& value : p) value /= sum;
    return p;
  }

  double Loss(int begin, int end) const {
    double loss = 0;
    for (int i = begin; i < end; ++i) loss -= std::log(Probabilities(i)[labels[i]]);
    return loss / (end - begin);
  }

  double Step(int begin, int end) {
    const SoftmaxRegression before = *this;
    for (int i = begin; i < end; ++i) {
      for (int c = 0; c < 3; ++c) {
        const double error = before.Probabilities(i)[c] - (c == labels[i] ? 1 : 0);
        const double change = kRate * error / (end - begin);
        w[c] -= change * x[2 * i];
        w[3 + c] -= change * x[2 * i + 1];
        b[c] -= change;
      }
    }
    return before.Loss(begin, end);
  }

  std::vector<double> x;
  std::vector<int> labels;
  std::vector<double> w = WeightsOf(LinearModel()).at("w");
  std::vector<double> b = WeightsOf(LinearModel()).at("b");
};

// With a batch of 1, 3 or 8 baked in, a step is made of several runs, of padded ones, or both.
TEST(TrainerTest, StepsFollowTheFormulasWhateverBatchTheModelTakes) {
  for (const std::string batch : {"batch", "1", "3", "4", "8"}) {
    SCOPED_TRACE(batch);
    TrainerOptions options = PlainSgd(4);
    options.epochs = 2;
    Trainer trainer(LinearModel(batch), Points(10), options);
    const std::vector<StepReport> reports = Reports(trainer);
    ASSERT_EQ(reports.size(), 6);

    SoftmaxRegression reference(Points(10));
    double epoch_loss = 0;
    for (int step = 0; step < 6; ++step) {
      const int begin = step % 3 * 4;
      const int end = std::min(begin + 4, 10);
      const double loss = reference.Step(begin, end);
      epoch_loss = (begin == 0 ? 0 : epoch_loss) + loss * (end - begin) / 10;
      EXPECT_EQ(reports[step].step, step + 1);
      EXPECT_EQ(reports[step].epoch, step / 3 + 1);
      EXPECT_NEAR(reports[step].loss, loss, kRounding);
      EXPECT_NEAR(reports[step].epoch_loss.value_or(-1), end == 10 ? epoch_loss : -1, kRounding);
    }
    EXPECT_THAT(WeightsOf(trainer.model())["w"], Pointwise(DoubleNear(kRounding), reference.w));
    EXPECT_THAT(WeightsOf(trainer.model())["b"], Pointwise(DoubleNear(kRounding), reference.b));
  }
}

TEST(TrainerTest, ValidatesOnExamplesThatItDoesNotTrainOn) {
  for (const std::string batch : {"batch", "4"}) {
    TrainerOptions options = PlainSgd(4);
    options.validation = 0.6;
    Trainer trainer(LinearModel(batch), Points(10), options);
    const std::vector<StepReport> reports = Reports(trainer);
    ASSERT_EQ(reports.size(), 1);

    SoftmaxRegression reference(Points(10));
    reference.Step(0, 4);
    double right = 0;
    for (int i = 4; i < 10; ++i) {
      const std::array p = reference.Probabilities(i);
      right += std::ranges::max_element(p) - p.begin() == reference.labels[i] ? 1 : 0;
    }
    EXPECT_NEAR(reports[0].validation.value().loss, reference.Loss(4, 10), kRounding);
    EXPECT_NEAR(reports[0].validation.value().accuracy.value(), right / 6, 1e-12);
  }
}

TEST(TrainerTest, ValidationIsWhatTheTrainedModelGives) {
  TrainerOptions options = PlainSgd(4);
  options.validation = 0.2;
  options.loss = Loss::kMeanSquaredError;
  Dataset data = Points(10);
  data.labels = Tensor(DType::kF32, {10, 3});
  Trainer trainer(StatefulModel(), data, options);
  const Validation validation = Reports(trainer).back().validation.value();

  const Model& model = trainer.model();
  const std::vector<double> y = ValuesAs<double>(
      Executor().Run(model.program, model.scope, {{"x", std::get<Tensor>(data.inputs["x"])}})[0]);
  double squares = 0;
  for (int i = 24; i < 30; ++i) squares += y[i] * y[i];
  EXPECT_NEAR(validation.loss, squares / 6, kRounding);
  EXPECT_FALSE(validation.accuracy);
}

TEST(TrainerTest, BinaryAccuracyThresholdsTheLogitAtZero) {
  const Model model = ModelFromText(R"(
    input x: f32[batch, 1]
    parameter w: f32[1, 1] = {1}
    y = matmul(x, w)
    output y)");
  const Dataset data = {{{"x", Tensor::FromValues<float>({5, 1}, {0, 0.25, -1, 2, -3})}},
                        Tensor::FromValues<bool>({5}, {true, true, false, false, false})};
  TrainerOptions options = PlainSgd(1);
  options.loss = Loss::kBinaryCrossEntropy;
  options.validation = 0.8;
  Trainer trainer(model, data, options);
  const StepReport report = Reports(trainer).at(0);
  EXPECT_NEAR(report.loss, std::log(2), kRounding);
  EXPECT_DOUBLE_EQ(report.validation.value().accuracy.value(), 0.75);
}

TEST(TrainerTest, ClassesMayBeOnTheLastAxisOfASequence) {
  const Model model = ModelFromText(R"(
    input x: f32[batch, 5, 2]
    parameter w: f32[2, 3] = {0.5, -0.25, 0, 0.125, 1, -1}
    parameter b: f32[3] = {0, 0.5, -0.5}
    p = matmul(x, w)
    y = add(p, b)
    output y)");
  const Dataset points = Points(20);
  const Dataset sequences = {{{"x", std::get<Tensor>(points.inputs.at("x")).Reshaped({4, 5, 2})}},
                             std::get<Tensor>(points.labels).Reshaped({4, 5})};
  TrainerOptions options = PlainSgd(2);
  options.validation = 0.5;
  Trainer by_sequence(model, sequences, options);
  options.batch_size = 10;
  Trainer by_point(LinearModel(), points, options);
  const Validation got = Reports(by_sequence).at(0).validation.value();
  const Validation expected = Reports(by_point).at(0).validation.value();
  EXPECT_NEAR(got.loss, expected.loss, kRounding);
  EXPECT_DOUBLE_EQ(got.accuracy.value(), expected.accuracy.value());
}

TEST(TrainerTest, BatchStatisticsMoveTheStoredOnesOfTheCopyOnly) {
  const Model model = StatefulModel();
  const Dataset data = {{{"x", Tensor::FromValues<float>({2, 2}, {2, 0, 4, 0})}},
                        IntsTensor({0, 1})};
  // The dense layer gives {2, 1} and {4, 2}: means {3, 1.5}, and unbiased variances {2, 0.5}.
  Weights weights = Trained(model, data, PlainSgd(2));
  EXPECT_THAT(weights["mean"], Pointwise(DoubleNear(kRounding), {0.3, 0.15}));
  EXPECT_THAT(weights["variance"], Pointwise(DoubleNear(kRounding), {1.1, 0.95}));
  EXPECT_EQ(WeightsOf(model), WeightsOf(StatefulModel()));
}

TEST(TrainerTest, StatisticsStayWhereTheyAreFrozenOrTheBatchIsOne) {
  const auto mean_after = [](int64_t batch_size, std::optional<bool> wish, bool freezes_norm) {
    TrainerOptions options = PlainSgd(batch_size);
    options.batch_statistics = wish;
    if (freezes_norm) options.freeze = {"norm"};
    return Trained(StatefulModel(), Points(8), options)["mean"];
  };
  const std::vector<double> stored = {0, 0};
  EXPECT_EQ(mean_after(4, false, false), stored);
  EXPECT_EQ(mean_after(1, {}, false), stored);
  EXPECT_EQ(mean_after(4, {}, true), stored);
  EXPECT_NE(mean_after(4, true, true), stored);
}

TEST(TrainerTest, ALoneLastExampleGetsCompanyOnlyIfABatchNormNeedsIt) {
  const Dataset three = {{{"x", Tensor::FromValues<float>({3, 2}, {1, 2, 3, 5, 8, 13})}},
                         IntsTensor({0, 1, 2})};
  const Dataset four = {{{"x", Tensor::FromValues<float>({4, 2}, {1, 2, 3, 5, 8, 13, 1, 2})}},
                        IntsTensor({0, 1, 2, 0})};
  EXPECT_EQ(Trained(StatefulModel(), three, PlainSgd(2)),
            Trained(StatefulModel(), four, PlainSgd(2)));

  const Model spatial = ModelFromText(R"(
    input x: f32[batch, 2]
    parameter scale: f32[1] = {1}; parameter bias: f32[1] = {0}
    persistable mean: f32[1] = {0}; persistable variance: f32[1] = {1}
    shape = constant(value = i64[3] {-1, 1, 2})
    row = reshape(x, shape)
    y = batch_norm(row, scale, bias, mean, variance)
    output y)");
  TrainerOptions options = PlainSgd(2);
  options.loss = Loss::kMeanSquaredError;
  const Weights weights = Trained(spatial, {three.inputs, Noise({3, 2}, 0)}, options);
  EXPECT_NEAR(weights.at("mean")[0], 0.9 * 0.1 * 2.75 + 0.1 * 10.5, kRounding);
}

TEST(TrainerTest, DropoutDrawsAgainInEachStepAndFollowsTheSeed) {
  const auto losses = [](uint64_t seed, bool dropout) {
    TrainerOptions options = PlainSgd(32);
    options.optimizer.learning_rate = 0;
    options.epochs = 2;
    options.seed = seed;
    options.dropout = dropout;
    Trainer trainer(StatefulModel(), Points(32), options);
    const std::vector<StepReport> reports = Reports(trainer);
    return std::pair(reports.at(0).loss, reports.at(1).loss);
  };
  EXPECT_NE(losses(1, true).first, losses(1, true).second);
  EXPECT_EQ(losses(1, true), losses(1, true));
  EXPECT_NE(losses(1, true), losses(2, true));
  EXPECT_EQ(losses(1, false).first, losses(2, false).second);
}

TEST(TrainerTest, EpochsAndStepsBothLimitTheRun) {
  const auto total = [](std::optional<int64_t> epochs, std::optional<int64_t> steps) {
    Trainer trainer(LinearModel(), Points(10), {.batch_size = 4, .epochs = epochs, .steps = steps});
    EXPECT_EQ(std::ssize(Reports(trainer)), trainer.total_steps());
    return trainer.steps_taken();
  };
  EXPECT_EQ(total({}, {}), 3);
  EXPECT_EQ(total({}, 7), 7);
  EXPECT_EQ(total(2, 7), 6);
  EXPECT_EQ(total(2, 5), 5);
  EXPECT_EQ(total(0, {}), 0);
}

TEST(TrainerTest, AStoppedRunGoesOnWhenCalledAgain) {
  const TrainerOptions options = {.batch_size = 4, .epochs = 2, .validation = 0.2};
  Trainer trainer(StatefulModel(), Points(20), options);
  std::atomic<bool> stop = false;
  EXPECT_FALSE(trainer.Train([&](const StepReport& report) { stop = report.step == 3; }, &stop));
  EXPECT_EQ(trainer.steps_taken(), 3);
  EXPECT_TRUE(trainer.Train());
  EXPECT_EQ(WeightsOf(trainer.model()), Trained(StatefulModel(), Points(20), options));
}

TEST(TrainerTest, TheProfileHasTheTrainingStepsAlone) {
  Trainer trainer(LinearModel(), Points(20),
                  {.batch_size = 4,
                   .validation = 0.2,
                   .executor = {.overrides = {{"type:adam", "cpu"}}, .enable_profile = true}});
  trainer.Train();
  // The first is the warm-up.
  EXPECT_EQ(trainer.profile().runs, 3);
  EXPECT_EQ(trainer.profile().phases.size(), 3);
}

TEST(TrainerTest, SaysWhatItDecided) {
  const Trainer trainer(StatefulModel(), Points(4), {.batch_size = 1, .freeze = {"head"}});
  EXPECT_THAT(trainer.notices(), Contains(HasSubstr("keep their stored statistics")));
  EXPECT_THAT(trainer.notices(), Contains(HasSubstr("Dropout is on")));
  for (const ParameterUse& parameter : trainer.parameters()) {
    EXPECT_EQ(parameter.trained, parameter.name != "w") << parameter.name;
  }
}

TEST(TrainerTest, RefusesSenselessOptions) {
  const auto make = [](const TrainerOptions& options) {
    return [=] { Trainer(LinearModel(), Points(4), options); };
  };
  EXPECT_TRUE(FailsWith(make({.batch_size = 0}), {"batch_size is 0"}));
  EXPECT_TRUE(FailsWith(make({.epochs = -1}), {"epochs is -1"}));
  EXPECT_TRUE(FailsWith(make({.validation = NAN}), {"validation is nan"}));
  EXPECT_TRUE(FailsWith(make({.validation = 0.9}), {"leaves none to train on"}));
  EXPECT_TRUE(FailsWith(make({.resume = true}), {"no checkpoint folder"}));
  EXPECT_TRUE(FailsWith(make({.optimizer = {.apply_when = "x"}}), {"apply_when"}));
  EXPECT_TRUE(FailsWith(make({.executor = {.overrides = {{"nothing", "cpu"}}}}), {"nothing"}));
}

}  // namespace
}  // namespace weir
