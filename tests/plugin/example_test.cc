#include <gmock/gmock.h>

#include <cmath>

#include "tests/plugin/models.h"
#include "tests/support/expect_error.h"
#include "tests/support/scratch_folder.h"

namespace weir {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

class ExamplePluginTest : public ::testing::Test {
 protected:
  ExamplePluginTest() { LoadPlugin(WEIR_EXAMPLE_PLUGIN); }

  static Model Snake() { return FromText("input x: f32[3]; y = snake(x, alpha = 2.0); output y"); }
  static Model Pruned() {
    return FromText(R"(
        input x: f32[1, 3]
        parameter w: f32[3, 2] = {{0, 2}, {3, 0}, {0, 0}}
        y = matmul(x, w)
        output y)");
  }

  const Tensor x_ = Tensor::FromValues<float>({3}, {-1.5, 0.25, 4});
  const Feeds row_ = {{"x", Tensor::FromValues<float>({1, 3}, {1, 10, 100})}};
};

TEST_F(ExamplePluginTest, ItsOpRuns) {
  const Model model = Snake();
  const Tensor y = Executor().Run(model.program, model.scope, {{"x", x_}})[0];
  for (int i = 0; i < 3; ++i) {
    const double x = x_.values<float>()[i];
    EXPECT_NEAR(y.values<float>()[i], x + std::pow(std::sin(2 * x), 2) / 2, 1e-6);
  }
}

TEST_F(ExamplePluginTest, ItsOpHasAGradient) {
  Model model = Snake();
  const std::string gradient = AppendBackward(model, "y", {.with_respect_to = {"x"}})[0].gradient;
  const Tensor slope = Executor().Run(model.program, model.scope, {{"x", x_}}, {gradient})[0];
  for (int i = 0; i < 3; ++i) {
    const double x = x_.values<float>()[i];
    EXPECT_NEAR(slope.values<float>()[i], 1 + 2 * std::sin(2 * x) * std::cos(2 * x), 1e-6);
  }
}

TEST_F(ExamplePluginTest, ItsShapeRuleIsAsked) {
  const Model model = FromText("input x: f32[3]; y = snake(x, alpha = 0.0); output y");
  EXPECT_TRUE(FailsWith([&] { Executor().Run(model.program, model.scope, {{"x", x_}}); },
                        {"snake", "alpha is 0"}));
}

TEST_F(ExamplePluginTest, ItsBackendServesOnlyWhenAsked) {
  const Model model = Pruned();
  EXPECT_NE(Executor().Explain(model.program, model.scope, row_).at(0).library, "sparse");

  const Executor executor(CPUPlace(),
                          {.overrides = {{"type:matmul", "sparse"}}, .enable_profile = true});
  const StepInfo step = executor.Explain(model.program, model.scope, row_).at(0);
  EXPECT_EQ(step.library, "sparse");
  EXPECT_EQ(step.kernel, "SparseMatmul");
  const Tensor y = executor.Run(model.program, model.scope, row_)[0];
  EXPECT_THAT(y.values<float>(), ElementsAre(30, 2));
  EXPECT_THAT(executor.profile().Table(), HasSubstr("sparse"));
}

TEST_F(ExamplePluginTest, ItsBackendServesTheProductOfAFusedStep) {
  const Model model = FromText(R"(
      input x: f32[1, 3]
      parameter w: f32[3, 2] = {{0, 2}, {3, 0}, {0, 0}}
      parameter b: f32[2] = {1, -5}
      product = matmul(x, w); sum = add(product, b); y = relu(sum)
      output y)");
  const Executor executor(CPUPlace(), {.overrides = {{"type:matmul", "sparse"}}});
  EXPECT_EQ(executor.Explain(model.program, model.scope, row_).at(0).library, "sparse");
  const Tensor y = executor.Run(model.program, model.scope, row_)[0];
  EXPECT_THAT(y.values<float>(), ElementsAre(31, 0));
}

TEST_F(ExamplePluginTest, TheCompilerRefusesItsKernelByName) {
  const Model model = Snake();
  const ScratchFolder folder;
  EXPECT_TRUE(FailsWith([&] { Compile(model.program, model.scope, {{{"x", x_}}}, folder / "net"); },
                        {"snake"}));
}

TEST_F(ExamplePluginTest, LoadingItAgainDoesNothing) {
  EXPECT_NO_THROW(LoadPlugin(WEIR_EXAMPLE_PLUGIN));
}

}  // namespace
}  // namespace weir
