#include <gmock/gmock.h>

#include <csignal>
#include <fstream>

#include "tests/tools/train_fixture.h"

namespace weir {
namespace {

using ::testing::DoubleNear;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::Pointwise;

class TwoRanksTest : public TrainTest {
 protected:
  void SetUp() override {
    constexpr int kNoMpi = 77;
    launcher_ = {WEIR_MPIRUN, "--version"};
    if (Weir({}).status == kNoMpi) GTEST_SKIP() << "there is no mpirun";
    launcher_.clear();
  }

  // Each rank records its process id in the file "pid.RANK". Rank 1 also gets `for_second`.
  Outcome TrainOnTwo(const Words& options, const std::string& for_second = "",
                     const std::function<void()>& in_child = {}) {
    const std::string script = R"(
      echo $$ > pid.$OMPI_COMM_WORLD_RANK
      if [ $OMPI_COMM_WORLD_RANK = 0 ]; then exec "$@"; fi
      exec "$@" )" + for_second;
    launcher_ = {WEIR_MPIRUN, "-n", "2", "sh", "-c", script, "sh"};
    const Outcome outcome = Train(options, in_child);
    launcher_.clear();
    return outcome;
  }

  std::function<void()> SignalSecondRank(int signal) const {
    return AfterSteps(3, [signal, path = folder_ / "pid.1"](pid_t /*launcher*/) {
      if (pid_t rank = 0; std::ifstream(path) >> rank) kill(rank, signal);
    });
  }

  // The last batch of the 19 examples is 3: all for rank 0 at a batch size of 4, and shared at 2.
  void ExpectToMatchOneRank(int batch_size) {
    const auto options = [](int batch, const std::string& name) -> Words {
      return {"--batch-size", std::to_string(batch),
              "--epochs",     "2",
              "--optimizer",  "momentum",
              "--lr",         "0.1",
              "--batch-norm", "frozen",
              "--validation", "0.1",
              "--log",        name + ".log",
              "--output",     name + ".weir"};
    };
    ASSERT_TRUE(Succeeds(Train(options(2 * batch_size, "one"))));
    const Outcome outcome = TrainOnTwo(options(batch_size, "two"));
    ASSERT_TRUE(Succeeds(outcome));
    EXPECT_EQ(outcome.out.find("epoch 2/2"), outcome.out.rfind("epoch 2/2"));
    EXPECT_THAT(WeightsIn("two.weir"), Pointwise(DoubleNear(1e-5), WeightsIn("one.weir")));
    const std::vector<nlohmann::json> one = ReadLog("one.log");
    const std::vector<nlohmann::json> two = ReadLog("two.log");
    ASSERT_EQ(one.size(), two.size());
    for (size_t i = 0; i < one.size(); ++i) {
      for (const char* key : {"loss", "validation_loss", "validation_accuracy"}) {
        EXPECT_NEAR(two[i].value(key, -1.0), one[i].value(key, -1.0), 1e-5) << key;
      }
    }
  }
};

TEST_F(TwoRanksTest, MatchOneAtTwiceTheBatch) {
  ExpectToMatchOneRank(4);
  ExpectToMatchOneRank(2);
}

TEST_F(TwoRanksTest, MatchOneWhenTheModelTakesAFixedBatch) {
  // The softmax over the examples ties the model to its batch size, and the zero cancels it.
  WriteModel("net.weir", R"(
    input x: f32[3, 2]
    parameter w: f32[2, 3] = {0.5, -0.25, 0, 0.125, 1, -1}
    zero = constant(value = f32[] {0})
    mixed = softmax(x, axis = 0)
    nothing = mul(mixed, zero)
    same = add(x, nothing)
    y = matmul(same, w)
    output y)");
  ExpectToMatchOneRank(7);
}

TEST_F(TwoRanksTest, AnInterruptOfOneStopsBothAndResumesToTheSameBits) {
  const auto options = [](const std::string& steps, const std::string& name) -> Words {
    return {"--batch-size", "4",  "--validation", "0.1",   "--steps", steps,
            "--checkpoint", name, "--resume",     "--log", "log",     "--output",
            name + ".weir"};
  };
  EXPECT_TRUE(Ends(TrainOnTwo(options(kEndless, "resumed"), "", SignalSecondRank(SIGINT)), 1,
                   {"interrupted"}));
  const std::string steps = std::to_string(ReadLog("log").size() + 4);
  const Outcome resumed = TrainOnTwo(options(steps, "resumed"));
  ASSERT_TRUE(Succeeds(resumed));
  EXPECT_THAT(resumed.err, HasSubstr("Resuming"));
  ASSERT_TRUE(Succeeds(TrainOnTwo(options(steps, "whole"))));
  EXPECT_EQ(WeightsIn("resumed.weir"), WeightsIn("whole.weir"));
}

TEST_F(TwoRanksTest, AKilledRankEndsTheJob) {
  const Words options = {"--steps", kEndless, "--log", "log", "--output", "o.weir"};
  EXPECT_GT(TrainOnTwo(options, "", SignalSecondRank(SIGKILL)).status, 0);
  EXPECT_GE(ReadLog("log").size(), 3);
  EXPECT_FALSE(exists(folder_ / "o.weir"));
}

TEST_F(TwoRanksTest, AFailureOfOneIsReportedOnce) {
  EXPECT_TRUE(Ends(TrainOnTwo({}, "--freeze nothing"), 1, {"rank 1: ", "\"nothing\""}));
  const auto lose_data = [&](pid_t /*launcher*/) { resize_file(folder_ / "y.npy", 100); };
  const Outcome outcome =
      TrainOnTwo({"--steps", kEndless, "--log", "log"}, "", AfterSteps(3, lose_data));
  EXPECT_TRUE(Ends(outcome, 1, {"y.npy", "rewritten"}));
}

TEST_F(TwoRanksTest, RanksThatDifferAreRefused) {
  const Outcome outcome = TrainOnTwo({}, "--seed 1");
  EXPECT_TRUE(Ends(outcome, 1, {"rank 1: its seed (1) differs"}));
  EXPECT_THAT(outcome.out, Not(HasSubstr("epoch")));
}

}  // namespace
}  // namespace weir
