#include <gmock/gmock.h>

#include <map>

#include "tests/support/expect_error.h"
#include "tests/support/models.h"

namespace weir {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

class LibraryChoiceTest : public ::testing::Test {
 protected:
  static constexpr const char* kFlags[] = {"use_mkldnn", "mkldnn_ops_on", "mkldnn_ops_off"};

  void SetUp() override {
    if (!HasOneDnn()) GTEST_SKIP() << "built without oneDNN";
    for (const char* flag : kFlags) SetFlag(flag, "");
  }
  void TearDown() override {
    for (const char* flag : kFlags) ResetFlag(flag);
  }

  std::map<std::string, StepInfo> Steps(const ExecutorOptions& options = {}) const {
    Feeds feeds = RandomFeeds(model.program);
    if (feeds.contains("c")) feeds["c"] = Tensor::Scalar(true);
    std::map<std::string, StepInfo> steps;
    for (const StepInfo& step :
         Executor(CPUPlace(), options).Explain(model.program, model.scope, feeds))
      steps[step.name] = step;
    return steps;
  }

  std::vector<std::string> Libraries(const ExecutorOptions& options = {}) const {
    const std::map<std::string, StepInfo> steps = Steps(options);
    return {steps.at("plain").library, steps.at("yes").library, steps.at("no").library};
  }

  Model model = ModelFromText(R"(
      input x: f32[4, 8]
      a = softmax(x) @name(plain) @source(Softmax, "/head/Softmax")
      b = softmax(x, use_mkldnn = true) @name(yes)
      c = softmax(x, use_mkldnn = false) @name(no)
      output a, b, c)");
};

TEST_F(LibraryChoiceTest, AnAttributeBeatsTheGlobalSwitchBothWays) {
  SetFlag("use_mkldnn", "1");
  EXPECT_THAT(Libraries(), ElementsAre("onednn", "onednn", "cpu"));
  EXPECT_THAT(Steps()["plain"].reason, HasSubstr("FLAGS_use_mkldnn"));
  EXPECT_THAT(Steps()["no"].reason, HasSubstr("attribute"));
  SetFlag("use_mkldnn", "0");
  EXPECT_THAT(Libraries(), ElementsAre("cpu", "onednn", "cpu"));
}

TEST_F(LibraryChoiceTest, TheOptionTakesThePlaceOfTheFlag) {
  EXPECT_THAT(Steps()["plain"].reason, HasSubstr("automatic"));
  SetFlag("use_mkldnn", "1");
  EXPECT_THAT(Libraries({.use_mkldnn = false}), ElementsAre("cpu", "onednn", "cpu"));
}

TEST_F(LibraryChoiceTest, TheAutomaticRuleLooksAtTheProblem) {
  model = ModelFromText(R"(
      input x: f32[64, 128]; input tiny: f32[2, 2]
      a = softmax(x) @name(rows); b = softmax(x, axis = 0) @name(columns)
      c = softmax(tiny, axis = 0) @name(tiny)
      output a, b, c)");
  std::map<std::string, StepInfo> steps = Steps();
  EXPECT_EQ(steps["rows"].library, "cpu");
  EXPECT_EQ(steps["columns"].library, "onednn");
  EXPECT_THAT(steps["columns"].reason, HasSubstr("the axis is not the last"));
  EXPECT_EQ(steps["tiny"].library, "cpu");
}

TEST_F(LibraryChoiceTest, ListsOfExactTypesComeBetweenAttributeAndSwitch) {
  SetFlag("mkldnn_ops_on", "relu, softmax");
  EXPECT_THAT(Libraries({.use_mkldnn = false}), ElementsAre("onednn", "onednn", "cpu"));
  SetFlag("mkldnn_ops_on", "log_softmax,soft");
  EXPECT_THAT(Libraries({.use_mkldnn = false}), ElementsAre("cpu", "onednn", "cpu"));
  SetFlag("mkldnn_ops_off", "Softmax");
  EXPECT_THAT(Libraries({.use_mkldnn = true}), ElementsAre("cpu", "onednn", "cpu"));
}

TEST_F(LibraryChoiceTest, TheLastMatchingOverrideBeatsEverything) {
  EXPECT_THAT(Libraries({.overrides = {{"type:softmax", "onednn"}, {"y*", "cpu"}}}),
              ElementsAre("onednn", "cpu", "onednn"));
  EXPECT_THAT(Libraries({.overrides = {{"*", "cpu"}, {"/head/*", "onednn"}}}),
              ElementsAre("onednn", "cpu", "cpu"));
  EXPECT_THAT(Libraries({.overrides = {{"type:Softmax", "onednn"}}}),
              ElementsAre("onednn", "onednn", "cpu"));
}

TEST_F(LibraryChoiceTest, AnOverrideMustMatchAnOpAndNameALibrary) {
  EXPECT_TRUE(FailsWith([&] { Steps({.overrides = {{"plane", "cpu"}}}); }, {"matches no op"}));
  EXPECT_TRUE(FailsWith([&] { Steps({.overrides = {{"plain", "mkl"}}}); }, {"cpu or onednn"}));
}

TEST_F(LibraryChoiceTest, ARefusalIsKeptAndAnUnmetOverrideReported) {
  model = ModelFromText(
      R"(input x: f32[4]; d = cast(x, to = "f64"); y = softmax(d) @name(s); output y)");
  const StepInfo step = Steps({.overrides = {{"s", "onednn"}}})["s"];
  EXPECT_EQ(step.library, "cpu");
  EXPECT_TRUE(step.override_unmet);
  EXPECT_THAT(step.declined, Contains(HasSubstr("f64")));
  EXPECT_FALSE(Steps({.use_mkldnn = true})["s"].override_unmet);
}

TEST_F(LibraryChoiceTest, TheSwitchReachesEveryBlock) {
  model = ModelFromText(R"(
      input c: bool[]; input x: f32[4, 8]
      y = if(c) { a = softmax(x) @name(taken); output a } else {
        stop = not(c)
        b = while(stop, x) { input state; next = tanh(state) @name(nested); output stop, next }
        output b
      }
      output y)");
  for (const bool on : {true, false}) {
    std::map<std::string, StepInfo> steps = Steps({.use_mkldnn = on});
    EXPECT_EQ(steps["taken"].library, on ? "onednn" : "cpu");
    EXPECT_EQ(steps["nested"].library, on ? "onednn" : "cpu");
  }
}

TEST_F(LibraryChoiceTest, FusionNeverOverrulesAnOverride) {
  model = WithRandomWeights(R"(
      input x: f32[1, 8, 5, 5]; input w: f32[8, 8, 3, 3]
      h = conv(x, w) @name(conv); y = relu(h) @name(relu)
      output y)");
  std::map<std::string, StepInfo> steps = Steps({.overrides = {{"conv", "onednn"}}});
  EXPECT_EQ(steps["conv"].library, "onednn");
  EXPECT_THAT(steps["conv"].sources, ElementsAre("conv", "relu"));

  steps = Steps({.use_mkldnn = true, .overrides = {{"relu", "cpu"}}});
  EXPECT_EQ(steps["conv"].library, "onednn");
  EXPECT_EQ(steps["relu"].library, "cpu");
}

TEST_F(LibraryChoiceTest, ACompositeDecomposesInThePreferredLibrary) {
  model = ModelFromText("input q: f32[2, 4, 8]; y = attention(q, q, q, scale = 0.5); output y");
  const std::map<std::string, StepInfo> steps = Steps({.use_mkldnn = true});
  EXPECT_EQ(steps.size(), 4);
  for (const auto& [name, step] : steps) {
    EXPECT_EQ(step.library, "onednn") << name;
    EXPECT_THAT(step.sources, ElementsAre("attention_0"));
  }
}

}  // namespace
}  // namespace weir
