#include <gmock/gmock.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "tests/tools/command_fixture.h"

namespace weir {
namespace {

using nlohmann::json;
using ::testing::AllOf;
using ::testing::Contains;
using ::testing::ContainsRegex;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

class CommandsTest : public CommandTest {
 protected:
  json Report(Words arguments) const {
    arguments.insert(arguments.end(), {"--json", "report.json"});
    EXPECT_TRUE(Succeeds(Weir(arguments)));
    return json::parse(folder_.Read("report.json"));
  }

  static Words Column(const json& list, const std::string& key) {
    Words column;
    for (const json& item : list) column.push_back(item.at(key));
    return column;
  }

  bool HasOneDnn() const {
    return std::ranges::count(Column(Report({"devices"})["libraries"], "name"), "onednn") > 0;
  }
};

TEST_F(CommandsTest, HelpAndVersion) {
  EXPECT_THAT(Weir({"--version"}).out, ContainsRegex("^weir [0-9]+\\.[0-9]+\\.[0-9]+\n$"));
  const std::string overview = Weir({"--help"}).out;
  for (const std::string command : {"info", "run", "bench", "profile", "diff", "compare", "explain",
                                    "train", "convert", "check", "ops", "devices", "demo"}) {
    EXPECT_THAT(overview, HasSubstr("  " + command + " "));
    const Outcome help = Weir({command, "--help"});
    EXPECT_TRUE(Succeeds(help));
    EXPECT_THAT(help.out, HasSubstr("Examples:\n  weir " + command));
  }
}

TEST_F(CommandsTest, InfoDescribesTheModel) {
  EXPECT_THAT(Weir({"info", "dense.weir"}).out,
              AllOf(ContainsRegex("x +f32\\[batch, 2\\]"), HasSubstr("6 values in 2 tensors, 24 B"),
                    ContainsRegex("matmul +1")));
  json report = Report({"info", "dense.weir"});
  EXPECT_EQ(report["inputs"][0]["dims"], json::array({"batch", "2"}));
  EXPECT_THAT(Column(report["outputs"], "name"), ElementsAre("y"));
  EXPECT_THAT(Column(report["ops"], "type"), ElementsAre("add", "matmul", "relu"));
  EXPECT_EQ(json::parse(Weir({"info", "dense.weir", "--json", "-"}).out), report);
}

TEST_F(CommandsTest, RunSummarisesAndWritesInFetchOrder) {
  WriteArray("x.npy", Tensor::FromValues<float>({2, 2}, {1, NAN, -4, 9}));
  const Words command = {"run", "dense.weir", "--input", "x.npy",        "--fetch",
                         "y",   "--fetch",    "x",       "--output-dir", "new/folder"};
  EXPECT_THAT(Weir(command).out, HasSubstr("output 1: \"x\" f32[2, 2]\n"
                                           "  min -4, max 9, mean 2, NaNs 1\n"
                                           "  [1, nan, -4, 9]\n"));
  EXPECT_EQ(folder_.Read("new/folder/output_1.npy"), folder_.Read("x.npy"));
  EXPECT_EQ(Report(command)["outputs"][1]["nan_count"], 1);
  EXPECT_TRUE(Report({"run", "dense.weir", "--shape", "x=0x2"})["outputs"][0]["mean"].is_null());
}

TEST_F(CommandsTest, BenchReportsOrderedFigures) {
  json report = Report({"bench", "dense.weir", "--runs", "7", "--warmup", "2", "--threads", "1"});
  EXPECT_EQ(report["runs"], 7);
  EXPECT_EQ(report["warmup"], 2);
  EXPECT_EQ(report["threads"], 1);
  for (const char* key : {"load_ms", "first_run_ms", "min_ms"}) EXPECT_GT(report.at(key), 0) << key;
  EXPECT_LE(report["min_ms"], report.at("median_ms"));
  EXPECT_LE(report["median_ms"], report.at("p99_ms"));
  EXPECT_LE(report["p99_ms"], report.at("max_ms"));
  // The input and the output are resident together.
  EXPECT_GT(Report({"bench", "dense.weir", "--runs", "1", "--warmup", "0", "--shape",
                    "x=2000000x2"})["peak_memory_bytes"],
            2 * 2000000 * 2 * 4);
}

TEST_F(CommandsTest, ProfileLeavesOutTheWarmUp) {
  for (const char* warmup : {"0", "3"}) {
    json report = Report({"profile", "dense.weir", "--opt-level", "0", "--runs", "4", "--warmup",
                          warmup, "--trace", "trace.json"});
    EXPECT_EQ(report["runs"], 4);
    EXPECT_THAT(Column(report["ops"], "label"),
                ElementsAre("op_name_000_mm", "op_name_001_bias", "op_name_002_act"));
    EXPECT_EQ(report["ops"][0]["calls"], 4);
    EXPECT_EQ(report["ops"][0]["flops"], 2 * 1 * 2 * 2);
    const json trace = json::parse(folder_.Read("trace.json"));
    EXPECT_EQ(std::ranges::count(Column(trace["traceEvents"], "ph"), "X"), 4 * (1 + 3));
  }
  const std::string table =
      Weir({"profile", "dense.weir", "--opt-level", "0", "--sort", "name"}).out;
  EXPECT_LT(table.find("op_name_002_act"), table.find("op_name_000_mm"));
}

TEST_F(CommandsTest, FlagAddsTheProfileToRunAndBench) {
  EXPECT_THAT(Weir({"run", "dense.weir"}).out, Not(HasSubstr("Operator Timing Report")));
  environment_ = {"FLAGS_enable_profile=on"};
  EXPECT_THAT(Weir({"run", "dense.weir"}).out, HasSubstr("the mean of 1 run."));
  EXPECT_THAT(Weir({"bench", "dense.weir", "--runs", "5"}).out, HasSubstr("the mean of 5 runs."));
}

TEST_F(CommandsTest, ExplainGivesTheDecidingRule) {
  WriteOnnxChain("chain.onnx", {"Relu", "Softmax"});
  environment_ = {"FLAGS_use_mkldnn=1"};
  const Words command = {"explain", "chain.onnx", "--override", "type:Relu=cpu"};
  json steps = Report(command)["steps"];
  EXPECT_THAT(Column(steps, "reason"),
              ElementsAre("override type:Relu=cpu", "FLAGS_use_mkldnn=true"));
  EXPECT_THAT(Column(steps, "library"), ElementsAre("cpu", HasOneDnn() ? "onednn" : "cpu"));
  EXPECT_EQ(steps[0]["sources"], json::array({"/n/Relu"}));
  EXPECT_THAT(Weir(command).out, AllOf(ContainsRegex("0  relu +cpu +[a-z_]+ +f32\\[2\\]"),
                                       HasSubstr("/n/Softmax"), HasSubstr("2 steps: ")));
}

TEST_F(CommandsTest, ExplainMarksBlocksAndKeepsNamesText) {
  WriteModel("branch.weir", R"(
    input x: f32[2], go: bool[]
    y = if(go) {
      a = relu(x) @name("q\"\\\n\x1b\xff&lt;")
      output a
    } else {
      b = tanh(x)
      output b
    }
    output y)");
  const Words command = {"explain", "branch.weir", "--dot", "plan.dot"};
  EXPECT_THAT(Weir(command).out, AllOf(HasSubstr("| block 1:"), HasSubstr("| tanh"),
                                       HasSubstr(R"(q"\\n\x1b\xff&lt;)")));
  EXPECT_THAT(folder_.Read("plan.dot"),
              AllOf(HasSubstr(R"(label="q\"\\\\n\\x1b\\xff&amp;lt;\n)"), HasSubstr("cluster2"),
                    HasSubstr("step0 -> step1 [style=dashed]"), HasSubstr("step0 -> fetch0")));
  EXPECT_THAT(Column(Report(command)["steps"], "name"), Contains("q\"\\\n\x1b\uFFFD&lt;"));
}

TEST_F(CommandsTest, WarnsOfSettingsThatHaveNoEffect) {
  WriteModel("sine.weir", "input x: f64[2]\ny = sin(x) @name(wave)\noutput y");
  WriteModel("pinned.weir", "input x: f64[2]\ny = sin(x, use_mkldnn = true) @name(wave)\noutput y");
  const auto unmet = HasSubstr("warning: could not honour the override of sin \"wave\"");
  for (const char* command : {"run", "bench", "profile", "explain"}) {
    environment_ = {};
    EXPECT_THAT(Weir({command, "sine.weir"}).err, Not(HasSubstr("warning")));
    EXPECT_THAT(Weir({command, "sine.weir", "--override", "w*=onednn"}).err, unmet);
    EXPECT_THAT(Weir({command, "pinned.weir"}).err, unmet);
    environment_ = {"FLAGS_mkldnn_ops_off=sin,conv2d"};
    const Outcome outcome = Weir({command, "sine.weir"});
    EXPECT_TRUE(Succeeds(outcome));
    EXPECT_THAT(outcome.err, AllOf(HasSubstr("FLAGS_mkldnn_ops_off lists \"conv2d\""),
                                   Not(HasSubstr("lists \"sin\""))));
  }
  environment_ = {"FLAGS_use_mkldnn=1"};
  const bool warns =
      Weir({"run", "sine.weir"}).err.find("this build has none") != std::string::npos;
  EXPECT_EQ(warns, !HasOneDnn());
}

TEST_F(CommandsTest, ConvertKeepsTheResults) {
  WriteOnnxChain("chain.onnx", {"Neg", "Relu"});
  WriteArray("x.npy", Tensor::FromValues<float>({2}, {-3, 5}));
  ASSERT_TRUE(Succeeds(Weir({"convert", "chain.onnx", "a.weirpb"})));
  ASSERT_TRUE(Succeeds(Weir({"convert", "a.weirpb", "b.weir"})));
  EXPECT_THAT(Values({"b.weir", "--input", "x.npy"}), ElementsAre(3, 0));
}

TEST_F(CommandsTest, OpsAndDevices) {
  json report = Report({"ops"});
  EXPECT_THAT(Column(report["ops"], "type"), AllOf(Contains("conv"), Not(Contains("reorder"))));
  EXPECT_THAT(Column(report["ops"], "cpu"), Contains("kernel"));
  EXPECT_THAT(report["onnx_ops"].get<Words>(), Contains("Gemm"));
  environment_ = {"OMP_NUM_THREADS=3", "WEIR_MAX_ISA=baseline"};
  EXPECT_THAT(Weir({"devices"}).out, HasSubstr("3 threads, instruction set baseline"));
}

TEST_F(CommandsTest, DemoLearnsAndShowsThePhases) {
  const Outcome outcome = Weir({"demo", "--threads", "1", "--epochs", "2"});
  ASSERT_TRUE(Succeeds(outcome));
  EXPECT_THAT(outcome.out, AllOf(HasSubstr("Operator Timing Report"), HasSubstr("backward")));
  // Guessing would give 10%.
  EXPECT_THAT(outcome.out, ContainsRegex("accuracy ([3-9]|10)[0-9][.]"));
}

}  // namespace
}  // namespace weir
