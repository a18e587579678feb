#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "tests/tools/command_fixture.h"

namespace weir {
namespace {

using ::testing::HasSubstr;

class TuneCommandTest : public CommandTest {
 protected:
  TuneCommandTest() {
    WriteModel("conv.weir", R"(
        input x: f32[1, 8, 9, 9], w: f32[8, 8, 3, 3]
        y = conv(x, w)
        output y)");
  }

  Outcome Tune(const Words& more) const {
    Words words = {"tune", "conv.weir", "--seconds", "0.02", "--threads", "1"};
    words.insert(words.end(), more.begin(), more.end());
    return Weir(words);
  }
};

TEST_F(TuneCommandTest, WritesAFileThatIsStaleOnOtherThreads) {
  const Outcome tuned = Tune({"--output", "t.json", "--json", "-"});
  ASSERT_TRUE(Succeeds(tuned));
  EXPECT_THAT(tuned.err, HasSubstr("timing cpu/winograd4"));
  EXPECT_GT(nlohmann::json::parse(tuned.out).at("automatic_ms"), 0);

  const auto warnings_on = [&](const std::string& threads) {
    const Outcome run = Weir({"run", "conv.weir", "--tuning", "t.json", "--threads", threads});
    EXPECT_TRUE(Succeeds(run));
    return run.err;
  };
  EXPECT_THAT(warnings_on("1"), ::testing::Not(HasSubstr("stale")));
  EXPECT_THAT(warnings_on("2"), HasSubstr(R"(stale: threads was "1" and is "2")"));
}

TEST_F(TuneCommandTest, DoesNotWipeAStaleFile) {
  ASSERT_TRUE(Succeeds(Tune({"--output", "t.json"})));
  const Outcome outcome =
      Weir({"tune", "conv.weir", "--threads", "2", "--tuning", "t.json", "--output", "./t.json"});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("its choices would be lost"));
}

TEST_F(TuneCommandTest, SaysWhenOverridesLeaveNothingToTry) {
  EXPECT_THAT(Tune({"--override", "*=cpu"}).out, HasSubstr("No step has a choice"));
}

TEST_F(TuneCommandTest, SparesItsInputsAndNamesABadFile) {
  EXPECT_TRUE(Ends(Tune({"--output", "conv.weir"}), 1, {"the model"}));
  EXPECT_TRUE(Ends(Tune({"--tuning", "conv.weir"}), 1, {"cannot read the tuning"}));
  ASSERT_TRUE(Succeeds(Tune({"--output", "t.json"})));
  EXPECT_TRUE(Succeeds(Tune({"--tuning", "t.json", "--output", "t.json"})));
  EXPECT_TRUE(Ends(Tune({"--tuning", "t.json", "--json", "t.json"}), 1, {"the tuning"}));
}

}  // namespace
}  // namespace weir
