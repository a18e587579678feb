#include <gmock/gmock.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "tests/tools/command_fixture.h"

namespace weir {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

class PluginCommandTest : public CommandTest {
 protected:
  PluginCommandTest() {
    WriteModel("both.weir", R"(
        input x: f32[64, 64]
        h = snake(x)
        parameter v: f32[64, 1] = {)" +
                                Ones(64) + R"(}
        y = matmul(h, v)
        output y)");
  }

  static std::string Ones(int count) { return count == 1 ? "1" : "1, " + Ones(count - 1); }

  const std::string plugin_ = WEIR_EXAMPLE_PLUGIN;
};

TEST_F(PluginCommandTest, LoadsByOptionOrByVariable) {
  EXPECT_TRUE(Ends(Weir({"run", "both.weir"}), 1, {"snake", "plugin"}));
  EXPECT_TRUE(Succeeds(Weir({"run", "both.weir", "--plugin", plugin_})));
  environment_ = {"WEIR_PLUGINS=" + plugin_};
  EXPECT_TRUE(Succeeds(Weir({"run", "both.weir"})));
  EXPECT_TRUE(Succeeds(Weir({"run", "both.weir", "--plugin", plugin_})));
  EXPECT_THAT(Weir({"ops"}).out, HasSubstr("com.example.Snake"));
}

TEST_F(PluginCommandTest, BlamesTheVariableAndNotTheModel) {
  environment_ = {"WEIR_PLUGINS=" + plugin_ + ":gone.so"};
  const Outcome outcome = Weir({"run", "dense.weir"});
  EXPECT_TRUE(Ends(outcome, 1, {"gone.so", "WEIR_PLUGINS"}));
  EXPECT_THAT(outcome.err, Not(HasSubstr("dense.weir")));
}

TEST_F(PluginCommandTest, ShowsInExplainAndProfile) {
  for (const char* command : {"explain", "profile"}) {
    const Outcome outcome =
        Weir({command, "both.weir", "--plugin", plugin_, "--override", "type:matmul=sparse"});
    ASSERT_TRUE(Succeeds(outcome));
    EXPECT_THAT(outcome.out, HasSubstr("snake"));
    EXPECT_THAT(outcome.out, HasSubstr("sparse"));
  }
  EXPECT_THAT(Weir({"explain", "dense.weir", "--override", "*=sparse"}).err,
              HasSubstr("load the plugin"));
}

TEST_F(PluginCommandTest, IsTimedByTheTunerAndChosenByItsFile) {
  environment_ = {"WEIR_PLUGINS=" + plugin_};
  const Outcome tuned = Weir({"tune", "both.weir", "--seconds", "0.02", "--output", "t.json"});
  ASSERT_TRUE(Succeeds(tuned));
  EXPECT_THAT(tuned.err, HasSubstr("timing sparse"));

  nlohmann::json file = nlohmann::json::parse(folder_.Read("t.json"));
  EXPECT_EQ(file.at("machine").at("sparse"), "1.0");
  file["choices"] = {{{"problem", "linear(f32[64, 64], const f32[64, 1])"}, {"kernel", "sparse"}}};
  folder_.Write("t.json", file.dump());
  EXPECT_THAT(Weir({"explain", "both.weir", "--tuning", "t.json"}).out, HasSubstr("SparseMatmul"));
}

TEST_F(PluginCommandTest, ImportsItsOnnxOp) {
  const std::string shape = ProtoField(1, ProtoField(1, 1));
  const std::string type = ProtoField(2, ProtoField(1, ProtoField(1, 1) + ProtoField(2, shape)));
  // Field 2 of an attribute is a float of four bytes, and this is 2.0.
  const std::string alpha =
      ProtoField(1, "alpha") + std::string("\x15\x00\x00\x00\x40", 5) + ProtoField(20, 1);
  const std::string node = ProtoField(1, "x") + ProtoField(2, "y") + ProtoField(4, "Snake") +
                           ProtoField(5, alpha) + ProtoField(7, "com.example");
  const std::string graph = ProtoField(1, node) + ProtoField(11, ProtoField(1, "x") + type) +
                            ProtoField(12, ProtoField(1, "y") + type);
  const std::string opsets = ProtoField(8, ProtoField(2, 17)) +
                             ProtoField(8, ProtoField(1, "com.example") + ProtoField(2, 1));
  folder_.Write("snake.onnx", ProtoField(1, 8) + ProtoField(7, graph) + opsets);
  WriteArray("x.npy", Tensor::FromValues<float>({1}, {0.5}));

  EXPECT_TRUE(Ends(Weir({"run", "snake.onnx"}), 1, {"Snake", "com.example"}));
  EXPECT_NEAR(Values({"snake.onnx", "--input", "x=x.npy", "--plugin", plugin_}).at(0),
              0.5 + std::pow(std::sin(1.0), 2) / 2, 1e-6);
}

}  // namespace
}  // namespace weir
