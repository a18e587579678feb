// Seeded random convolutions and poolings, whose backward ops are checked against the forward ones.

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "tests/support/models.h"

namespace weir {
namespace {

using Ints = std::vector<int64_t>;

struct Layer {
  Ints x;
  Ints weights;
  Ints kernel;
  std::string window;
  int64_t groups;
};

// A quarter of them suit Winograd's algorithm, and a quarter are depthwise.
Layer RandomLayer(unsigned seed) {
  std::mt19937 random(seed);
  const auto pick = [&](int64_t low, int64_t high) -> int64_t {
    return low + static_cast<int64_t>(random() % (high - low + 1));
  };
  const bool wide = seed % 4 == 0;
  const bool depthwise = seed % 4 == 1;
  const int64_t groups = depthwise ? pick(2, 40) : 1 + (seed % 4 == 2 ? pick(0, 2) : 0);
  const auto channels = [&] { return depthwise ? 1 : pick(wide ? 32 : 1, 70); };
  Layer layer{.weights = {groups * channels(), channels()}, .groups = groups};
  layer.x = {pick(wide ? 3 : 1, 4), groups * layer.weights[1]};
  const int64_t axes = wide ? 2 : pick(1, 3);
  Ints strides, dilations, pads(2 * axes);
  for (int64_t axis = 0; axis < axes; ++axis) {
    const int64_t kernel = layer.kernel.emplace_back(wide ? 3 : pick(1, 6 - axes));
    strides.push_back(wide ? 1 : pick(1, 3));
    dilations.push_back(wide ? 1 : pick(1, 2));
    pads[axis] = pick(0, kernel - 1);
    pads[axes + axis] = pick(0, kernel - 1);
    layer.x.push_back((kernel - 1) * dilations.back() + (wide ? pick(9, 14) : pick(1, 12 / axes)));
    layer.weights.push_back(kernel);
  }
  layer.window = fmt::format("strides = {}, dilations = {}, pads = {}", strides, dilations, pads);
  return layer;
}

// The sum of the products of the elements, and the root of the sum of their squares.
std::pair<double, double> Dot(const Tensor& a, const Tensor& b) {
  const std::vector<float> left = FloatsOf(a);
  const std::vector<float> right = FloatsOf(b);
  double sum = 0;
  double squares = 0;
  for (size_t i = 0; i < left.size(); ++i) {
    const double product = double{left[i]} * right[i];
    sum += product;
    squares += product * product;
  }
  return {sum, std::sqrt(squares)};
}

// Doubling one operand doubles the output, so operand . gradient = y . dy, for any dy. The ops give
// y, dy, and then each operand with its gradient.
void ExpectAdjoint(const Layer& layer, const std::string& ops) {
  const std::string text =
      fmt::format("input x: f32{}\ninput w: f32{}\n{}", layer.x, layer.weights, ops);
  const Model model = ModelFromText(text);
  const Feeds feeds = RandomFeeds(model.program);
  for (const bool use_mkldnn : {false, true}) {
    for (const int threads : {1, 3}) {
      const std::vector<Tensor> results =
          Executor(CPUPlace(), {.threads = threads, .use_mkldnn = use_mkldnn})
              .Run(model.program, model.scope, feeds);
      const auto [expected, size] = Dot(results[0], results[1]);
      for (size_t i = 2; i < results.size(); i += 2) {
        const auto [actual, own_size] = Dot(results[i], results[i + 1]);
        EXPECT_NEAR(actual, expected, 1e-5 * (size + own_size))
            << text << "\nuse_mkldnn " << use_mkldnn << ", threads " << threads;
      }
    }
  }
}

// Unrelated to y, so that the terms of the sums have either sign and an error in one shows.
constexpr char kNoise[] = R"(
  k = constant(value = f32[] {1000})
  scaled = mul(y, k)
  dy = sin(scaled)
)";

TEST(WindowGradients, AreTheAdjointsOfRandomConvolutions) {
  for (unsigned seed = 0; seed < 48; ++seed) {
    const Layer layer = RandomLayer(seed);
    ExpectAdjoint(layer, fmt::format(R"(
      y = conv(x, w, group = {0}, {1}) {2}
      dx = conv_grad_input(dy, w, x, group = {0}, {1})
      dw = conv_grad_weights(dy, x, w, group = {0}, {1})
      output y, dy, x, dx, w, dw)",
                                     layer.groups, layer.window, kNoise));
  }
}

TEST(WindowGradients, AreTheAdjointsOfRandomPoolings) {
  for (unsigned seed = 0; seed < 32; ++seed) {
    const Layer layer = RandomLayer(seed);
    ExpectAdjoint(layer, fmt::format(R"(
      y = {0}(x, kernel_shape = {1}, {2}) {3}
      dx = {0}_grad(dy, x, kernel_shape = {1}, {2})
      output y, dy, x, dx)",
                                     seed % 3 == 0 ? "average_pool" : "max_pool", layer.kernel,
                                     layer.window, kNoise));
  }
}

}  // namespace
}  // namespace weir
