// version_1/tuning.json is `weir tune --threads 1` of the convolution below.

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "executor/tuner/tuning_table.h"
#include "tests/released/files.h"
#include "tests/support/expect_error.h"
#include "tests/support/scratch_folder.h"
#include "weir/weir.h"

namespace weir {
namespace {

using ::testing::HasSubstr;

constexpr char kFile[] = "version_1/tuning.json";
constexpr int64_t kChannels = 12;
constexpr int64_t kSide = 64;

Tensor Ones(const Shape& shape) {
  return Tensor::FromValues(shape, std::vector<float>(shape.element_count(), 1));
}

Model Convolution() {
  Builder b;
  const std::string x = b.Input("x", {DType::kF32, {1, kChannels, kSide, kSide}});
  const std::string w = b.Parameter("w", Ones({kChannels, kChannels, 3, 3}));
  b.Output(b.Call("conv", {x, w}, {{"pads", {1, 1, 1, 1}}}));
  return b.Build();
}

// Of a window of three, at this position on an axis.
int64_t TapsInside(int64_t position) { return position == 0 || position == kSide - 1 ? 2 : 3; }

class Version1Tuning : public ::testing::Test {
 protected:
  // The flag would outrank the file.
  void SetUp() override { SetFlag("use_mkldnn", ""); }
  void TearDown() override { ResetFlag("use_mkldnn"); }

  Tuning LoadWith(const char* key, const nlohmann::json& value) const {
    nlohmann::json file = nlohmann::json::parse(ReleasedBytes(kFile));
    file.at(key) = value;
    return Tuning::Load(folder_.Write("changed.json", file.dump()));
  }

  ScratchFolder folder_;
};

TEST_F(Version1Tuning, KeepsItsMachineAndItsChoice) {
  const Tuning tuning = Tuning::Load(ReleasedPath(kFile));
  EXPECT_THAT(tuning.WhyStale(2), HasSubstr(R"(threads was "1" and is "2")"));
  const TuningTable& table = *TuningTable::Of(tuning);
  EXPECT_EQ(table.machine.at("processor"), "AMD EPYC");
  ASSERT_EQ(table.entries.size(), 1U);
  const TuningTable::Entry& entry = table.entries.begin()->second;
  EXPECT_EQ(entry.candidate, "cpu/winograd4");
  EXPECT_EQ(entry.ms, 0.1237);
  EXPECT_EQ(entry.automatic_ms, 0.1468);
}

TEST_F(Version1Tuning, StillDecidesItsProblem) {
  // As it is, the file is stale on any other machine.
  const Executor executor(CPUPlace(),
                          {.threads = 1, .tuning = LoadWith("machine", ThisMachine(1))});
  const Model model = Convolution();
  const Feeds feeds = {{"x", Ones({1, kChannels, kSide, kSide})}};
  const std::vector<StepInfo> steps = executor.Explain(model.program, model.scope, feeds);
  const auto conv = std::ranges::find(steps, "conv", &StepInfo::type);
  ASSERT_NE(conv, steps.end());
  EXPECT_EQ(conv->kernel, "winograd4_conv");
  EXPECT_THAT(conv->reason, HasSubstr("tuned"));

  const Tensor y = executor.Run(model.program, model.scope, feeds).at(0);
  ASSERT_EQ(y.shape(), feeds.at("x").shape());
  for (int64_t i = 0; i < y.shape().element_count(); ++i) {
    const int64_t taps = TapsInside(i % kSide) * TapsInside(i / kSide % kSide);
    ASSERT_NEAR(y.values<float>()[i], kChannels * taps, 1e-2) << i;
  }
}

TEST_F(Version1Tuning, IsRefusedIfMarkedAsLater) {
  EXPECT_TRUE(FailsWith([&] { LoadWith("version", 99); }, {"changed.json", "version is 99"}));
}

}  // namespace
}  // namespace weir
