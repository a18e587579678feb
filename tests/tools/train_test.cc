#include <fcntl.h>
#include <gmock/gmock.h>
#include <unistd.h>

#include <array>
#include <cmath>
#include <csignal>
#include <set>

#include "framework/formats/safetensors.h"
#include "tests/tools/train_fixture.h"

namespace weir {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

TEST_F(TrainTest, LearnsAndSaysWhatItDoes) {
  const Outcome outcome =
      Train({"--epochs", "10", "--batch-size", "8", "--lr", "0.1", "--freeze", "dense",
             "--validation", "0.2", "--log", "log", "--output", "o.weir"});
  ASSERT_TRUE(Succeeds(outcome));
  EXPECT_THAT(outcome.out, AllOf(ContainsRegex("frozen +first +f32.2, 2. +dense"),
                                 ContainsRegex("trained +w +f32.2, 3. +head"),
                                 ContainsRegex("epoch 10/10 [^\n]*accuracy 100.00%")));
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("converted from f64 to f32"), Not(HasSubstr("\r"))));

  const std::vector<nlohmann::json> log = ReadLog("log");
  ASSERT_EQ(log.size(), 31);
  EXPECT_EQ(log[29]["step"], 30);
  EXPECT_GT(log[29]["ms"], 0);
  EXPECT_LT(log[29]["epoch_loss"].get<double>(), log[0]["loss"].get<double>() / 2);
  EXPECT_GT(log[30]["peak_memory_bytes"], 0);
  const std::vector<double> scores = Values({"o.weir", "--input", "x=x.npy"});
  for (int i = 0; i < 21; ++i) {
    EXPECT_EQ(std::max_element(&scores[3 * i], &scores[3 * i] + 3) - &scores[3 * i], i % 3);
  }
}

TEST_F(TrainTest, OptimizerOptionsReachTheUpdate) {
  WriteModel("line.weir",
             "input x: f32[batch, 1]; parameter w: f32[1, 1] = {1}\n"
             "y = matmul(x, w); output y");
  WriteArchive("data.npz", {{"x", Tensor::FromValues<float>({1, 1}, {1})}});
  WriteArray("zero.npy", Tensor(DType::kF32, {1}));
  // The loss is w^2, so the gradient is 2 w.
  const auto weight = [&](Words options) {
    options.insert(options.begin(),
                   {"train", "line.weir", "--input", "data.npz", "--labels", "zero.npy", "--loss",
                    "mse", "--lr", "0.1", "--output", "o.weirpb", "--optimizer"});
    EXPECT_TRUE(Succeeds(Weir(options)));
    return WeightsIn("o.weirpb").at(0);
  };
  EXPECT_NEAR(weight({"sgd"}), 0.8, 1e-6);
  EXPECT_NEAR(weight({"sgd", "--weight-decay", "1"}), 0.7, 1e-6);
  EXPECT_NEAR(weight({"sgd", "--clip-norm", "0.5"}), 0.95, 1e-6);
  EXPECT_NEAR(weight({"sgd", "--steps", "2", "--schedule", "linear"}), 0.8 - 0.05 * 1.6, 1e-6);
  EXPECT_NEAR(weight({"momentum", "--steps", "2", "--momentum", "0.5"}), 0.8 - 0.1 * 2.6, 1e-6);
  EXPECT_NEAR(weight({"adam"}), 0.9, 1e-6);
  EXPECT_NEAR(weight({"adamw"}), 0.899, 1e-6);
  EXPECT_GT(weight({"sgd", "--warmup-steps", "4"}), 0.94);
}

TEST_F(TrainTest, ProfilesTheStep) {
  const Outcome outcome = Train({"--steps", "3", "--json", "p.json", "--trace", "t.json"});
  ASSERT_TRUE(Succeeds(outcome));
  EXPECT_THAT(outcome.out, AllOf(HasSubstr("Operator Timing Report"), HasSubstr("backward")));
  std::set<std::string> phases;
  const nlohmann::json report = nlohmann::json::parse(folder_.Read("p.json"));
  for (const auto& phase : report["phases"]) phases.insert(phase["name"].get<std::string>());
  EXPECT_THAT(phases, ElementsAre("backward", "forward", "optimize"));
  EXPECT_THAT(folder_.Read("t.json"), HasSubstr("\"backward\""));
  EXPECT_EQ(nlohmann::json::parse(Train({"--json", "-"}).out)["model"], "net.weir");
}

TEST_F(TrainTest, WarnsOfAnOverrideThatIsNotHonoured) {
  const Outcome outcome = Train({"--override", "type:adam=onednn"});
  EXPECT_TRUE(Succeeds(outcome));
  EXPECT_THAT(outcome.err, ContainsRegex("warning: [^\n]*adam"));
  EXPECT_THAT(outcome.out, Not(HasSubstr("Operator Timing Report")));
}

TEST_F(TrainTest, DrawsABarOnATerminal) {
  const int terminal = posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK);
  if (terminal < 0 || grantpt(terminal) != 0 || unlockpt(terminal) != 0) GTEST_SKIP() << "no pty";
  const int screen = open(ptsname(terminal), O_WRONLY | O_NOCTTY);
  environment_ = {"TERM=xterm"};
  EXPECT_TRUE(Succeeds(Train({"--epochs", "2"}, [&] { dup2(screen, STDERR_FILENO); })));
  close(screen);
  std::string shown;
  std::array<char, 256> piece{};
  for (ssize_t count = 0; (count = read(terminal, piece.data(), piece.size())) > 0;) {
    shown.append(piece.data(), count);
  }
  close(terminal);
  EXPECT_THAT(shown, ContainsRegex("#+. epoch 2/2  step 2/2  loss [0-9.]+  0:00 left"));
}

TEST_F(TrainTest, RefusesBeforeTraining) {
  const auto refuses = [&](Words options, int status, const Words& phrases) {
    options.insert(options.end(), {"--log", "log"});
    EXPECT_TRUE(Ends(Train(options), status, phrases));
    EXPECT_FALSE(exists(folder_ / "log"));
  };
  refuses({"--output", "missing/o.weir"}, 1, {"cannot write", "missing/o.weir"});
  refuses({"--output", "o.pt"}, 1, {"o.pt", ".onnx, .weir or .weirpb"});
  refuses({"--output", "o.onnx"}, 1, {"ONNX"});
  refuses({"--output", "net.weir"}, 1, {"is the model"});
  refuses({"--json", "y.npy"}, 1, {"file of labels"});
  refuses({"--checkpoint", "x.npy"}, 1, {"x.npy", "as a folder"});
  refuses({"--freeze", "*"}, 1, {});
  refuses({"--resume"}, 2, {"--checkpoint"});
  refuses({"--optimizer", "sgd", "--momentum", "0.9"}, 2, {"--optimizer momentum"});
  refuses({"--lr", "-1"}, 2, {"--lr"});
  refuses({"--lr", "nan"}, 2, {"--lr"});
  refuses({"--validation", "1"}, 2, {"below 1"});
  refuses({"--loss", "hinge"}, 2, {"cross_entropy, bce or mse"});
  WriteArray("y.npy", Tensor(DType::kI64, {20}));
  refuses({}, 1, {"\"x.npy\" has 21 examples", "\"y.npy\" have 20"});
  WriteArray("y.npy", Tensor::FromValues({21}, std::vector<int64_t>(21, 3)));
  refuses({}, 1, {"y.npy", "out of range"});
}

TEST_F(TrainTest, DivergenceLeavesTheEarlierOutput) {
  ASSERT_TRUE(Succeeds(Train({"--output", "o.weir"})));
  const std::vector<double> earlier = WeightsIn("o.weir");
  EXPECT_TRUE(
      Ends(Train({"--output", "o.weir", "--optimizer", "sgd", "--lr", "1e30", "--steps", "9"}), 1,
           {"not finite", "Lower the learning rate"}));
  EXPECT_EQ(WeightsIn("o.weir"), earlier);
}

class ResumeTest : public TrainTest {
 protected:
  Outcome RunUntilSignal(int signal, int steps, const Words& more) const {
    remove(folder_ / "log");
    Words options = {"--batch-size", "4",     "--steps", kEndless,   "--checkpoint", "run",
                     "--resume",     "--log", "log",     "--output", "resumed.weir"};
    options.insert(options.end(), more.begin(), more.end());
    return Train(options, AfterSteps(steps, [=](pid_t command) { kill(command, signal); }));
  }

  int64_t SavedStep() const {
    SafetensorsMetadata metadata;
    ReadSafetensors(ByteSource(folder_ / "run/checkpoint.safetensors"), &metadata);
    return std::stoll(metadata.at("step"));
  }

  void ExpectToEndAsAnUninterruptedRun() const {
    EXPECT_FALSE(exists(folder_ / "resumed.weir"));
    const std::string steps = std::to_string(SavedStep() + 7);
    ASSERT_TRUE(Succeeds(Train({"--batch-size", "4", "--steps", steps, "--checkpoint", "run",
                                "--resume", "--output", "resumed.weir"})));
    ASSERT_TRUE(Succeeds(Train({"--batch-size", "4", "--steps", steps, "--output", "whole.weir"})));
    EXPECT_EQ(WeightsIn("resumed.weir"), WeightsIn("whole.weir"));
    EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder_ / "run"), {}), 1);
  }
};

TEST_F(ResumeTest, AnInterruptSavesTheLastStep) {
  for (const int signal : {SIGINT, SIGTERM}) {
    EXPECT_TRUE(Ends(RunUntilSignal(signal, 3, {}), 1, {"interrupted", "--resume"}));
    const std::vector<nlohmann::json> log = ReadLog("log");
    EXPECT_EQ(log.at(log.size() - 2)["step"], SavedStep());
  }
  ExpectToEndAsAnUninterruptedRun();
}

// With a checkpoint after every step, most kills land while one is being written.
TEST_F(ResumeTest, KilledRunsEndWithTheSameBits) {
  for (const int steps : {2, 4, 1, 9, 3}) {
    EXPECT_EQ(RunUntilSignal(SIGKILL, steps, {"--checkpoint-every", "1"}).status, -SIGKILL);
  }
  ExpectToEndAsAnUninterruptedRun();
}

}  // namespace
}  // namespace weir
