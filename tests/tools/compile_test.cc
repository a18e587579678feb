#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "tests/tools/command_fixture.h"

namespace weir {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using CompileCommand = CommandTest;

TEST_F(CompileCommand, WritesOneLibraryForSeveralShapes) {
  const Outcome outcome = Weir({"compile", "dense.weir", "--output-dir", "my net", "--name", "net",
                                "--shape", "x=1x2", "--shape", "x=5x2", "--json", "report.json"});
  ASSERT_TRUE(Succeeds(outcome));
  EXPECT_THAT(outcome.out, AllOf(HasSubstr("cmake -S 'my net'"), HasSubstr("\"x\" f32[5, 2]")));
  EXPECT_THAT(folder_.Read("my net/include/net.h"),
              AllOf(HasSubstr("#define NET_SHAPE_SETS 2"), HasSubstr("\"y\": f32[5, 2]")));
  const auto report = nlohmann::json::parse(folder_.Read("report.json"));
  EXPECT_EQ(report.at("shape_sets").at(1).at("outputs").at(0).at("shape"), nlohmann::json({5, 2}));
  for (const std::string file : report.at("files")) {
    EXPECT_TRUE(std::filesystem::exists(folder_ / "my net" / file)) << file;
  }
}

TEST_F(CompileCommand, FixesAnInputThatDecidesAShape) {
  WriteModel("count.weir", R"(
    input x: f32[], n: i64[1]
    y = expand(x, n) @name(repeat)
    output y)");
  const Words command = {"compile", "count.weir", "--output-dir", "out", "--input", "n=3"};
  EXPECT_TRUE(Ends(Weir(command), 1, {"\"repeat\"", "Fix the inputs"}));
  Words fixed = command;
  fixed.insert(fixed.end(), {"--fix", "n"});
  ASSERT_TRUE(Succeeds(Weir(fixed)));
  EXPECT_THAT(folder_.Read("out/include/model.h"),
              AllOf(HasSubstr("#define MODEL_INPUTS 1"), HasSubstr("\"y\": f32[3]")));
}

TEST_F(CompileCommand, RefusesAFolderInUseAndAMissingOne) {
  EXPECT_TRUE(Ends(Weir({"compile", "dense.weir", "--output-dir", "."}), 1, {"dense.weir"}));
  EXPECT_TRUE(Ends(Weir({"compile", "dense.weir"}), 2, {"--output-dir"}));
}

}  // namespace
}  // namespace weir
