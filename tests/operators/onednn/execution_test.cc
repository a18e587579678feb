// Layouts, packed weights, special values and callers that share a program.

#include <gmock/gmock.h>

#include <atomic>
#include <limits>
#include <thread>

#include "tests/operators/onednn/network.h"

namespace weir::onednn {
namespace {

using Value = Network::Value;
using Ints = Attribute::Ints;

// Touches every kind of kernel that has a layout, with constant filters and fed ones.
Value SmallResNet(Network& net) {
  const Attributes same = {{"pads", Ints{1, 1, 1, 1}}, {"activation", "relu"}};
  Value x = net.Call("conv", {net.Input({1, 3, 24, 24}), net.Parameter({16, 3, 3, 3})}, same);
  x = net.Call("max_pool", {x}, {{"kernel_shape", Ints{2, 2}}, {"strides", Ints{2, 2}}});
  const Value y = net.Call("conv", {x, net.Input({16, 16, 3, 3}, -0.1, 0.1), {}, x}, same);
  const Value channel = net.Parameter({16}, 0.5, 1);
  x = net.Call("sum", {x, y, net.Call("batch_norm", {y, channel, channel, channel, channel})});
  x = net.Call("mul", {net.Call("sigmoid", {net.Call("global_average_pool", {x})}), x});
  x = net.Call("concat", {x, net.Call("tanh", {y})}, {{"axis", 1}});
  return net.Call("global_average_pool", {x});
}

TEST(OneDnnExecution, ImagesKeepTheConvolutionsLayout) {
  Network net(1);
  const std::vector<StepInfo> steps =
      net.Prepare(SmallResNet(net), {.opt_level = 0}).Explain(net.feeds());
  // Only the feed may need a reorder.
  for (size_t i = steps[0].type == "reorder" ? 1 : 0; i < steps.size(); ++i) {
    EXPECT_EQ(steps[i].library, "onednn") << Listing(steps);
  }
}

TEST(OneDnnExecution, EightThreadsShareOneProgram) {
  Network net(2);
  const Value y = net.Call("linear", {SmallResNet(net), net.Parameter({1, 40})});
  const PreparedProgram program = net.Prepare(y, {.threads = 1});
  ASSERT_TRUE(IsClose(program.Run(net.feeds())[0], y.expected));

  std::atomic<int> right = 0;
  std::vector<std::jthread> callers;
  for (int caller = 0; caller < 8; ++caller) {
    // Each has an image of its own, so that a mix-up of pointers or scratch memory would show.
    std::vector<Tensor> feeds = net.feeds();
    for (Tensor& feed : feeds) {
      feed = feed.Clone();
      for (float& value : feed.mutable_values<float>()) value += 0.01F * caller;
    }
    const Tensor alone = program.Run(feeds)[0];
    callers.emplace_back([&, feeds, alone] {
      for (int run = 0; run < 100; ++run) {
        right += std::ranges::equal(program.Run(feeds)[0].values<float>(), alone.values<float>());
      }
    });
  }
  callers.clear();
  EXPECT_EQ(right, 800);
}

TEST(OneDnnExecution, OneTensorIsPackedApartForEachUse) {
  Network net(3);
  const Value square = net.Parameter({48, 48}, -0.2, 0.2);
  const Value rows = net.Call("matmul", {net.Input({20, 48}), square});
  const Value y = net.Call("matmul", {rows, square}, {{"transpose_b", true}});
  EXPECT_TRUE(IsClose(net.Prepare(y).Run(net.feeds())[0], y.expected));
}

TEST(OneDnnExecution, RmsNormIsRightWhetherOrNotThisVersionHasIt) {
  Network net(4);
  const Value y = net.Call("rms_norm", {net.Input({3, 37}, 0, 2), net.Parameter({37})});
  const PreparedProgram program = net.Prepare(y);
  EXPECT_THAT(Listing(program.Explain(net.feeds())),
              ::testing::ContainsRegex("onednn_row_norm|oneDNN has no RMS norm"));
  EXPECT_TRUE(IsClose(program.Run(net.feeds())[0], y.expected));
}

TEST(OneDnnExecution, SoftmaxGivesMaskedElementsNoWeight) {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  constexpr float kLowest = std::numeric_limits<float>::lowest();
  Network net(5);
  const PreparedProgram program = net.Prepare(net.Call("softmax", {net.Input({3, 4})}));
  const std::vector feeds = {
      Tensor::FromValues<float>({3, 4}, {1, -kInfinity, 1, -kInfinity, kLowest, 7, kLowest, kLowest,
                                         kLowest, kLowest, kLowest, kLowest})};
  EXPECT_EQ(program.Explain(feeds)[0].kernel, "onednn_softmax");
  EXPECT_TRUE(IsClose(
      program.Run(feeds)[0],
      Tensor::FromValues<double>({3, 4}, {0.5, 0, 0.5, 0, 0, 1, 0, 0, 0.25, 0.25, 0.25, 0.25})));
}

}  // namespace
}  // namespace weir::onednn
