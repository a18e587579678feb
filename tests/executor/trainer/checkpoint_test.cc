#include <gmock/gmock.h>

#include <cmath>
#include <functional>

#include "framework/formats/safetensors.h"
#include "platform/atomic_file.h"
#include "tests/executor/trainer/samples.h"
#include "tests/support/expect_error.h"
#include "tests/support/scratch_folder.h"

namespace weir {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

constexpr char kFile[] = "checkpoint.safetensors";

class CheckpointTest : public ::testing::Test {
 protected:
  // Three epochs of four steps.
  CheckpointTest() {
    options_.optimizer = {.learning_rate = 0.1, .decay = Decay::kCosine, .warmup_steps = 2};
    options_.batch_size = 4;
    options_.epochs = 3;
    options_.validation = 0.125;
    options_.checkpoint = folder_.path();
    options_.resume = true;
  }

  Trainer Make() const { return {model_, data_, options_}; }

  void TrainUntil(int64_t step) {
    options_.steps = step;
    Make().Train();
    options_.steps.reset();
  }

  Weights Uninterrupted() const {
    TrainerOptions options = options_;
    options.checkpoint.clear();
    options.resume = false;
    options.checkpoint_every = 0;
    return Trained(model_, data_, options);
  }

  ScratchFolder folder_;
  Model model_ = StatefulModel();
  Dataset data_ = Points(16);
  TrainerOptions options_;
};

TEST_F(CheckpointTest, ResumingAfterEveryStepGivesTheSameBits) {
  for (const Optimizer optimizer : {Optimizer::kSgd, Optimizer::kMomentum, Optimizer::kAdamW}) {
    remove(folder_ / kFile);
    options_.optimizer.optimizer = optimizer;
    Trainer whole = Make();
    const double last_epoch_loss = Reports(whole).back().epoch_loss.value();
    const Weights expected = WeightsOf(whole.model());
    whole = Trainer(model_, data_);
    remove(folder_ / kFile);

    for (int64_t step = 0; step < 12; ++step) TrainUntil(step);
    Trainer last = Make();
    EXPECT_THAT(last.notices(), Contains(HasSubstr("after step 11 of 12")));
    EXPECT_EQ(Reports(last).at(0).epoch_loss, last_epoch_loss);
    EXPECT_EQ(WeightsOf(last.model()), expected);
    EXPECT_THAT(folder_.Names(), ElementsAre(kFile));
  }
}

TEST_F(CheckpointTest, AccumulatedGradientsResumeToo) {
  model_ = LinearModel("3");
  TrainUntil(5);
  EXPECT_EQ(Trained(model_, data_, options_), Uninterrupted());
}

TEST_F(CheckpointTest, IsWrittenAtTheIntervalAndWhenStopped) {
  options_.checkpoint_every = 3;
  const auto give_up = [](const StepReport& report) {
    if (report.step == 8) throw Error("given up");
  };
  EXPECT_THROW(Make().Train(give_up), Error);
  EXPECT_EQ(Make().steps_taken(), 6);
  std::atomic<bool> stop = false;
  EXPECT_FALSE(Make().Train([&](const StepReport&) { stop = true; }, &stop));
  EXPECT_EQ(Make().steps_taken(), 7);
}

TEST_F(CheckpointTest, AFinishedRunAtAConstantRateCanBeMadeLonger) {
  options_.optimizer.decay = Decay::kNone;
  Make().Train();
  options_.epochs = 4;
  EXPECT_EQ(Trained(model_, data_, options_), Uninterrupted());
  options_.epochs = 2;
  EXPECT_TRUE(FailsWith([&] { Make(); }, {"at step 16", "ends at step 8"}));
}

TEST_F(CheckpointTest, GivesItsModelWhenTheScheduleWasSetByTheSteps) {
  options_.epochs.reset();
  options_.steps = 12;
  Weights saved;
  {
    std::atomic<bool> stop = false;
    Trainer first = Make();
    first.Train([&](const StepReport&) { stop = true; }, &stop);
    saved = WeightsOf(first.model());
  }
  options_.steps = 1;
  EXPECT_EQ(Trained(model_, data_, options_), saved);
  options_.steps = 5;
  EXPECT_TRUE(FailsWith([&] { Make(); }, {"scheduled steps is 12, but this run's is 5"}));
  options_.steps = 12;
  EXPECT_EQ(Trained(model_, data_, options_), Uninterrupted());
}

TEST_F(CheckpointTest, StartingAfreshDoesNotReplaceAnEarlierRun) {
  EXPECT_THAT(Make().notices(), Contains(HasSubstr("starts from the beginning")));
  TrainUntil(2);
  options_.resume = false;
  EXPECT_TRUE(FailsWith([&] { Make(); }, {kFile, "earlier run"}));
}

TEST_F(CheckpointTest, TwoRunsCannotShareAFolder) {
  options_.steps = 1;
  Trainer second = Make();
  int reports = 0;
  Make().Train([&](const StepReport&) {
    ++reports;
    EXPECT_TRUE(FailsWith([&] { Make(); }, {"another run is using"}));
    EXPECT_TRUE(FailsWith([&] { second.Train(); }, {"another run is using"}));
  });
  EXPECT_EQ(reports, 1);
}

TEST_F(CheckpointTest, AnIdleTrainerGivesWayAndThenReplacesNothing) {
  Trainer first = Make();
  std::atomic<bool> stop = false;
  for (int step = 1; step <= 2; ++step) {
    stop = false;
    first.Train([&](const StepReport&) { stop = true; }, &stop);
    EXPECT_EQ(Make().steps_taken(), step);
  }
  TrainUntil(5);
  EXPECT_TRUE(FailsWith([&] { first.Train(); }, {"another run has written", kFile}));
  EXPECT_EQ(Make().steps_taken(), 5);
}

TEST_F(CheckpointTest, AnotherRunIsRefusedByWhatDiffers) {
  TrainUntil(2);
  const TrainerOptions original = options_;
  const std::vector<std::pair<std::string, std::function<void()>>> changes = {
      {"its model", [&] { model_.scope.Set("mean", Noise({2}, 0)); }},
      {"number of examples is 16, but this run's is 17", [&] { data_ = Points(17); }},
      {"input data", [&] { data_.inputs["x"] = Noise({16, 2}, 7); }},
      {"label data", [&] { data_.labels = Tensor(DType::kI64, {16}); }},
      {"optimizer is adam", [&] { options_.optimizer.optimizer = Optimizer::kAdamW; }},
      {"learning rate is 0.1", [&] { options_.optimizer.learning_rate = 0.2; }},
      {"scheduled steps is 12", [&] { options_.epochs = 4; }},
      {"batch size", [&] { options_.batch_size = 2, options_.optimizer.total_steps = 12; }},
      {"seed", [&] { options_.seed = 1; }},
      {"shuffling", [&] { options_.shuffle = false; }},
      {"validation share", [&] { options_.validation = 0; }},
      {"trained parameters", [&] { options_.freeze = {"first"}; }},
      {"batch statistics", [&] { options_.batch_statistics = false; }}};
  for (const auto& [phrase, change] : changes) {
    change();
    EXPECT_TRUE(FailsWith([&] { Make(); }, {"from another run", phrase}));
    model_ = StatefulModel();
    data_ = Points(16);
    options_ = original;
  }
  EXPECT_EQ(Make().steps_taken(), 2);
}

TEST_F(CheckpointTest, DamageIsNeverTakenForACheckpoint) {
  TrainUntil(2);
  const std::string good = folder_.Read(kFile);
  for (size_t at = 0; at < good.size(); at += 61) {
    std::string bytes = good;
    bytes[at] ^= 0x10;
    folder_.Write(kFile, bytes);
    EXPECT_TRUE(FailsWith([&] { Make(); }, {kFile})) << at;
    folder_.Write(kFile, good.substr(0, at));
    EXPECT_TRUE(FailsWith([&] { Make(); }, {kFile, "damaged"})) << at;
  }
}

TEST_F(CheckpointTest, ALaterVersionIsRefusedByNumber) {
  SerializeSafetensors({}, [&](std::string_view header) { folder_.Write(kFile, header); },
                       {{"format", "weir-checkpoint"}, {"version", "2"}});
  EXPECT_TRUE(FailsWith([&] { Make(); }, {"format version 2", "later Weir"}));
}

TEST_F(CheckpointTest, AFullDiskLosesNoEarlierCheckpoint) {
  TrainUntil(2);
  const std::string earlier = folder_.Read(kFile);
  WithFileSizeLimit(earlier.size() - 20, [&] {
    EXPECT_TRUE(FailsWith([&] { Make().Train(); }, {"cannot write", kFile}));
  });
  EXPECT_EQ(folder_.Read(kFile), earlier);
  EXPECT_THAT(folder_.Names(), ElementsAre(kFile));
  EXPECT_EQ(Trained(model_, data_, options_), Uninterrupted());
}

TEST_F(CheckpointTest, RemovesTheTemporaryFilesOfKilledRunsOnly) {
  folder_.Write(".weir-1-0.tmp", "half a checkpoint");
  folder_.Write("notes.tmp", "the user's");
  AtomicFile in_progress(folder_ / "report");
  Make();
  in_progress.Commit();
  EXPECT_THAT(folder_.Names(), ElementsAre("notes.tmp", "report"));
}

TEST_F(CheckpointTest, ANonFiniteLossKeepsTheLastGoodCheckpoint) {
  model_ = LinearModel();
  std::get<Tensor>(data_.inputs["x"]).mutable_values<float>()[2 * 9] = NAN;
  options_.shuffle = false;
  options_.checkpoint_every = 1;
  {
    Trainer trainer = Make();
    EXPECT_TRUE(FailsWith([&] { trainer.Train(); }, {"not finite", "step 3", "example 9"}));
    EXPECT_TRUE(FailsWith([&] { trainer.Train(); }, {"Make a new Trainer"}));
  }
  const Trainer resumed = Make();
  // The weights after step 2 have not given a finite loss.
  EXPECT_EQ(resumed.steps_taken(), 1);
  EXPECT_THAT(folder_.Names(), ElementsAre(kFile));
  EXPECT_TRUE(std::isfinite(WeightsOf(resumed.model())["w"][0]));
}

TEST_F(CheckpointTest, WeightsThatAnUpdateRuinedAreNotSaved) {
  model_ = LinearModel();
  data_ = {{{"x", Tensor::FromValues<float>({1, 2}, {1e10, 0})}},
           Tensor::FromValues<int>({1}, {1})};
  const auto train = [&](double rate, int64_t steps) {
    options_ = {.optimizer = {.optimizer = Optimizer::kSgd, .learning_rate = rate},
                .steps = steps,
                .checkpoint = folder_.path(),
                .checkpoint_every = 1};
    return [&] { Make().Train(); };
  };
  // The gradient is 1e10, so at a rate of 1e20 the weights are finite and the scores are not.
  EXPECT_TRUE(FailsWith(train(1e30, 2), {"\"w\" is not finite after step 1"}));
  EXPECT_TRUE(FailsWith(train(1e20, 2), {"loss is not finite", "at step 2"}));
  EXPECT_TRUE(FailsWith(train(1e20, 1), {"loss is not finite", "after step 1"}));
  EXPECT_THAT(folder_.Names(), ElementsAre());
}

}  // namespace
}  // namespace weir
