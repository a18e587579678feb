#include "executor/profiler/diff.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <random>

#include "tests/support/expect_error.h"
#include "tests/support/scratch_folder.h"

namespace weir {
namespace {

using ::testing::ElementsAre;

SavedProfile::Step Step(const std::vector<std::string>& sources, double ms, int role = 0) {
  return {.name = sources.empty() ? "" : sources[0],
          .type = sources.empty() ? "reorder" : "op",
          .sources = sources,
          .role = role,
          .avg_ms = ms,
          .min_ms = ms};
}

std::vector<std::string> Summary(const std::vector<DiffRow>& rows) {
  std::vector<std::string> lines;
  for (const DiffRow& row : rows) {
    lines.push_back(row.name + " " + std::to_string(static_cast<int>(row.before.ms)) + " " +
                    std::to_string(static_cast<int>(row.after.ms)));
  }
  return lines;
}

TEST(DiffTest, MatchesBySourceWhateverWasFused) {
  const SavedProfile before{.steps = {Step({"a", "b"}, 5), Step({"c"}, 1), Step({"d"}, 4),
                                      Step({"d"}, 8, /*role=*/1), Step({"gone"}, 2)}};
  const SavedProfile after{.steps = {Step({"a"}, 4), Step({}, 1), Step({"b", "c"}, 3), Step({}, 2),
                                     Step({"d"}, 9), Step({"d"}, 8, /*role=*/1)}};
  const std::vector<DiffRow> rows = DiffProfiles(before, after);
  EXPECT_THAT(Summary(rows), ElementsAre("d 4 9", "(reorder) 0 3", "a 6 7", "d 8 8", "gone 2 0"));
  EXPECT_THAT(rows[2].sources, ElementsAre("a", "b", "c"));
}

// Two ways to cut a chain into steps have the same rows as the cuts that both make.
TEST(DiffTest, RandomFusionsOfAChainMeetAtTheirCommonCuts) {
  std::mt19937 random(7);
  for (int trial = 0; trial < 200; ++trial) {
    SavedProfile profiles[2];
    std::vector<std::string> open[2];
    size_t common_cuts = 0;
    for (int op = 0; op < 30; ++op) {
      int cuts = 0;
      for (const int side : {0, 1}) {
        open[side].push_back(std::to_string(op));
        if (op < 29 && random() % 2 == 0) continue;
        std::ranges::shuffle(open[side], random);
        profiles[side].steps.push_back(Step(open[side], (1.0 + side) * open[side].size()));
        open[side].clear();
        ++cuts;
      }
      common_cuts += cuts / 2;
    }
    const std::vector<DiffRow> rows = DiffProfiles(profiles[0], profiles[1]);
    ASSERT_EQ(rows.size(), common_cuts);
    for (const DiffRow& row : rows) {
      ASSERT_EQ(row.before.ms, row.sources.size());
      ASSERT_EQ(row.after.ms, 2 * row.sources.size());
    }
  }
}

TEST(DiffTest, ThresholdPassesOverStallsTriflesAndNewOps) {
  SavedProfile before{.run_ms = 100, .median_ms = 100};
  SavedProfile after{.run_ms = 150, .median_ms = 101};
  before.steps = {Step({"slower"}, 10), Step({"stalled"}, 10), Step({"tiny"}, 0.1),
                  Step({"within"}, 50)};
  after.steps = {Step({"slower"}, 12), Step({"stalled"}, 50), Step({"tiny"}, 1),
                 Step({"within"}, 54), Step({"new"}, 9)};
  after.steps[1].min_ms = 10;
  const DiffThreshold threshold{.slower_by = 0.1, .least_share = 0.01};
  for (const DiffRow& row : DiffProfiles(before, after)) {
    EXPECT_EQ(threshold.IsExceeded(row, before.run_ms), row.name == "slower") << row.name;
  }
  EXPECT_FALSE(threshold.IsExceeded(before, after));
  before.median_ms.reset();
  EXPECT_TRUE(threshold.IsExceeded(before, after));
}

TEST(DiffTest, TypicalRatioLeavesOutChangedKernels) {
  SavedProfile before;
  SavedProfile after;
  for (const double ms : {2, 2, 4, 6, 90, 90, 90}) {
    const std::string name = std::to_string(before.steps.size());
    before.steps.push_back(Step({name}, 2));
    after.steps.push_back(Step({name}, ms));
  }
  after.steps[6].kernel = "other";
  EXPECT_EQ(TypicalRatio(DiffProfiles(before, after)), 2.5);
  after.steps.resize(4);
  EXPECT_EQ(TypicalRatio(DiffProfiles(before, after)), std::nullopt);
}

TEST(DiffTest, SaysWhyAFileIsNoProfile) {
  const ScratchFolder folder;
  const auto reading = [&](const std::string& text) {
    return [&folder, text] { ReadProfile(folder.Write("p.json", text)); };
  };
  EXPECT_TRUE(FailsWith(reading(""), {"p.json", "not JSON", "weir profile"}));
  EXPECT_TRUE(FailsWith(reading(R"({"traceEvents": []})"), {"no list of ops"}));
  EXPECT_TRUE(FailsWith(reading(std::string(100000, '[') + std::string(100000, ']')), {"no list"}));
  EXPECT_TRUE(FailsWith(reading(R"({"runs": 0, "run_ms": 0, "ops": []})"), {"no run"}));
  EXPECT_TRUE(FailsWith(reading(R"({"run_ms": -1, "ops": []})"), {"run_ms"}));
  EXPECT_TRUE(FailsWith(reading(R"({"run_ms": 1, "ops": [7]})"), {"wrong kind"}));
  EXPECT_TRUE(
      FailsWith(reading(R"({"run_ms": 1, "ops": [{"name": "a", "type": "b"}]})"), {"avg_ms"}));
}

}  // namespace
}  // namespace weir
