#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "executor/tuner/candidates.h"
#include "executor/tuner/search.h"
#include "executor/tuner/tuning_table.h"
#include "operators/builtins.h"
#include "tests/support/expect_error.h"
#include "tests/support/models.h"
#include "tests/support/scratch_folder.h"

namespace weir {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Pair;

double NoReorders(const Choices& /*choices*/) { return 0; }

TEST(TuningSearch, TakesClearGainsOnly) {
  const CandidateTimes times = {{"close", {{"", 1.0}, {"a", 0.99}}},
                                {"far", {{"", 1.0}, {"a", 0.8}, {"b", 0.5}}},
                                {"slower", {{"", 1.0}, {"a", 2.0}}},
                                {"tiny", {{"", 0.001}, {"a", 0.0005}}}};
  EXPECT_THAT(ChooseForGraph(times, NoReorders), ElementsAre(Pair("far", "b")));
}

// In the chain 1, 2, 3, a reorder lies wherever "blocked" meets anything else.
TEST(TuningSearch, CountsTheReordersBetweenNeighbours) {
  const auto reorders_of = [](double each) {
    return [each](const Choices& choices) {
      int count = 0;
      for (int link = 0; link <= 3; ++link) {
        count += choices.count(std::to_string(link)) != choices.count(std::to_string(link + 1));
      }
      return each * count;
    };
  };
  const CandidateTimes times = {{"1", {{"", 1.0}, {"blocked", 0.5}}},
                                {"2", {{"", 1.0}, {"blocked", 1.1}}},
                                {"3", {{"", 1.0}, {"blocked", 0.5}}}};
  EXPECT_EQ(ChooseForGraph(times, reorders_of(0)).size(), 2);
  // No single change pays for its two reorders, but all three together do.
  EXPECT_EQ(ChooseForGraph(times, reorders_of(0.3)).size(), 3);
  EXPECT_THAT(ChooseForGraph(times, reorders_of(0.5)), IsEmpty());
}

class TunerTest : public ::testing::Test {
 protected:
  static constexpr char kProblem[] =
      "conv(f32[1, 8, 9, 9], const f32[8, 8, 3, 3], pads = [1, 1, 1, 1])";

  void SetUp() override { SetFlag("use_mkldnn", ""); }
  void TearDown() override { ResetFlag("use_mkldnn"); }

  static nlohmann::json FileAsking(const std::string& kernel) {
    return {{"format", "weir-tuning"},
            {"version", 1},
            {"machine", ThisMachine(1)},
            {"choices", {{{"problem", kProblem}, {"kernel", kernel}}}}};
  }

  Tuning Loaded(const nlohmann::json& file) const {
    return Tuning::Load(folder.Write("a tuning é.json", file.dump(1)));
  }

  StepInfo ConvStep(const ExecutorOptions& options) const {
    const std::vector<StepInfo> steps =
        Executor(CPUPlace(), options).Explain(model.program, model.scope, feeds);
    return *std::ranges::find(steps, "conv", &StepInfo::type);
  }

  ScratchFolder folder;
  Model model = WithRandomWeights(R"(
      input x: f32[1, 8, 9, 9], w: f32[8, 8, 3, 3]
      y = conv(x, w, pads = [1, 1, 1, 1]) @name(layer)
      output y)");
  Feeds feeds = RandomFeeds(model.program);
};

TEST_F(TunerTest, AFileChoosesTheKernelWhereNothingElseSpeaks) {
  const Tuning tuning = Loaded(FileAsking("cpu/winograd4"));
  const StepInfo tuned = ConvStep({.threads = 1, .tuning = tuning});
  EXPECT_EQ(tuned.kernel, "winograd4_conv");
  EXPECT_THAT(tuned.reason, HasSubstr("tuned"));
  const std::string usual = ConvStep({.threads = 1}).kernel;
  ASSERT_NE(usual, tuned.kernel);
  EXPECT_EQ(ConvStep({.threads = 1, .use_mkldnn = false, .tuning = tuning}).kernel, usual);
  EXPECT_EQ(ConvStep({.threads = 1, .overrides = {{"layer", "cpu"}}, .tuning = tuning}).kernel,
            usual);
}

TEST_F(TunerTest, AStaleFileIsIgnoredAndSaysWhy) {
  nlohmann::json file = FileAsking("cpu/winograd4");
  EXPECT_EQ(Loaded(file).WhyStale(1), "");
  EXPECT_EQ(Loaded(file).WhyStale(2), R"(threads was "1" and is "2")");
  file["machine"]["processor"] = "abacus";
  EXPECT_THAT(Loaded(file).WhyStale(1), HasSubstr(R"(processor was "abacus")"));
  EXPECT_THAT(ConvStep({.threads = 1, .tuning = Loaded(file)}).reason, HasSubstr("automatic"));
}

TEST_F(TunerTest, AKernelThatIsGoneLeavesTheChoiceToTheRule) {
  for (const char* kernel : {"cpu/fft", "abacus", "abacus/fft", "/"}) {
    const StepInfo step = ConvStep({.threads = 1, .tuning = Loaded(FileAsking(kernel))});
    EXPECT_THAT(step.reason, HasSubstr("automatic"));
    EXPECT_THAT(step.declined, ElementsAre(std::string(kernel) + ": not in this build"));
  }
}

TEST_F(TunerTest, SurvivesSavingAndAnEditorsMarks) {
  const auto path = folder.Write("saved.json", "");
  Loaded(FileAsking("cpu/winograd2")).Save(path);
  EXPECT_EQ(ConvStep({.threads = 1, .tuning = Tuning::Load(path)}).kernel, "winograd_conv");
  const auto edited =
      folder.Write("edited.json", "\xef\xbb\xbf" + FileAsking("cpu/gemm").dump() + "\r\n");
  EXPECT_EQ(ConvStep({.threads = 1, .tuning = Tuning::Load(edited)}).kernel, "gemm_conv");
}

TEST_F(TunerTest, RefusesOtherFiles) {
  const auto load = [&](const std::string& text) { Tuning::Load(folder.Write("bad.json", text)); };
  EXPECT_TRUE(FailsWith([&] { load(""); }, {"bad.json", "weir tune"}));
  EXPECT_TRUE(FailsWith([&] { load("[1]"); }, {"weir-tuning"}));
  EXPECT_TRUE(FailsWith([&] { load(std::string(100'000, '[')); }, {"nests too deeply"}));
  EXPECT_TRUE(FailsWith([&] { load(R"({"format": "weir-tuning", "version": 2})"); },
                        {"version is 2", "Upgrade"}));
  for (const char* key : {"version", "machine", "choices"}) {
    nlohmann::json file = FileAsking("cpu");
    file[key] = "text";
    EXPECT_TRUE(FailsWith([&] { load(file.dump()); }, {"bad.json", key}));
    file.erase(key);
    EXPECT_TRUE(FailsWith([&] { load(file.dump()); }, {key}));
  }
}

class Zeros final : public Kernel {
 public:
  static constexpr char kName[] = "zeros";
  using Params = int64_t;
  explicit Zeros(int64_t count) : count_(count) {}
  void Run(const KernelArgs& args) const override { std::fill_n(args.output<float>(), count_, 0); }

 private:
  int64_t count_;
};

TEST_F(TunerTest, AKernelWithWrongResultsIsNoCandidate) {
  KernelRegistry kernels;
  kernels.Add(*KnownKernels().Find(kCpuLibrary));
  KernelLibrary faulty{.name = "faulty"};
  faulty.Add("conv", [](const Problem& p) { return Accept<Zeros>(p.output().size()); });
  kernels.Add(faulty);
  Candidates found;
  const auto examine = [&](const std::string& /*key*/, const Problem& problem) {
    found = VerifiedCandidates(problem, KnownOps(), kernels);
  };
  ConvStep({.threads = 1,
            .tuning = TuningTable{.machine = ThisMachine(1), .observer = examine}.ToTuning()});
  EXPECT_EQ(found.automatic, "cpu direct_conv");
  EXPECT_THAT(found.others, ElementsAre(Pair("cpu/gemm", "cpu gemm_conv"),
                                        Pair("cpu/winograd2", "cpu winograd_conv"),
                                        Pair("cpu/winograd4", "cpu winograd4_conv")));
  EXPECT_THAT(found.rejected, ElementsAre(HasSubstr("faulty zeros is off")));
}

// Which kernel wins depends on the clock, so this checks what holds for any winner.
TEST_F(TunerTest, ReplaysWhatItReportsAndKeepsOtherProblems) {
  nlohmann::json earlier = FileAsking("abacus");
  earlier["choices"].push_back({{"problem", "another"}, {"kernel", "onednn"}});
  std::vector<double> progress;
  const TuneResult result =
      Tune(model.program, model.scope, feeds, {}, {.threads = 1, .tuning = Loaded(earlier)},
           {.seconds = 0.05, .progress = [&](const std::string& /*activity*/, double done) {
              progress.push_back(done);
            }});
  EXPECT_TRUE(std::ranges::is_sorted(progress));
  EXPECT_EQ(progress.back(), 1);
  EXPECT_LE(result.tuned_ms, result.automatic_ms);
  const auto& entries = TuningTable::Of(result.tuning)->entries;
  EXPECT_EQ(entries.at("another").candidate, "onednn");
  EXPECT_EQ(entries.size(), 1 + result.changes.size());

  const ExecutorOptions tuned{.threads = 1, .tuning = result.tuning};
  const StepInfo step = ConvStep(tuned);
  EXPECT_EQ(step.library + " " + step.kernel,
            result.changes.empty() ? "cpu direct_conv" : result.changes[0].to);
  EXPECT_TRUE(AreClose(Executor(CPUPlace(), tuned).Run(model.program, model.scope, feeds)[0],
                       Executor().Run(model.program, model.scope, feeds)[0]));
}

TEST_F(TunerTest, RefusesToRunUpdates) {
  const Model counter = ModelFromText(R"(
      persistable count: f32[] = {0}
      input x: f32[]
      next = add(count, x)
      assign(count, next) @name(store)
      output next)");
  EXPECT_TRUE(FailsWith([&] { Tune(counter.program, counter.scope, RandomFeeds(counter.program)); },
                        {"store", "updates a persistable"}));
  EXPECT_TRUE(FailsWith([&] { Tune(model.program, model.scope, feeds, {}, {}, {.seconds = -1}); },
                        {"seconds is -1"}));
}

}  // namespace
}  // namespace weir
