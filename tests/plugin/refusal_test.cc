#include <gmock/gmock.h>

#include <cstdlib>
#include <fstream>
#include <sstream>

#include "tests/plugin/models.h"
#include "tests/support/expect_error.h"
#include "tests/support/scratch_folder.h"
#include "weir/plugin_version.h"

namespace weir {
namespace {

std::string ExampleBytes() {
  std::ostringstream bytes;
  bytes << std::ifstream(WEIR_EXAMPLE_PLUGIN, std::ios::binary).rdbuf();
  return bytes.str();
}

::testing::AssertionResult IsRefused(const std::filesystem::path& path,
                                     std::initializer_list<std::string_view> phrases) {
  return FailsWith([&] { LoadPlugin(path); }, phrases);
}

TEST(PluginRefusalTest, NamesBothVersions) {
  const ScratchFolder folder;
  const std::string version = WEIR_PLUGIN_VERSION;
  const std::string other = "9" + version.substr(1);
  std::string bytes = ExampleBytes();
  bytes.replace(bytes.find(version), version.size(), other);
  EXPECT_TRUE(
      IsRefused(folder.Write("old.so", bytes), {"old.so", other, version, "Build it again"}));
}

TEST(PluginRefusalTest, SaysWhatElseAFileIs) {
  const ScratchFolder folder;
  EXPECT_TRUE(IsRefused(folder / "missing.so", {"missing.so"}));
  EXPECT_TRUE(IsRefused(folder.path(), {"not a regular file"}));
  EXPECT_TRUE(IsRefused(folder.Write("empty.so", ""), {"not a shared library"}));
  EXPECT_TRUE(IsRefused(folder.Write("source.cc", "int x;"), {"not a shared library"}));
  EXPECT_TRUE(IsRefused(WEIR_LIBRARY, {"no plugin"}));
}

TEST(PluginRefusalTest, SurvivesAFileThatIsCutShort) {
  const ScratchFolder folder;
  const std::string bytes = ExampleBytes();
  for (size_t size = 64; size < bytes.size(); size += 1021) {
    EXPECT_TRUE(IsRefused(folder.Write("cut.so", bytes.substr(0, size)), {"cut short"})) << size;
  }
}

TEST(PluginRefusalTest, ASecondCopyTakesNamesThatAreInUse) {
  const ScratchFolder folder;
  LoadPlugin(WEIR_EXAMPLE_PLUGIN);
  EXPECT_TRUE(IsRefused(folder.Write("copy.so", ExampleBytes()), {"copy.so", "snake"}));
}

TEST(PluginRefusalTest, AFaultyPluginAddsNothing) {
  const std::string twice = "input x: f32[1]; y = twice(x); output y";
  const std::vector<std::pair<const char*, const char*>> faults = {
      {"throws", "no licence"},
      {"op name", "lower-case"},
      {"op taken", "relu"},
      {"no shape rule", "Set `infer`"},
      {"no kernel", "Set `decompose`"},
      {"empty factory", "Give a function"},
      {"foreign kernel", "does not define"},
      {"library taken", "is taken"},
      {"unknown op", "rellu"},
      {"onnx taken", "imported already"}};
  for (const auto& [fault, phrase] : faults) {
    setenv("WEIR_TEST_FAULT", fault, 1);
    EXPECT_TRUE(IsRefused(WEIR_FAULTY_PLUGIN, {"faulty_plugin", phrase})) << fault;
    EXPECT_TRUE(FailsWith([&] { FromText(twice); }, {"twice", "Load their plugin"})) << fault;
  }

  setenv("WEIR_TEST_FAULT", "none", 1);
  LoadPlugin(WEIR_FAULTY_PLUGIN);
  const Model model = FromText(twice);
  const Feeds feeds = {{"x", Tensor::FromValues<float>({1}, {21})}};
  EXPECT_EQ(Executor().Run(model.program, model.scope, feeds)[0].values<float>()[0], 42);
}

}  // namespace
}  // namespace weir
