#include <gmock/gmock.h>

#include <thread>

#include "executor/profiler/diff.h"
#include "tests/support/models.h"
#include "tests/support/planted_kernel.h"
#include "tests/support/scratch_folder.h"

namespace weir {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

// In a millisecond, that is 1e8 operations or 1e7 bytes.
MachineLimits Limits() { return {.gflops = 100, .gbytes_per_s = 10}; }

OpTiming Timed(StepInfo step, double ms, double flops = 0, double bytes = 0) {
  if (step.library.empty()) step.library = "cpu";
  return {.step = std::move(step),
          .calls = 10,
          .avg_ms = ms,
          .min_ms = ms,
          .max_ms = ms,
          .avg_flops = flops,
          .avg_bytes = bytes};
}

std::vector<Finding> FindingsOf(Profile profile) {
  profile.limits = Limits();
  profile.Diagnose();
  return profile.findings;
}

std::vector<Finding> FindingsFor(const std::vector<OpTiming>& ops) {
  return FindingsOf({.runs = 10, .run_ms = 100, .ops = ops});
}

// The steps are real, but each takes a millisecond at the limit.
std::vector<Finding> FindingsForPlan(const std::string& text, const ExecutorOptions& options) {
  const Model model = WithRandomWeights(text);
  std::vector<OpTiming> ops;
  for (const StepInfo& step :
       Executor(CPUPlace(), options)
           .Explain(model.program, model.scope, RandomFeeds(model.program))) {
    ops.push_back(Timed(step, 1, 0, 1e7));
  }
  return FindingsFor(ops);
}

Finding OfKind(const std::vector<Finding>& findings, const std::string& kind) {
  const auto found = std::ranges::find(findings, kind, &Finding::kind);
  return found == findings.end() ? Finding{} : *found;
}

TEST(FindingsTest, SlowStepsCostWhatTheLimitWouldSave) {
  OpTiming stalled = Timed({.name = "stalled", .type = "gather"}, 30, 0, 1e7);
  stalled.min_ms = 2;
  OpTiming many_calls = Timed({.name = "short", .type = "add"}, 10, 0, 1e4);
  many_calls.calls = 100000;
  const std::vector<Finding> findings = FindingsFor({
      Timed({.name = "fine", .type = "conv"}, 20, 1e9),
      Timed({.name = "second", .type = "conv"}, 10, 4e7),
      Timed({.name = "first", .type = "conv", .sources = {"whole"}}, 20, 8e7),
      Timed({.name = "moves", .type = "pad", .kernel = "pad"}, 5, 0, 1e6),
      Timed({.name = "trifle", .type = "tile"}, 0.9, 0, 1e3),
      stalled,
      many_calls,
  });
  ASSERT_EQ(findings.size(), 2);
  EXPECT_THAT(findings[0].ops, ElementsAre(2, 1));
  EXPECT_DOUBLE_EQ(findings[0].cost_ms, 30 - 1.2);
  EXPECT_THAT(findings[0].text,
              HasSubstr("\"first\" and 1 more step reach 4% of this machine's 100 GFLOP/s"));
  if (HasOneDnn()) {
    EXPECT_THAT(findings[0].remedy, HasSubstr("--override whole=onednn"));
  }
  EXPECT_DOUBLE_EQ(findings[1].cost_ms, 4.9);
  EXPECT_THAT(findings[1].text, HasSubstr("reaches 2% of this machine's 10 GB/s"));
}

TEST(FindingsTest, FallbackGivesTheRefusal) {
  const std::string text = R"(
    input x: f32[4]
    a = cast(x, to = "f64")
    y = softmax(a) @name(wide)
    output y)";
  EXPECT_THAT(FindingsForPlan(text, {.use_mkldnn = false}), IsEmpty());
  const Finding finding = OfKind(
      FindingsForPlan(text, {.use_mkldnn = false, .overrides = {{"wide", "onednn"}}}), "fallback");
  EXPECT_THAT(finding.text, AllOf(HasSubstr("softmax \"wide\" fell back"),
                                  HasSubstr("override wide=onednn"), HasSubstr("onednn: ")));
  EXPECT_EQ(finding.cost_ms, 1);
}

TEST(FindingsTest, ReordersNameTheirNeighbours) {
  const std::vector<Finding> findings = FindingsFor({
      Timed({.type = "reorder", .inputs = {"x"}}, 1),
      Timed(
          {.name = "it's", .type = "conv", .library = "onednn", .inputs = {"x"}, .outputs = {"a"}},
          5),
      Timed({.type = "reorder", .inputs = {"a"}}, 2),
      Timed({.name = "next", .type = "conv", .inputs = {"a"}}, 5),
  });
  ASSERT_EQ(findings.size(), 1);
  EXPECT_EQ(findings[0].cost_ms, 3);
  EXPECT_THAT(findings[0].text,
              HasSubstr("between conv \"it's\" (onednn) and conv \"next\" (cpu)"));
  EXPECT_THAT(findings[0].remedy, HasSubstr(R"(--override 'it'\''s=cpu')"));
}

TEST(FindingsTest, NearMissesAndCastsComeFromThePlan) {
  const Finding miss = OfKind(FindingsForPlan(R"(
    input x: f32[2, 4], w: f32[4, 4]
    a = matmul(x, w); y = relu(a) @name(act)
    output y, a)",
                                              {.use_mkldnn = false}),
                              "near_miss");
  EXPECT_EQ(miss.text, "relu \"act\" just missed the activation fusion: \"a\" is fetched.");
  EXPECT_THAT(miss.remedy, HasSubstr("--fetch"));

  const Finding casts = OfKind(FindingsForPlan(R"(
    input x: f32[4]
    a = cast(x, to = "f16"); y = softmax(a)
    output y)",
                                               {.use_mkldnn = false}),
                               "half_precision");
  EXPECT_EQ(casts.cost_ms, 2) << "one before the softmax and one after, but not the model's own";
}

TEST(FindingsTest, TellsRebindingFromReplanningAndFromAColdStart) {
  const Model model =
      WithRandomWeights("input x: f32[n, 2], w: f32[2, 2]; y = matmul(x, w); output y");
  const auto kinds = [&](int runs, bool grows, bool writes) {
    const Executor executor(CPUPlace(), {.enable_profile = true, .profile_warmup = 0});
    for (int i = 0; i < runs; ++i) {
      if (writes) model.scope.Get("w").mutable_data();
      executor.Run(model.program, model.scope, {{"x", RandomFloats({grows ? i + 1 : 1, 2}, 0)}});
    }
    // The counts are real, and the times made up.
    const Profile profile{.runs = runs,
                          .run_ms = 10,
                          .overheads = {{"binding", 4}},
                          .preparation = executor.profile().preparation};
    std::string found;
    for (const Finding& finding : FindingsOf(profile)) {
      found += finding.kind;
      EXPECT_EQ(finding.cost_ms, 4);
    }
    return found;
  };
  EXPECT_EQ(kinds(5, false, false), "");
  EXPECT_EQ(kinds(5, true, false), "rebinding");
  EXPECT_EQ(kinds(5, false, true), "replanning");
}

TEST(FindingsTest, ThePageMakesItsOwnAndKeepsTheEarliestEvents) {
  Profile profile{.runs = 10, .run_ms = 100, .limits = Limits()};
  profile.ops = {Timed({.name = "</script>", .type = "pad"}, 5, 0, 1e6)};
  for (int64_t start = 250'000; start-- > 0;) profile.events.push_back({0, 0, start, 1});
  const std::string page = profile.Html();
  EXPECT_THAT(page, HasSubstr(R"(pad \"\u003c/script>\" reaches 2%)"));
  EXPECT_THAT(page, AllOf(HasSubstr(R"("events":[0,0,199999,1,)"), HasSubstr(R"(_is_cut":true)")));
  EXPECT_THAT(Profile{.limits = Limits()}.Html(), HasSubstr(R"("runs":0)"));
}

// A sleep is never shorter than asked, so a busy machine cannot hide it.
TEST(FindingsTest, APlantedSlowKernelIsLocatedByDiffAndByTheFindings) {
  const Model model = WithRandomWeights(R"(
    input x: f32[4, 8], w1: f32[8, 8], w2: f32[8, 8]
    a = matmul(x, w1) @name(fc1)
    b = softmax(a)
    y = matmul(b, w2) @name(fc2)
    output y)");
  const auto profiled = [&] {
    const Executor executor(CPUPlace(),
                            {.threads = 1, .use_mkldnn = false, .enable_profile = true});
    for (int i = 0; i < 6; ++i)
      executor.Run(model.program, model.scope, RandomFeeds(model.program));
    return executor.profile();
  };
  const Profile sound = profiled();
  const std::chrono::duration<double, std::milli> delay(5 + 3 * sound.run_ms);
  const PlantedKernel planted("cpu", "linear", PlantedKernel::Named("fc2"),
                              [&](const Kernel& real, const KernelArgs& args) {
                                std::this_thread::sleep_for(delay);
                                real.Run(args);
                              });
  const Profile slow = profiled();

  const Finding finding = OfKind(FindingsOf(slow), "slow_op");
  EXPECT_THAT(finding.text, HasSubstr("linear \"fc2\""));
  EXPECT_GT(finding.cost_ms, 4.99);

  const ScratchFolder folder;
  const SavedProfile before = ReadProfile(folder.Write("a.json", sound.Json()));
  const SavedProfile after = ReadProfile(folder.Write("b.json", slow.Json()));
  const std::vector<DiffRow> rows = DiffProfiles(before, after);
  const auto row = std::ranges::find(rows, "fc2", &DiffRow::name);
  ASSERT_NE(row, rows.end());
  EXPECT_TRUE((DiffThreshold{.slower_by = 1, .least_share = 1}).IsExceeded(*row, before.run_ms));
}

}  // namespace
}  // namespace weir
