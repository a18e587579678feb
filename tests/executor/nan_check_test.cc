#include <gmock/gmock.h>

#include <cmath>

#include "tests/support/expect_error.h"
#include "tests/support/models.h"

namespace weir {
namespace {

class NanCheckTest : public ::testing::Test {
 protected:
  void SetUp() override { SetFlag("check_nan_inf", "1"); }
  void TearDown() override { ResetFlag("check_nan_inf"); }

  // The statements read x: f32[2, 2] and write y.
  static auto Running(const std::string& statements, const std::vector<float>& x,
                      const ExecutorOptions& options = {.opt_level = 0, .use_mkldnn = false}) {
    return [=] {
      const Model model = ModelFromText("input x: f32[2, 2]\n" + statements + "\noutput y");
      return Executor(CPUPlace(), options)
          .Run(model.program, model.scope, {{"x", Tensor::FromValues({2, 2}, x)}})[0];
    };
  }
};

TEST_F(NanCheckTest, NamesTheFirstOpWithItsInputsAsTheyWere) {
  // The root works in place.
  const auto run = Running("a = neg(x); b = sqrt(a) @name(root); y = exp(b)", {-4, -1, 9, 0});
  EXPECT_TRUE(FailsWith(run, {"sqrt \"root\"", "NaN in 1 of the 4 elements of \"b\"", "at [1, 0]",
                              "\"a\" f32[2, 2]: -9 to 4"}));
  SetFlag("check_nan_inf", "off");
  EXPECT_TRUE(std::isnan(FloatsOf(run())[2]));
}

TEST_F(NanCheckTest, NamesAnOpThatWouldHaveBeenFolded) {
  for (const std::string bad : {"0", "-1"}) {
    const std::string ops =
        "w = constant(value = f32[2] {" + bad + ", 2}); l = log(w) @name(early); y = mul(x, l)";
    EXPECT_TRUE(FailsWith(Running(ops, {1, 2, 3, 4}), {"log \"early\"", "at [0]"}));
  }
}

TEST_F(NanCheckTest, FindsAnInfinityThatLaterVanishesInEachFloatType) {
  for (const std::string dtype : {"f32", "f64", "f16", "bf16"}) {
    const std::string ops =
        "a = cast(x, to = \"" + dtype + "\"); b = exp(a) @name(big); y = tanh(b)";
    EXPECT_TRUE(FailsWith(Running(ops, {0, 1000, 0, 0}), {"\"big", "an infinity", "at [0, 1]"}));
    EXPECT_NO_THROW(Running(ops, {0, 1, 0, 0})());
  }
}

TEST_F(NanCheckTest, FindsOneAtEveryPositionOfALongerTensor) {
  const Model model = ModelFromText("input x: f32[19]; a = neg(x); y = log(a); output y");
  const Executor executor(CPUPlace(), {.opt_level = 0, .use_mkldnn = false});
  for (int i = 0; i < 19; ++i) {
    for (const float bad : {0.0F, 2.0F}) {
      std::vector<float> x(19, -1);
      x[(i + 9) % 19] = -7;
      x[i] = bad;
      const auto run = [&] {
        executor.Run(model.program, model.scope, {{"x", Tensor::FromValues({19}, x)}});
      };
      EXPECT_TRUE(
          FailsWith(run, {bad == 0 ? "an infinity in 1 of" : "NaN in 1 of",
                          "at [" + std::to_string(i) + "]", bad == 0 ? "0 to 7" : "-2 to 7"}));
    }
  }
}

TEST_F(NanCheckTest, LetsTheInfinitiesOfAMaskPass) {
  const std::string attention = R"(
    mask = constant(value = f32[2, 2] {0, -inf, -inf, -inf})
    a = add(x, mask); b = add(a, a))";
  EXPECT_EQ(FloatsOf(Running(attention + "; y = exp(b)", {0, 1, 2, 3})()),
            (std::vector<float>{1, 0, 0, 0}));
  EXPECT_TRUE(FailsWith(Running(attention + "; y = softmax(b)", {0, 1, 2, 3}),
                        {"softmax", "NaN in 2 of", "3 infinite"}));
}

TEST_F(NanCheckTest, BlamesAFeedOrAPackedWeight) {
  EXPECT_TRUE(FailsWith(Running("y = neg(x)", {0, NAN, 0, 0}), {"\"x\" held NaN already"}));
  EXPECT_TRUE(FailsWith(Running("parameter w: f32[2, 2] = {1, nan, 3, 4}\ny = matmul(x, w)",
                                {1, 1, 1, 1}, {.use_mkldnn = false}),
                        {"\"w\" held NaN already"}));
}

TEST_F(NanCheckTest, SeesFusedStepsBranchesAndUpdates) {
  EXPECT_TRUE(FailsWith(Running("a = neg(x) @name(flip); y = log(a) @name(ln)", {1, 1, 1, 1},
                                {.use_mkldnn = false, .enable_profile = true}),
                        {"flip", "ln", "opt_level 0"}));
  EXPECT_TRUE(FailsWith(Running(R"(
    go = constant(value = bool[] {true})
    y = if(go) { a = reciprocal(x) @name(inner); output a } else { output x })",
                                {1, 0, 1, 1}),
                        {"\"inner\"", "an infinity"}));
  EXPECT_TRUE(FailsWith(Running("persistable s: f32[2, 2] = {0, 0, 0, 0}\n"
                                "assign(s, x) @name(store); y = neg(s)",
                                {1, NAN, 1, 1}),
                        {"\"store\"", "elements of \"s\""}));
}

}  // namespace
}  // namespace weir
