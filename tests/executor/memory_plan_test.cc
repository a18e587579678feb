#include "executor/plan/memory_plan.h"

#include <gtest/gtest.h>

#include <random>

namespace weir {
namespace {

TEST(MemoryPlan, AChainNeedsTwoPlacesOrOneInPlace) {
  for (const bool in_place : {false, true}) {
    std::vector<Region> regions(100, {1024});
    std::vector<StepRegions> steps = {{{}, {0}}};
    for (int i = 1; i < 100; ++i)
      steps.push_back({{i - 1}, {i}, in_place ? std::vector{i - 1} : std::vector<int>{}});
    EXPECT_EQ(PlanMemory(regions, steps, {}, 0), in_place ? 1024 : 2048);
  }
}

// Plays the plan on an arena whose cells hold the region that wrote them last.
TEST(MemoryPlan, NoStepReadsMemoryThatAnotherHasOverwritten) {
  constexpr size_t kReserved = 128;
  for (unsigned seed = 0; seed < 200; ++seed) {
    std::mt19937 random(seed);
    std::vector<Region> regions = {{64}};
    std::vector<StepRegions> steps = {{{}, {0}}};
    while (steps.size() < 40) {
      StepRegions step;
      for (size_t count = 1 + random() % 3; count > 0; --count) {
        step.reads.push_back(
            static_cast<int>(regions.size() - 1 - random() % std::min<size_t>(regions.size(), 6)));
      }
      if (random() % 2 == 0) step.in_place = {step.reads[0]};
      for (size_t count = 1 + random() % 2; count > 0; --count) {
        step.writes.push_back(static_cast<int>(regions.size()));
        regions.push_back({64 * (random() % 4)});
      }
      steps.push_back(step);
    }

    std::vector<int> cells(PlanMemory(regions, steps, {}, kReserved) / 64, -1);
    const auto cells_of = [&](int region) {
      return std::span(cells).subspan(regions[region].location.index / 64,
                                      regions[region].bytes / 64);
    };
    const auto is_intact = [&](int region) {
      return std::ranges::count(cells_of(region), region) == std::ssize(cells_of(region));
    };
    for (const StepRegions& step : steps) {
      for (const int region : step.reads) ASSERT_TRUE(is_intact(region)) << seed;
      for (const int region : step.writes) std::ranges::fill(cells_of(region), region);
      for (const int region : step.writes) ASSERT_TRUE(is_intact(region)) << seed;
      for (size_t i = step.in_place.size(); i < step.reads.size(); ++i)
        ASSERT_TRUE(is_intact(step.reads[i])) << seed;
    }
    EXPECT_EQ(cells[kReserved / 64 - 1], -1);
  }
}

}  // namespace
}  // namespace weir
