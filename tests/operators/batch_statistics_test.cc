#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/support/expect_error.h"
#include "tests/support/models.h"
#include "weir/training.h"

namespace weir {
namespace {

using ::testing::ElementsAre;
using ::testing::FloatEq;

// The batch {1, 7} has the mean 4, the variance 9 and the unbiased variance 18.
constexpr char kOperands[] = R"(
  input x: f32[batch, 1]
  persistable scale: f32[1] = {10}
  persistable bias: f32[1] = {1}
  persistable mean: f32[1] = {2}
  persistable variance: f32[1] = {48}
  yes = constant(value = bool[] {true})
)";
constexpr char kNorm[] = "y = batch_norm(x, scale, bias, mean, variance, epsilon = 16.0)\n";

Model ModelWith(const std::string& ops) { return ModelFromText(kOperands + ops); }

std::vector<float> RunOn(const Model& model, const std::vector<float>& batch) {
  const Feeds feeds = {{"x", Tensor::FromValues({std::ssize(batch), 1}, batch)}};
  return FloatsOf(Executor(CPUPlace()).Run(model.program, model.scope, feeds)[0]);
}

std::vector<float> StatisticsOf(const Model& model) {
  return {FloatsOf(model.scope.Get("mean"))[0], FloatsOf(model.scope.Get("variance"))[0]};
}

TEST(UseBatchStatistics, NormalisesByTheBatchAndMovesTheStoredStatistics) {
  for (const std::string& ops :
       {kNorm + std::string("output y"),
        "z = if(yes) {\n" + std::string(kNorm) + "output y } else { output x }\noutput z"}) {
    Model model = ModelWith(ops);
    UseBatchStatistics(model.program, 0.25);
    EXPECT_THAT(RunOn(model, {1, 7}), ElementsAre(FloatEq(-5), FloatEq(7)));
    EXPECT_THAT(StatisticsOf(model), ElementsAre(2.5, 40.5));
    EXPECT_THAT(RunOn(model, {1, 7}), ElementsAre(FloatEq(-5), FloatEq(7)));
    EXPECT_THAT(StatisticsOf(model), ElementsAre(2.875, 34.875));
  }
}

TEST(UseBatchStatistics, TheInferenceProgramSeesTheUpdate) {
  const Model inference = ModelWith(kNorm + std::string("output y"));
  EXPECT_THAT(RunOn(inference, {10}), ElementsAre(FloatEq(11)));
  Model training = inference;
  UseBatchStatistics(training.program, 1);
  RunOn(training, {2, 5, 8});
  EXPECT_THAT(RunOn(inference, {10, 15}), ElementsAre(FloatEq(11), FloatEq(21)));
}

TEST(UseBatchStatistics, ChangesNothingTheSecondTime) {
  Model model = ModelWith(kNorm + std::string("output y"));
  UseBatchStatistics(model.program);
  const Program once = model.program;
  UseBatchStatistics(model.program);
  EXPECT_EQ(model.program, once);
}

TEST(UseBatchStatistics, LeavesLoopsAlone) {
  Model model = ModelWith(R"(
    z = while(yes, x) { input state
      y = batch_norm(state, scale, bias, mean, variance)
      no = not(yes)
      output no, y
    }
    output z)");
  const Program before = model.program;
  UseBatchStatistics(model.program);
  EXPECT_EQ(model.program, before);
}

TEST(UseBatchStatistics, RefusesWhatItCannotUpdate) {
  const auto refuses = [](const std::string& second, double momentum, const char* phrase) {
    Model model = ModelWith(kNorm + second + "\noutput z");
    const Program before = model.program;
    EXPECT_TRUE(FailsWith([&] { UseBatchStatistics(model.program, momentum); }, {phrase}));
    EXPECT_EQ(model.program, before);
  };
  refuses("m = neg(mean)\nz = batch_norm(y, scale, bias, m, m)", 0.1, "\"m\" is not a persistable");
  refuses("z = batch_norm(y, scale, bias, mean, variance)", 0.1, "\"mean\" is also one of");
  refuses("z = neg(y)", 1.5, "momentum is 1.5");
}

TEST(UseBatchStatistics, ABatchOfOneValueIsRefusedAndChangesNothing) {
  Model model = ModelWith(kNorm + std::string("output y"));
  UseBatchStatistics(model.program);
  EXPECT_TRUE(FailsWith([&] { RunOn(model, {1}); }, {"one value", "Use a larger batch"}));
  EXPECT_THAT(StatisticsOf(model), ElementsAre(2, 48));
}

}  // namespace
}  // namespace weir
