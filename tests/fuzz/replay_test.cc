// Runs each fuzz target briefly, without libFuzzer, on its seeds and on seeded mutations of them.

#include <gtest/gtest.h>

#include "platform/strings.h"
#include "tests/fuzz/mutation.h"
#include "tests/support/fuzz_seeds.h"
#include "weir/error.h"

namespace weir::fuzz {
namespace {

class ReplayTest : public ::testing::TestWithParam<size_t> {
 protected:
  const Target& target_ = AllTargets()[GetParam()];
  const Strings seeds_ = target_.seeds();
};

INSTANTIATE_TEST_SUITE_P(Targets, ReplayTest, ::testing::Range(size_t{0}, AllTargets().size()),
                         [](const auto& info) { return AllTargets()[info.param].name; });

TEST_P(ReplayTest, AcceptsItsSeeds) {
  for (const std::string& seed : seeds_) {
    KeepAsSeed(target_.name, seed);
    EXPECT_NO_THROW(target_.run(seed)) << Printable(seed);
  }
}

TEST_P(ReplayTest, AcceptsOrRefusesEachMutation) {
  constexpr int kMutations = 1000;
  int refused = 0;
  for (int i = 0; i < kMutations; ++i) {
    Dice dice(i, target_.families);
    std::string input = dice.Pick(seeds_);
    for (int round = 0; round <= i % 2; ++round) input = Mutate(input, dice.Pick(seeds_), dice);
    try {
      target_.run(input);
    } catch (const Error&) {
      ++refused;
    } catch (const std::exception& error) {
      FAIL() << error.what() << " for " << Printable(input);
    }
  }
  // Mutations that all fail would test nothing behind the parser.
  EXPECT_GT(refused, kMutations / 20);
  EXPECT_LT(refused, kMutations - kMutations / 20);
}

}  // namespace
}  // namespace weir::fuzz
