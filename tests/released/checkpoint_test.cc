#include <gmock/gmock.h>

#include "framework/formats/safetensors.h"
#include "framework/tensor_values.h"
#include "tests/released/files.h"
#include "tests/released/plane_fit.h"
#include "tests/support/expect_error.h"
#include "tests/support/scratch_folder.h"
#include "weir/trainer.h"

namespace weir {
namespace {

using ::testing::DoubleNear;
using ::testing::Pointwise;

constexpr char kFile[] = "checkpoint.safetensors";

class Version1Checkpoint : public ::testing::Test {
 protected:
  // Training replaces the checkpoint, so it gets a copy.
  Trainer Resume(const std::string& checkpoint, const Model& model, const Dataset& data,
                 TrainerOptions options) const {
    folder_.Write(kFile, checkpoint);
    options.checkpoint = folder_.path();
    options.resume = true;
    return {model, data, options};
  }

  Trainer ResumePlaneFit(const std::string& checkpoint) const {
    return Resume(checkpoint, Load(ReleasedPath("version_1/momentum/model.weir")),
                  {.inputs = {{"x", PlaneFit::Inputs(0, PlaneFit::kExamples)}},
                   .labels = PlaneFit::Targets(0, PlaneFit::kExamples)},
                  {.loss = Loss::kMeanSquaredError,
                   .optimizer = {.optimizer = Optimizer::kMomentum,
                                 .learning_rate = PlaneFit::kLearningRate,
                                 .momentum = PlaneFit::kMomentum},
                   .batch_size = PlaneFit::kBatch,
                   .epochs = 1,
                   .shuffle = false});
  }

  ScratchFolder folder_;
};

TEST_F(Version1Checkpoint, ResumesWithinAnEpoch) {
  Trainer trainer = ResumePlaneFit(ReleasedBytes("version_1/momentum/checkpoint.safetensors"));
  EXPECT_EQ(trainer.steps_taken(), 2);
  std::vector<StepReport> reports;
  trainer.Train([&](const StepReport& report) { reports.push_back(report); });

  PlaneFit expected;
  const std::array losses = {expected.Step(), expected.Step(), expected.Step(), expected.Step()};
  ASSERT_EQ(reports.size(), 2U);
  EXPECT_NEAR(reports[0].loss, losses[2], 1e-5);
  EXPECT_NEAR(reports[1].loss, losses[3], 1e-5);
  EXPECT_NEAR(reports[1].epoch_loss.value(), (losses[0] + losses[1] + losses[2] + losses[3]) / 4,
              1e-5);
  const Scope& scope = trainer.model().scope;
  EXPECT_THAT(ValuesAs<double>(scope.Get("w")), Pointwise(DoubleNear(1e-5), expected.w()));
  EXPECT_THAT(ValuesAs<double>(scope.Get("b")), Pointwise(DoubleNear(1e-5), expected.b()));
}

// Adam, batch statistics and a schedule. It ends elsewhere if the shuffling or dropout has changed.
TEST_F(Version1Checkpoint, EndsWhereAnUninterruptedRunDoes) {
  const Model model = Load(ReleasedPath("version_1/adam/model.weir"));
  const Dataset data = {.inputs = {{"x", ReleasedPath("version_1/adam/x.npy")}},
                        .labels = ReleasedPath("version_1/adam/labels.npy")};
  const TrainerOptions options = {
      .optimizer = {.learning_rate = 0.1, .decay = Decay::kCosine, .warmup_steps = 2},
      .batch_size = 4,
      .epochs = 3,
      .validation = 0.125};
  Trainer resumed =
      Resume(ReleasedBytes("version_1/adam/checkpoint.safetensors"), model, data, options);
  EXPECT_EQ(resumed.steps_taken(), 5);
  resumed.Train();
  Trainer whole(model, data, options);
  whole.Train();

  ASSERT_EQ(model.program.persistables().size(), 6U);
  for (const Persistable& kept : model.program.persistables()) {
    EXPECT_THAT(ValuesAs<double>(resumed.model().scope.Get(kept.name)),
                Pointwise(DoubleNear(1e-4), ValuesAs<double>(whole.model().scope.Get(kept.name))))
        << kept.name;
  }
}

TEST_F(Version1Checkpoint, IsRefusedIfMarkedAsLater) {
  SafetensorsMetadata metadata;
  const NamedTensors tensors = ReadSafetensors(
      ByteSource(ReleasedPath("version_1/momentum/checkpoint.safetensors")), &metadata);
  metadata.at("version") = "99";
  std::string later;
  SerializeSafetensors(tensors, [&](std::string_view piece) { later += piece; }, metadata);
  EXPECT_TRUE(FailsWith([&] { ResumePlaneFit(later); }, {kFile, "version 99"}));
}

}  // namespace
}  // namespace weir
