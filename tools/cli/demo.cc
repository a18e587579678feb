#include <algorithm>
#include <cmath>
#include <numbers>

#include "platform/check_flags.h"
#include "platform/fail.h"
#include "tools/cli/commands.h"
#include "tools/cli/output.h"
#include "tools/cli/progress.h"
#include "tools/cli/random_values.h"
#include "tools/cli/shared_options.h"
#include "weir/builder.h"

namespace weir::cli {
namespace {

constexpr int64_t kImageSize = 28;
constexpr int64_t kClasses = 10;
constexpr int64_t kExamples = 6400;
constexpr int64_t kEpochs = 8;

// Two convolutions, each with a pooling, and a classifier.
class DemoNetwork {
 public:
  Model Build() {
    std::string x = builder_.Input("image", {DType::kF32, {"batch", 1, kImageSize, kImageSize}});
    x = ConvAndPool("layer2", ConvAndPool("layer1", x, 1, 16), 16, 32);
    constexpr int64_t kFeatures = 32 * (kImageSize / 4) * (kImageSize / 4);
    builder_.Output(Apply(
        "classifier", "linear",
        {Apply("flatten", "flatten", {x}), Weight("classifier.weight", {kFeatures, kClasses}, 0.01),
         Weight("classifier.bias", {kClasses}, 0)}));
    return builder_.Build();
  }

 private:
  std::string Apply(const std::string& name, const std::string& type, const Builder::Names& inputs,
                    const Attributes& attributes = {}) {
    return builder_.Append({type, inputs, {name + ".out"}, attributes, name})[0];
  }

  std::string Weight(const std::string& name, const Shape& shape, double deviation) {
    return builder_.Parameter(name, RandomValues(0, name).Normal(DType::kF32, shape, 0, deviation));
  }

  std::string ConvAndPool(const std::string& name, const std::string& x, int64_t inputs,
                          int64_t outputs) {
    const double deviation = 1 / std::sqrt(9.0 * static_cast<double>(inputs));
    const std::string y = Apply(name + ".conv", "conv",
                                {x, Weight(name + ".weight", {outputs, inputs, 3, 3}, deviation),
                                 Weight(name + ".bias", {outputs}, 0)},
                                {{"pads", {1, 1, 1, 1}}});
    return Apply(name + ".pool", "max_pool", {Apply(name + ".relu", "relu", {y})},
                 {{"kernel_shape", {2, 2}}, {"strides", {2, 2}}});
  }

  Builder builder_;
};

// Faint stripes under noise, at a random phase. The class is their direction.
Dataset NoisyStripes() {
  constexpr double kContrast = 0.6;
  RandomValues random(0, "stripes");
  Tensor images = random.Normal(DType::kF32, {kExamples, 1, kImageSize, kImageSize});
  const Tensor labels = random.Indices(DType::kI64, {kExamples}, kClasses);
  const Tensor phases = random.Normal(DType::kF32, {kExamples}, 0, 10);
  auto pixel = images.mutable_values<float>().begin();
  for (int64_t i = 0; i < kExamples; ++i) {
    const double angle = std::numbers::pi * labels.values<int64_t>()[i] / kClasses;
    const double across = std::cos(angle);
    const double down = std::sin(angle);
    const double phase = phases.values<float>()[i];
    for (int y = 0; y < kImageSize; ++y) {
      for (int x = 0; x < kImageSize; ++x) {
        *pixel++ += static_cast<float>(kContrast * std::sin(x * across + y * down + phase));
      }
    }
  }
  return {.inputs = {{"image", images}}, .labels = labels};
}

void RunDemo(const Options& options) {
  CheckFlags();
  TrainerOptions settings{.optimizer = {.learning_rate = 2e-3},
                          .batch_size = 32,
                          .epochs = options.trainer.epochs.value_or(kEpochs),
                          .validation = 0.1,
                          .executor = options.executor};
  settings.executor.enable_profile = true;
  Trainer trainer(DemoNetwork().Build(), NoisyStripes(), settings);
  if (!options.step_file.empty()) Save(trainer.step_model(), options.step_file);
  Print(fmt::format(
      "A small convolutional network learns the direction of faint stripes, one of {}, from {}\n"
      "noisy images of {} x {}, with Adam on {}.\n\n{}\n",
      kClasses, kExamples, kImageSize, kImageSize,
      Counted(Executor(CPUPlace(), options.executor).threads(), "thread"),
      ParameterTable(trainer.parameters())));
  {
    Progress progress(trainer, /*prints_epochs=*/true);
    trainer.Train([&](const StepReport& report) { progress.Show(report); });
  }
  Print(
      fmt::format("\nWhere the time of a step went:\n\n{}\n"
                  "For a model of your own: weir train --help, or weir profile MODEL.onnx\n",
                  trainer.profile().Table()));
}

void DeclareDemoOptions(Arguments& arguments, Options& options) {
  DeclareThreads(arguments, options);
  arguments.AddNumber("--epochs", options.trainer.epochs, 1, kMostSteps,
                      "Passes over the data (default: 8)");
  DeclareStepFile(arguments, options);
}

}  // namespace

Command DemoCommand() {
  return {.name = "demo",
          .summary = "Train a built-in network, and show its profile",
          .examples = {"weir demo"},
          .declare = DeclareDemoOptions,
          .run = RunDemo};
}

}  // namespace weir::cli
