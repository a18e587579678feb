// The commands that find what is slow or wrong: diff and compare.

#include <gmock/gmock.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "framework/formats/npy.h"
#include "platform/strings.h"
#include "tests/support/models.h"
#include "tests/tools/command_fixture.h"

namespace weir {
namespace {

using nlohmann::json;
using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

class DiagnosisTest : public CommandTest {
 protected:
  // With the keys of version 0.1.0.
  static std::string ProfileText(double product_ms, int threads = 1) {
    const auto op = [](const char* name, const char* type, const Words& sources, double ms) {
      return json{{"name", name},       {"type", type}, {"library", "cpu"}, {"kernel", "k"},
                  {"sources", sources}, {"op_role", 0}, {"avg_ms", ms},     {"min_ms", ms}};
    };
    return json{
        {"runs", 5},
        {"run_ms", product_ms + 90},
        {"threads", threads},
        {"ops", {op("mm", "linear", {"mm", "bias"}, product_ms), op("act", "relu", {"act"}, 90)}}}
        .dump(2);
  }

  // In f32, 1 + 1e8 - 1e8 is 0, but 1 once the two biases have been folded into one.
  void WriteCancellingModel() const {
    WriteModel("cancel.weir", R"(
      input x: f32[1, 1, 2, 2]
      parameter w: f32[1, 1, 1, 1] = {1}
      parameter up: f32[1] = {1e8}
      parameter down: f32[1, 1, 1] = {-1e8}
      a = abs(x)
      b = conv(a, w, up) @name(conv)
      c = add(b, down) @name(shift)
      y = neg(c)
      output y)");
    WriteArray("x.npy", Tensor::FromValues<float>({1, 1, 2, 2}, {0, 0, -1, 0}));
  }
};

TEST_F(DiagnosisTest, DiffSetsTheStatusByTheThreshold) {
  folder_.Write("a.json", ProfileText(10));
  folder_.Write("b.json", ProfileText(15));
  const Outcome plain = Weir({"diff", "a.json", "b.json"});
  EXPECT_TRUE(Succeeds(plain));
  EXPECT_THAT(plain.out,
              AllOf(ContainsRegex("mm +10.000 +15.000 +[+]5.000 +[+]50.0% +linear"),
                    ContainsRegex("Wall time of a run +100.000 +105.000 +[+]5.000 +[+]5.0%"),
                    HasSubstr("1 smaller change"), Not(HasSubstr("REGRESSION"))));

  const Outcome op = Weir({"diff", "a.json", "b.json", "--threshold", "10", "--json", "d.json"});
  EXPECT_TRUE(Ends(op, 1, {"10% slower than A in \"mm\""}));
  json report = json::parse(folder_.Read("d.json"));
  EXPECT_EQ(report["run_regressed"], false);
  EXPECT_EQ(report["ops"][0]["regressed"], true);
  EXPECT_EQ(report["ops"][0]["sources"], json::array({"mm", "bias"}));

  EXPECT_TRUE(Ends(Weir({"diff", "a.json", "b.json", "--threshold", "4"}), 1, {"the whole run"}));
  EXPECT_TRUE(Succeeds(Weir({"diff", "a.json", "b.json", "--threshold", "51"})));
  EXPECT_TRUE(
      Succeeds(Weir({"diff", "a.json", "b.json", "--threshold", "10", "--min-change", "6"})));
  EXPECT_TRUE(Succeeds(Weir({"diff", "b.json", "a.json", "--threshold", "0"})));
}

TEST_F(DiagnosisTest, DiffChecksItsFiles) {
  folder_.Write("a.json", "\xef\xbb\xbf" + ProfileText(10));
  folder_.Write("b.json", ProfileText(10, /*threads=*/2));
  EXPECT_THAT(Weir({"diff", "a.json", "b.json"}).err, HasSubstr("differ in threads: 1 and 2"));
  EXPECT_TRUE(Ends(Weir({"diff", "a.json", "dense.weir"}), 1, {"dense.weir", "not a profile"}));
  EXPECT_TRUE(Ends(Weir({"diff", "a.json", "b.json", "--json", "b.json"}), 1, {"would replace"}));
  EXPECT_TRUE(Ends(Weir({"diff", "a.json"}), 2, {"B is required"}));
}

TEST_F(DiagnosisTest, DiffMatchesAFusedProfileWithAnUnfusedOne) {
  ASSERT_TRUE(Succeeds(Weir({"profile", "dense.weir", "--runs", "2", "--json", "a.json"})));
  ASSERT_TRUE(Succeeds(
      Weir({"profile", "dense.weir", "--runs", "2", "--opt-level", "0", "--json", "b.json"})));
  json rows = json::parse(Weir({"diff", "a.json", "b.json", "--json", "-"}).out)["ops"];
  ASSERT_EQ(rows.size(), 1);
  EXPECT_EQ(rows[0]["sources"], json::array({"mm", "bias", "act"}));
  EXPECT_EQ(rows[0]["a_kernels"].size(), 1);
  EXPECT_EQ(rows[0]["b_kernels"].size(), 3);
}

TEST_F(DiagnosisTest, CompareFindsAFusionThatRoundsOtherwise) {
  EXPECT_THAT(Weir({"compare", "dense.weir"}).out, HasSubstr("No step departs"));
  WriteCancellingModel();
  EXPECT_TRUE(Succeeds(Weir({"compare", "cancel.weir", "--input", "x.npy", "--opt-level", "0"})));
  EXPECT_TRUE(Succeeds(Weir({"compare", "cancel.weir", "--input", "x.npy", "--atol", "1"})));

  const Words command = {"compare",      "cancel.weir", "--input", "x.npy",
                         "--reproducer", "new/bug",     "--json",  "c.json"};
  const Outcome found = Weir(command);
  EXPECT_TRUE(Ends(found, 1, {"conv \"conv\"", "departs"}));
  EXPECT_THAT(found.out, AllOf(HasSubstr("1 where the plain path has 0, at [0, 0, 1, 0]"),
                               HasSubstr("has 2 ops, and departs too")));
  EXPECT_THAT(FloatsOf(ReadNpy(folder_ / "new/bug/actual.npy")), ElementsAre(0, 0, 1, 0));
  EXPECT_THAT(FloatsOf(ReadNpy(folder_ / "new/bug/expected.npy")), ElementsAre(0, 0, 0, 0));

  json report = json::parse(folder_.Read("c.json"));
  EXPECT_EQ(report["departures"][0]["sources"], json::array({"conv", "shift"}));
  const Words again = SplitList(report["reproducer_command"].get<std::string>(), ' ');
  EXPECT_TRUE(Ends(Weir({again.begin() + 1, again.end()}), 1, {"conv \"conv\"", "departs"}));
  EXPECT_TRUE(Ends(Weir(command), 1, {"new/bug", "is in use"}));
}

TEST_F(DiagnosisTest, NanFlagNamesTheOp) {
  WriteOnnxChain("chain.onnx", {"Neg", "Log", "Relu"});
  WriteArray("x.npy", Tensor::FromValues<float>({2}, {-1, 1}));
  const Words command = {"run", "chain.onnx", "--input", "x.npy", "--opt-level", "0"};
  EXPECT_TRUE(Succeeds(Weir(command)));
  environment_ = {"FLAGS_check_nan_inf=1"};
  EXPECT_TRUE(Ends(Weir(command), 1, {"\"/n/Log\"", "NaN in 1 of the 2 elements"}));
  environment_ = {"FLAGS_check_nan_inf=maybe"};
  EXPECT_TRUE(Ends(Weir(command), 1, {"FLAGS_check_nan_inf", "not a boolean"}));
}

}  // namespace
}  // namespace weir
