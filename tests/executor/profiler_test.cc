#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "executor/profiler/time_series.h"
#include "tests/support/models.h"

namespace weir {
namespace {

class ProfilerTest : public ::testing::Test {
 protected:
  Profile ProfileAfter(int runs, const Executor& executor) {
    for (int run = 0; run < runs; ++run)
      executor.Run(model.program, model.scope, RandomFeeds(model.program));
    return executor.profile();
  }

  const Model model = ModelFromText(R"(
      input a: f32[4, 8]; input b: f32[8, 2]
      product = matmul(a, b) @name(mm)
      y = softmax(product)
      output y)");
};

TEST_F(ProfilerTest, LabelsEachStepAndCountsItsWork) {
  const Profile profile = ProfileAfter(3, Executor(CPUPlace(), {.enable_profile = true}));
  ASSERT_EQ(profile.ops.size(), 2);
  EXPECT_EQ(profile.ops[0].label, "op_name_000_mm");
  EXPECT_EQ(profile.ops[1].label, "op_name_001_softmax_0");
  EXPECT_EQ(profile.ops[0].step.flops, 2 * 4 * 8 * 2);
  EXPECT_EQ(profile.ops[0].step.bytes, 4 * (32 + 16 + 8));
  EXPECT_LE(profile.ops[0].min_ms, profile.ops[0].avg_ms);
  EXPECT_LE(profile.ops[0].avg_ms, profile.ops[0].max_ms);
  EXPECT_EQ(profile.events.size(), 2 * 3);
}

TEST_F(ProfilerTest, ReportsWarmUpOnlyUntilThereIsALaterRun) {
  const Executor executor(CPUPlace(), {.enable_profile = true, .profile_warmup = 2});
  EXPECT_EQ(ProfileAfter(2, executor).runs, 2);
  EXPECT_EQ(ProfileAfter(1, executor).runs, 1);
  EXPECT_EQ(ProfileAfter(4, executor).ops[0].calls, 5);
  executor.ResetProfile();
  EXPECT_EQ(executor.profile().runs, 0);
  EXPECT_EQ(ProfileAfter(3, executor).runs, 3);
}

TEST_F(ProfilerTest, IsOffUnlessTheOptionOrTheFlagSaysSo) {
  SetFlag("enable_profile", "");
  EXPECT_TRUE(ProfileAfter(1, Executor()).ops.empty());
  SetFlag("enable_profile", "yes");
  EXPECT_EQ(ProfileAfter(1, Executor()).ops.size(), 2);
  ResetFlag("enable_profile");
}

TEST_F(ProfilerTest, RowsAndOverheadsAddUpToTheRun) {
  const Profile profile =
      ProfileAfter(5, Executor(CPUPlace(), {.enable_profile = true, .profile_warmup = 0}));
  double total_ms = profile.ops[0].avg_ms + profile.ops[1].avg_ms;
  for (const OverheadTiming& overhead : profile.overheads) {
    EXPECT_EQ(overhead.avg_ms > 0, overhead.name != "copies") << overhead.name;
    total_ms += overhead.avg_ms;
  }
  EXPECT_NEAR(total_ms, profile.run_ms, 1e-9);
  EXPECT_GT(profile.profiler_ms, 0);
  EXPECT_LE(profile.ops[0].min_ms, profile.ops[0].p50_ms);
  EXPECT_LE(profile.ops[0].p99_ms, profile.ops[0].max_ms);
  EXPECT_FALSE(profile.memory.has_value());
}

TEST(Profiler, CountsBindsAndTheWorkOfEachShape) {
  Model model = WithRandomWeights("input x: f32[n, 8], w: f32[8, 2]; y = matmul(x, w); output y");
  const Executor executor(CPUPlace(), {.use_mkldnn = false, .enable_profile = true});
  const auto run = [&](int64_t rows) {
    executor.Run(model.program, model.scope, {{"x", Tensor(DType::kF32, {rows, 8})}});
  };
  for (const int64_t rows : {10, 10, 20, 30, 20}) run(rows);
  const Profile profile = executor.profile();
  ASSERT_EQ(profile.ops.size(), 1);
  EXPECT_EQ(profile.ops[0].avg_flops, 2 * 20 * 8 * 2);
  EXPECT_EQ(nlohmann::json::parse(profile.Json())["bytes"], 4 * (20 * 8 + 8 * 2 + 20 * 2));
  EXPECT_EQ(profile.preparation.plans, 1);
  EXPECT_EQ(profile.preparation.binds, 3);
  EXPECT_EQ(profile.preparation.rebinds, 2);
  EXPECT_EQ(profile.preparation.unprepared_runs, 2);
  model.scope.Get("w").mutable_data();
  run(10);
  EXPECT_EQ(executor.profile().preparation.plans, 2);
}

TEST_F(ProfilerTest, TheCallersEventsEncloseRunsAndOutliveTheWarmUp) {
  const Executor executor(CPUPlace(), {.enable_profile = true});
  for (int round = 0; round < 2; ++round) {
    const ScopedEvent request = executor.ProfileEvent("request");
    ProfileAfter(1, executor);
  }
  const Profile profile = executor.profile();
  ASSERT_EQ(profile.user_timings.size(), 1);
  EXPECT_EQ(profile.user_timings[0].calls, 2);
  const TraceEvent& request = profile.user_events.at(1);
  const TraceEvent& run = profile.events.at(0);
  EXPECT_EQ(request.thread, run.thread);
  EXPECT_LE(request.start_ns, run.start_ns);
  EXPECT_GE(request.start_ns + request.duration_ns, run.start_ns + run.duration_ns);
}

TEST(Profiler, CountsEventsWithTooManyNamesAsDropped) {
  const Executor executor(CPUPlace(), {.enable_profile = true});
  for (int i = 0; i < 1005; ++i) const ScopedEvent event = executor.ProfileEvent(std::to_string(i));
  EXPECT_EQ(executor.profile().user_timings.size(), 1000);
  EXPECT_EQ(executor.profile().dropped_events, 5);
}

TEST(TimeSeries, IsExactForFewTimesAndUnbiasedForMany) {
  TimeSeries times;
  for (int64_t ns = 0; ns < 1'000'000; ++ns) times.Add(0, ns);
  for (const int64_t ms : {4, 1, 3, 2}) times.Add(7, ms * 1'000'000);
  // As numpy.percentile([1, 2, 3, 4], [50, 90, 99]) gives them.
  EXPECT_DOUBLE_EQ(times.PercentilesOf(7).p50_ms, 2.5);
  EXPECT_DOUBLE_EQ(times.PercentilesOf(7).p90_ms, 3.7);
  EXPECT_DOUBLE_EQ(times.PercentilesOf(7).p99_ms, 3.97);
  // Three standard errors of a quantile of 1,000 uniform numbers.
  EXPECT_NEAR(times.PercentilesOf(0).p50_ms, 0.5, 0.048);
  EXPECT_NEAR(times.PercentilesOf(0).p90_ms, 0.9, 0.029);
}

TEST(MachineLimits, TheSlowerLimitBoundsAnOp) {
  const MachineLimits limits{.gflops = 100, .gbytes_per_s = 10};
  const OpTiming product{.avg_ms = 4, .avg_flops = 3e8, .avg_bytes = 1e7};
  EXPECT_DOUBLE_EQ(limits.ShareOf(product), 0.75);
  EXPECT_EQ(limits.BoundOf(product), "compute");
  const OpTiming sum{.avg_ms = 4, .avg_flops = 1e6, .avg_bytes = 1e7};
  EXPECT_DOUBLE_EQ(limits.ShareOf(sum), 0.25);
  EXPECT_EQ(limits.BoundOf(sum), "memory");
  EXPECT_EQ(limits.BoundOf({.avg_ms = 1}), "");
  EXPECT_EQ(MachineLimits().ShareOf(sum), 0);
}

TEST(MachineLimits, AreMeasuredOnceUnlessGiven) {
  Profile profile{.threads = 1};
  const MachineLimits measured = profile.Limits();
  EXPECT_GT(measured.gflops, 0);
  EXPECT_GT(measured.gbytes_per_s, 0);
  EXPECT_EQ(nlohmann::json::parse(profile.Json())["limits"]["gflops"], measured.gflops);
  profile.limits = {.gflops = 7};
  EXPECT_EQ(profile.Limits().gflops, 7);
}

}  // namespace
}  // namespace weir
