#include <gmock/gmock.h>

#include <cmath>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "tests/tools/command_fixture.h"

namespace weir {
namespace {

using ::testing::HasSubstr;

class CheckTest : public CommandTest {
 protected:
  void WriteTensor(const std::string& name, const std::vector<float>& values) const {
    const std::string bytes(reinterpret_cast<const char*>(values.data()), 4 * values.size());
    folder_.Write(name, ProtoField(1, values.size()) + ProtoField(2, 1) + ProtoField(9, bytes));
  }

  // A model of one op, with a data set that feeds it 4 and -1.
  void WriteCase(const std::string& name, const std::string& type,
                 const std::vector<float>& expected, int set = 0) const {
    const std::string data = name + "/test_data_set_" + std::to_string(set);
    std::filesystem::create_directories(folder_ / data);
    WriteOnnxChain(name + "/model.onnx", {type});
    WriteTensor(data + "/input_0.pb", {4, -1});
    WriteTensor(data + "/output_0.pb", expected);
  }
};

TEST_F(CheckTest, PassesWithinTheTolerance) {
  WriteCase("a b", "Sqrt", {2.001F, NAN});
  WriteCase("c", "Relu", {4, 0});
  const Outcome outcome = Weir({"check", "a b", "c", "--threads", "1"});
  EXPECT_TRUE(Succeeds(outcome));
  EXPECT_EQ(outcome.out, "2 cases: 2 passed, 0 refused, 0 failed, 0 wrong\n");
  folder_.Write("a b/data.json", R"({"rtol": 1e-4})");
  EXPECT_THAT(Weir({"check", "a b"}).out, HasSubstr("element 0 is 2, not 2.001"));
  EXPECT_TRUE(Succeeds(Weir({"check", "a b", "--atol", "0.01"})));
  EXPECT_TRUE(Succeeds(Weir({"check", "--rtol", "0.01", "a b"})));
  folder_.Write("a b/data.json", "[");
  EXPECT_THAT(Weir({"check", "a b"}).out, HasSubstr("data.json is malformed"));
}

TEST_F(CheckTest, SortsAFolderOfCases) {
  WriteCase("all/a", "Relu", {4, 0});
  WriteCase("all/b", "Levitate", {4, 0});
  WriteCase("all/c", "Relu", {4, 0});
  WriteCase("all/c", "Relu", {4, 1}, 1);
  WriteCase("all/d", "Relu", {4, 0, 0});
  WriteCase("all/e", "Sqrt", {2, 0});
  WriteCase("all/f", "Relu", {INFINITY, 0});
  WriteCase("all/g", "Relu", {4, 0});
  std::filesystem::remove(folder_ / "all/g/test_data_set_0/output_0.pb");
  WriteCase("all/h", "Relu", {4, 0});
  std::filesystem::remove_all(folder_ / "all/h/test_data_set_0");
  const Outcome outcome = Weir({"check", "all", "--json", "-"});
  EXPECT_EQ(outcome.status, 1);
  const nlohmann::json report = nlohmann::json::parse(outcome.out);
  EXPECT_EQ(report["wrong"], 4);
  const std::vector<std::pair<std::string, std::string>> expected = {
      {"passed", ""},
      {"refused", "the op Levitate"},
      {"wrong", "test_data_set_1, output 0"},
      {"wrong", "f32[2], not f32[3]"},
      {"wrong", "nan, not 0"},
      {"wrong", "4, not inf"},
      {"failed", "output_0.pb"},
      {"failed", "it has no data"}};
  ASSERT_EQ(report["cases"].size(), expected.size());
  for (size_t i = 0; i < expected.size(); ++i) {
    EXPECT_EQ(report["cases"][i]["status"], expected[i].first) << i;
    EXPECT_THAT(report["cases"][i]["message"].get<std::string>(), HasSubstr(expected[i].second));
  }
}

TEST_F(CheckTest, NeedsACase) {
  EXPECT_TRUE(Ends(Weir({"check"}), 2, {"DIR"}));
  EXPECT_TRUE(Ends(Weir({"check", "nowhere"}), 1, {"cannot list \"nowhere\""}));
  EXPECT_TRUE(Ends(Weir({"check", "."}), 1, {"holds model.onnx"}));
}

}  // namespace
}  // namespace weir
