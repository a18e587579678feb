#include <algorithm>
#include <array>
#include <cmath>

#include "platform/fail.h"
#include "platform/text_table.h"
#include "tools/cli/commands.h"
#include "tools/cli/output.h"
#include "tools/cli/random_values.h"
#include "tools/cli/timing.h"
#include "tools/cli/warnings.h"
#include "weir/builder.h"
#include "weir/flags.h"

namespace weir::cli {
namespace {

constexpr int64_t kImageSize = 96;
constexpr int64_t kChannels = 32;
constexpr int64_t kClasses = 10;
// Of the largest output.
constexpr double kTolerance = 1e-4;
constexpr Budget kBudget{.least = 3, .most = 2000, .ms = 400};

// A stem, two residual blocks with a pooling between them, and a classifier.
class DemoNetwork {
 public:
  Model Build() {
    std::string x = builder_.Input("image", {DType::kF32, {"batch", 3, kImageSize, kImageSize}});
    x = Apply("stem.relu", "relu", {ConvAndNorm("stem", x, 3, kChannels, 2)});
    x = ResidualBlock("block1", x);
    x = Apply("pool", "max_pool", {x}, {{"kernel_shape", {2, 2}}, {"strides", {2, 2}}});
    x = ResidualBlock("block2", x);
    x = Apply("flatten", "flatten", {Apply("average", "global_average_pool", {x})});
    x = Apply("classifier", "linear",
              {x, Weight("classifier.weight", {kChannels, kClasses}, 0, 0.1),
               Weight("classifier.bias", {kClasses}, 0, 0.1)});
    builder_.Output(Apply("softmax", "softmax", {x}));
    return builder_.Build();
  }

 private:
  std::string Apply(const std::string& name, const std::string& type, const Builder::Names& inputs,
                    const Attributes& attributes = {}) {
    return builder_.Append({type, inputs, {name + ".out"}, attributes, name})[0];
  }

  std::string Weight(const std::string& name, const Shape& shape, double mean, double deviation) {
    return builder_.Parameter(name,
                              RandomValues(0, name).Normal(DType::kF32, shape, mean, deviation));
  }

  std::string ConvAndNorm(const std::string& name, const std::string& x, int64_t inputs,
                          int64_t outputs, int64_t stride) {
    const double deviation = 1 / std::sqrt(9.0 * static_cast<double>(inputs));
    const std::string y =
        Apply(name + ".conv", "conv",
              {x, Weight(name + ".weight", {outputs, inputs, 3, 3}, 0, deviation)},
              {{"strides", {stride, stride}}, {"pads", {1, 1, 1, 1}}});
    return Apply(
        name + ".norm", "batch_norm",
        {y, Weight(name + ".scale", {outputs}, 1, 0.1), Weight(name + ".bias", {outputs}, 0, 0.1),
         Weight(name + ".mean", {outputs}, 0, 0.1), Weight(name + ".variance", {outputs}, 1, 0.1)});
  }

  std::string ResidualBlock(const std::string& name, const std::string& x) {
    std::string y = ConvAndNorm(name + ".a", x, kChannels, kChannels, 1);
    y = ConvAndNorm(name + ".b", Apply(name + ".a.relu", "relu", {y}), kChannels, kChannels, 1);
    return Apply(name + ".relu", "relu", {Apply(name + ".add", "add", {y, x})});
  }

  Builder builder_;
};

struct Setting {
  const char* name;
  std::optional<bool> use_mkldnn;
};

constexpr std::array<Setting, 3> kSettings = {{{"off", false}, {"on", true}, {"automatic", {}}}};

// NaN if either holds one.
double LargestDifference(std::span<const float> a, std::span<const float> b) {
  double largest = 0;
  for (size_t i = 0; i < a.size() && !std::isnan(largest); ++i) {
    const double difference = std::abs(a[i] - b[i]);
    if (std::isnan(difference) || difference > largest) largest = difference;
  }
  return largest;
}

}  // namespace

void DemoCommand(const Options& options) {
  // The demo shows all three settings, whatever the environment asks for.
  CheckFlags();
  for (const char* flag : {"use_mkldnn", "mkldnn_ops_on", "mkldnn_ops_off", "enable_profile"}) {
    SetFlag(flag, "");
  }
  if (!HasOneDnn()) Warn("this build has no oneDNN, so all three settings use the cpu library.");

  const Model model = DemoNetwork().Build();
  const Tensor image = RandomValues(0, "image").Normal(DType::kF32, {1, 3, kImageSize, kImageSize});
  const Feeds feeds = {{"image", image}};
  ExecutorOptions executor_options = options.executor;
  Print(fmt::format("A small residual network of {} on an image {}, with {}.\n\n",
                    Counted(std::ssize(model.program.global_block().ops), "op"), ToString(image),
                    Counted(Executor(CPUPlace(), executor_options).threads(), "thread")));

  constexpr auto kRight = TextTable::Align::kRight;
  TextTable table(
      {{"oneDNN"}, {"Steps"}, {"Median (ms)", kRight}, {"Difference from off", kRight}});
  Tensor reference;
  std::string disagreement;
  for (const Setting& setting : kSettings) {
    executor_options.use_mkldnn = setting.use_mkldnn;
    const Executor executor(CPUPlace(), executor_options);
    const auto run = [&] { return executor.Run(model.program, model.scope, feeds)[0]; };
    const Tensor result = run();
    if (!reference.defined()) reference = result;
    const double difference = LargestDifference(result.values<float>(), reference.values<float>());
    if (!(difference <= kTolerance * std::ranges::max(reference.values<float>()))) {
      disagreement = setting.name;
    }
    table.AddRow({setting.name, CountByLibrary(executor.Explain(model.program, model.scope, feeds)),
                  FormatMilliseconds(Percentile(TimeCalls({}, kBudget, run), 50)),
                  fmt::format("{:.1e}", difference)});
  }
  Print(table.Text());
  if (!disagreement.empty()) {
    Fail(
        "the result with oneDNN {} differs by more than {} of the largest output. This is a fault "
        "in Weir; report it with the output of `weir devices`.",
        disagreement, kTolerance);
  }

  executor_options.enable_profile = true;
  const Executor profiler(CPUPlace(), executor_options);
  TimeCalls({}, kBudget, [&] { profiler.Run(model.program, model.scope, feeds); });
  Print(
      fmt::format("\nThe three results agree. The automatic setting, step by step:\n\n{}\n"
                  "For a model of your own: weir profile MODEL.onnx, or weir --help\n",
                  profiler.profile().Table()));
}

}  // namespace weir::cli
