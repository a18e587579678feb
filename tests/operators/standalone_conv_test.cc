// Builds a convolution kernel from its parameter struct alone. That this file links, with only the
// kernel's objects and the runtime core, is half of the test.

#include <gtest/gtest.h>

#include <vector>

#include "platform/runtime/buffer.h"

#ifdef WEIR_TEST_ONEDNN_CONV
#include "operators/onednn/kernels/products.h"
#else
#include "operators/cpu/kernels/conv.h"
#endif

namespace weir {
namespace {

// One 2 x 3 image of two channels under three 2 x 2 filters, with a column of padding on the right.
constexpr WindowAxis kHeight{.input = 2, .output = 1, .kernel = 2};
constexpr WindowAxis kWidth{.input = 3, .output = 3, .kernel = 2, .pad_end = 1};
constexpr ConvGeometry kGeometry{
    .input_channels = 2, .output_channels = 3, .window = {{WindowAxis{}, kHeight, kWidth}}};
constexpr Epilogue kBiasAndRelu{.bias = true, .activation = FunctionCall{Function::kRelu}};

#ifdef WEIR_TEST_ONEDNN_CONV
onednn::Conv MakeKernel(bool constant_filters) {
  return onednn::Conv(
      {.geometry = kGeometry, .epilogue = kBiasAndRelu, .constant_weights = constant_filters});
}
#else
cpu::GemmConv MakeKernel(bool constant_filters) {
  return cpu::GemmConv(
      {.geometry = kGeometry, .epilogue = kBiasAndRelu, .prepacked = constant_filters});
}
#endif

std::vector<float> Convolve(const Kernel& kernel) {
  // Channels-last. Channel 0 is {{1, 2, 3}, {4, 5, 6}}, and channel 1 is ten times that.
  const std::vector<float> image = {1, 10, 2, 20, 3, 30, 4, 40, 5, 50, 6, 60};
  const std::vector<float> filters = {
      1, 2, 3, 4,  0, 0,  0, 0,  // reads channel 0
      0, 0, 0, 0,  1, -1, 0, 0,  // reads the upper row of channel 1
      0, 0, 0, -1, 0, 0,  1, 0,  // reads the lower row of both
  };
  const std::vector<float> bias = {100, 5, 0.5};

  Buffer packed;
  if (const std::optional<Packing> packing = kernel.packing(1)) {
    packed = Buffer(packing->bytes);
    kernel.Pack(1, filters.data(), packed.data());
  }
  const void* weights =
      packed.size() > 0 ? static_cast<const void*>(packed.data()) : filters.data();
  const Buffer scratch(kernel.scratch_bytes());
  std::vector<float> result(9, -1);
  const void* const inputs[] = {image.data(), weights, bias.data(), nullptr};
  void* const outputs[] = {result.data()};
  kernel.Run({inputs, outputs, scratch.data()});
  return result;
}

std::vector<float> Expected() {
  return {
      137, 0,  35.5,  // 1 + 4 + 12 + 20 + 100, relu(10 - 20 + 5), 40 - 5 + 0.5
      147, 0,  44.5,  // 2 + 6 + 15 + 24 + 100, relu(20 - 30 + 5), 50 - 6 + 0.5
      121, 35, 60.5,  // 3 + 18 + 100, 30 + 5, 60 + 0.5
  };
}

TEST(StandaloneConv, RunsOnFiltersPackedAhead) {
  const auto kernel = MakeKernel(true);
  ASSERT_TRUE(kernel.packing(1).has_value());
  EXPECT_EQ(Convolve(kernel), Expected());
}

TEST(StandaloneConv, RunsOnFiltersAsTheyAre) {
  const auto kernel = MakeKernel(false);
  ASSERT_FALSE(kernel.packing(1).has_value());
  EXPECT_EQ(Convolve(kernel), Expected());
}

}  // namespace
}  // namespace weir
