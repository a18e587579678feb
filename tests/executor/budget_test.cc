#include <fmt/format.h>
#include <gmock/gmock.h>

#include <thread>

#include "tests/support/expect_error.h"
#include "tests/support/models.h"
#include "tests/support/scratch_folder.h"

namespace weir {
namespace {

constexpr size_t kMiB = 1 << 20;

class BudgetTest : public ::testing::TestWithParam<int> {
 protected:
  Executor WithBudget(size_t bytes) const {
    return Executor(CPUPlace(),
                    {.threads = 1, .opt_level = GetParam(), .memory_budget_bytes = bytes});
  }
  static Feeds Count(int64_t count) { return {{"n", Tensor::FromValues<int64_t>({1}, {count})}}; }
  static ::testing::AssertionResult IsOverBudget(const Executor& executor, const Model& model,
                                                 const Feeds& feeds = {}) {
    return FailsWith([&] { executor.Run(model.program, model.scope, feeds); },
                     {"memory budget", "Raise"});
  }

  const Model ones_ =
      ModelFromText("input n: i64[1]; y = constant_of_shape(n, value = u8[] {1}); output y");
};

INSTANTIATE_TEST_SUITE_P(OptLevels, BudgetTest, ::testing::Values(0, 1));

TEST_P(BudgetTest, RefusesAnOutputBeforeAllocatingIt) {
  const Executor executor = WithBudget(kMiB);
  EXPECT_TRUE(IsOverBudget(executor, ones_, Count(int64_t{1} << 45)));
  EXPECT_TRUE(IsOverBudget(executor, ones_, Count(kMiB + 1)));
  EXPECT_EQ(executor.Run(ones_.program, ones_.scope, Count(kMiB - 1000))[0].bytes(), kMiB - 1000);
}

TEST_P(BudgetTest, FeedsAndReturnedOutputsAreTheCallers) {
  const Model model = ModelFromText("input x: f32[n], z: f32[n]; y = add(x, z); output y");
  const Executor executor = WithBudget(kMiB + 1000);
  const Tensor x(DType::kF32, {kMiB / 4});
  std::vector<Tensor> kept;
  for (int run = 0; run < 3; ++run) {
    kept.push_back(executor.Run(model.program, model.scope, {{"x", x}, {"z", x}})[0]);
  }
  EXPECT_EQ(kept.back().bytes(), kMiB);
}

TEST_P(BudgetTest, CountsTheArenaWithTheOutputsAndForgetsAFailedRun) {
  const Model model = ModelFromText(R"(
      input x: f32[n, m]
      t = transpose(x, perm = [1, 0]); y = concat(t, t, axis = 0); output y)");
  const auto feeds = [](int64_t rows) { return Feeds{{"x", Tensor(DType::kF32, {rows, 256})}}; };
  // A row takes 1 KiB in the arena and 2 KiB in the output.
  const Executor executor = WithBudget(3 * kMiB);
  for (int round = 0; round < 3; ++round) {
    EXPECT_TRUE(IsOverBudget(executor, model, feeds(1030)));
    EXPECT_EQ(executor.Run(model.program, model.scope, feeds(1020))[0].size(), 2 * 1020 * 256);
  }
}

TEST_P(BudgetTest, EndsALoopWhoseStateGrows) {
  const Model model = ModelFromText(R"(
      go = constant(value = bool[] {true}); x = constant(value = f32[1] {1})
      y = while(go, x) { input s; longer = concat(s, s, axis = 0); output go, longer }
      output y)");
  EXPECT_TRUE(IsOverBudget(WithBudget(kMiB), model));
}

TEST_P(BudgetTest, ALoopGivesBackWhatEachIterationHeld) {
  const Model model = ModelFromText(R"(
      input x: f32[65536]
      go = constant(value = bool[] {true}); one = constant(value = f32[] {1})
      end = constant(value = f32[] {50}); start = constant(value = f32[] {0})
      i, y = while(go, start, x) {
        input count, s
        next = add(count, one); again = less(next, end); sum = add(s, one)
        output again, next, sum
      }
      output y)");
  const Feeds feeds = {{"x", Tensor(DType::kF32, {65536})}};
  EXPECT_EQ(FloatsOf(WithBudget(kMiB).Run(model.program, model.scope, feeds)[0]).back(), 50);
}

TEST_P(BudgetTest, CountsWeightsThatItReadsOrPacks) {
  const Model model = WithRandomWeights(R"(
      input x: f32[1, 512]; input w1: f32[512, 512]; input w2: f32[512, 512]
      h = matmul(x, w1); y = matmul(h, w2); output y)");
  const ScratchFolder folder;
  Save(model, folder / "m.weir");
  const Feeds feeds = RandomFeeds(model.program);
  EXPECT_TRUE(IsOverBudget(WithBudget(2 * kMiB), Load(folder / "m.weir"), feeds));
  const Model loaded = Load(folder / "m.weir");
  EXPECT_TRUE(AreClose(WithBudget(4 * kMiB).Run(loaded.program, loaded.scope, feeds)[0],
                       Executor().Run(model.program, model.scope, feeds)[0]));
}

TEST_P(BudgetTest, ThreadsShareItAndLeaveItWhole) {
  const Executor executor = WithBudget(kMiB);
  const auto run = [&] {
    for (int i = 0; i < 50; ++i) {
      try {
        EXPECT_EQ(executor.Run(ones_.program, ones_.scope, Count(600'000))[0].size(), 600'000);
      } catch (const Error& error) {
        EXPECT_THAT(error.what(), ::testing::HasSubstr("memory budget"));
      }
    }
  };
  {
    const std::jthread first(run);
    const std::jthread second(run);
  }
  EXPECT_EQ(executor.Run(ones_.program, ones_.scope, Count(kMiB - 1000))[0].bytes(), kMiB - 1000);
}

// Each op makes its constant four times as large, up to 4^20 bytes.
Model Explosion() {
  std::string text = "input x: u8[]; c0 = constant(value = u8[1] {1})\n";
  for (int i = 0; i < 20; ++i) {
    text += fmt::format("c{1} = concat(c{0}, c{0}, c{0}, c{0}, axis = 0)\n", i, i + 1);
  }
  return ModelFromText(text + "y = add(x, c20); output y");
}

TEST_P(BudgetTest, CoversFolding) {
  EXPECT_TRUE(IsOverBudget(WithBudget(kMiB), Explosion(), {{"x", Tensor(DType::kU8, {})}}));
}

TEST(Folding, LeavesWhatWouldDwarfTheModelToTheRun) {
  const Model model = Explosion();
  const std::vector<StepInfo> steps =
      Executor().Explain(model.program, model.scope, {{"x", Tensor(DType::kU8, {})}});
  // c12 has 16 MiB, and is the last that fits the allowance.
  EXPECT_EQ(std::ranges::count(steps, "concat", &StepInfo::type), 8);
}

}  // namespace
}  // namespace weir
