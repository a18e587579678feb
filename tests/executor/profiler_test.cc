#include <gmock/gmock.h>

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

}  // namespace
}  // namespace weir
