// The commands that find what is slow or wrong: profile, diff and compare.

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
  void WriteCancellingModel(const std::string& name = "conv") const {
    WriteModel("cancel.weir", R"(
      input x: f32[1, 1, 2, 2]
      parameter w: f32[1, 1, 1, 1] = {1}
      parameter up: f32[1] = {1e8}
      parameter down: f32[1, 1, 1] = {-1e8}
      a = abs(x)
      b = conv(a, w, up) @name()" +
                                  name + R"()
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

TEST_F(DiagnosisTest, NamesStayTextInEveryOutput) {
  const std::string name = "a\"b', </script><!-- é\n\x1b/* profile */";
  const std::string shown = R"(b', </script><!-- é\n\x1b/* profile */)";
  WriteCancellingModel(R"("a\"b', </script><!-- é\n\x1b/* profile */")");
  const auto expect_text = [&](const Outcome& outcome) {
    EXPECT_THAT(outcome.out + outcome.err, AllOf(HasSubstr(shown), Not(HasSubstr("\x1b"))));
  };
  const auto json_in = [&](const char* file) { return json::parse(folder_.Read(file)); };
  const auto has_name = [&](const json& list) {
    return std::ranges::any_of(list, [&](const json& item) {
      return item.value("name", "") == name ||
             item.value("args", json::object()).value("name", "") == name;
    });
  };

  expect_text(Weir({"profile", "cancel.weir", "--runs", "2", "--memory", "--json", "p.json",
                    "--trace", "t.json", "--html", "p.html"}));
  EXPECT_TRUE(has_name(json_in("p.json")["ops"]));
  EXPECT_TRUE(has_name(json_in("t.json")["traceEvents"]));
  // As a browser reads it: up to the first end tag.
  const std::string page = folder_.Read("p.html");
  const size_t start = page.find('>', page.find("id=\"data\"")) + 1;
  const std::string data = page.substr(start, page.find("</script", start) - start);
  EXPECT_THAT(data, Not(HasSubstr("<")));
  EXPECT_TRUE(has_name(json::parse(data)["ops"]));

  expect_text(Weir({"diff", "p.json", "p.json", "--min-change", "0", "--json", "d.json"}));
  EXPECT_TRUE(has_name(json_in("d.json")["ops"]));

  expect_text(Weir({"compare", "cancel.weir", "--input", "x.npy", "--json", "c.json",
                    "--reproducer", "it's a bug"}));
  EXPECT_TRUE(has_name(json_in("c.json")["departures"]));
  EXPECT_THAT(json_in("c.json")["reproducer_command"].get<std::string>(),
              HasSubstr(R"(compare 'it'\''s a bug/step.weir' )"));
  expect_text(Weir({"explain", "it's a bug/step.weir"}));

  environment_ = {"FLAGS_check_nan_inf=1"};
  WriteModel("nan.weir", R"(
    input x: f32[8]
    a = abs(x); b = neg(a)
    y = log(b) @name("b', </script><!-- é\n\x1b/* profile */")
    output y)");
  expect_text(Weir({"run", "nan.weir"}));
}

TEST_F(DiagnosisTest, ProfileReportsMemoryAndChecksThePagesPath) {
  json report =
      json::parse(Weir({"profile", "dense.weir", "--runs", "2", "--memory", "--json", "-"}).out);
  EXPECT_GT(report.at("memory").at("peak_bytes"), 0);
  EXPECT_GT(report.at("load_ms"), 0);
  EXPECT_TRUE(report.at("findings").is_array());
  EXPECT_TRUE(Ends(Weir({"profile", "dense.weir", "--html", "dense.weir"}), 1, {"would replace"}));
  EXPECT_TRUE(Ends(Weir({"profile", "dense.weir", "--html", "no/p.html"}), 1, {"no/p.html"}));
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
