// Seeded random convolutions and products, in each algorithm that accepts them, against f64.

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gmock/gmock.h>

#include <random>
#include <set>

#include "executor/tuner/tuning_table.h"
#include "framework/tensor_values.h"
#include "tests/support/models.h"

namespace weir {
namespace {

using Ints = std::vector<int64_t>;

class AlgorithmsTest : public ::testing::Test {
 protected:
  int64_t Pick(int64_t low, int64_t high) {
    return low + static_cast<int64_t>(random_() % (high - low + 1));
  }

  // `text` has {0} for the dtype.
  void ExpectRight(const std::string& text, const std::vector<std::string>& candidates) {
    const Model model = WithRandomWeights(fmt::format(fmt::runtime(text), "f32"));
    const Feeds feeds = RandomFeeds(model.program);
    const Tensor expected = InF64(text, model, feeds);
    for (const std::string& candidate : candidates) {
      const int threads = static_cast<int>(Pick(1, 3));
      const Executor executor(
          CPUPlace(), {.threads = threads, .tuning = Asking(candidate, threads, model, feeds)});
      EXPECT_TRUE(AreClose(executor.Run(model.program, model.scope, feeds)[0], expected))
          << text << "\n"
          << candidate << " on " << threads << " threads";
      for (const StepInfo& step : executor.Explain(model.program, model.scope, feeds)) {
        kernels.insert(step.kernel);
      }
    }
  }

  std::set<std::string> kernels;

 private:
  static Tensor InF64(const std::string& text, const Model& model, const Feeds& feeds) {
    const Model wide = ModelFromText(fmt::format(fmt::runtime(text), "f64"));
    Feeds all;
    for (const Variable& input : wide.program.inputs()) {
      const Tensor value =
          feeds.contains(input.name) ? feeds.at(input.name) : model.scope.Get(input.name);
      all[input.name] = TensorOf(DType::kF64, value.shape(), FloatsOf(value));
    }
    const Tensor y = Executor(CPUPlace(), {.opt_level = 0}).Run(wide.program, wide.scope, all)[0];
    return Tensor::FromValues(y.shape(), ValuesAs<float>(y));
  }

  static Tuning Asking(const std::string& candidate, int threads, const Model& model,
                       const Feeds& feeds) {
    TuningTable table{.machine = ThisMachine(threads)};
    const auto note = [&](const std::string& key, const Problem& /*problem*/) {
      table.entries[key] = {candidate};
    };
    const Tuning spy = TuningTable{.machine = table.machine, .observer = note}.ToTuning();
    Executor(CPUPlace(), {.threads = threads, .tuning = spy})
        .Explain(model.program, model.scope, feeds);
    return std::move(table).ToTuning();
  }

  std::mt19937 random_{7};
};

// Weights near 1 would hide a tap that is in the wrong place.
constexpr char kSpread[] = R"(
  k = constant(value = {0}[] {{1}})
  filters = sub(w, k)
)";

// A bias, a residual and an activation, each now and then.
std::string Ending(int64_t choice, const Ints& bias) {
  std::string text = fmt::format("input w_bias: {{0}}{}\n", bias);
  text += choice % 2 == 0 ? "biased = add(product, w_bias)\n" : "biased = identity(product)\n";
  text += choice % 3 == 0 ? "sum = add(biased, other)\n" : "sum = identity(biased)\n";
  constexpr const char* kActivations[] = {"identity", "relu", "hard_swish", "relu", "identity"};
  return text + fmt::format("y = {}(sum)\noutput y", kActivations[choice % 5]);
}

TEST_F(AlgorithmsTest, ConvolutionsMatchPlainLoops) {
  for (int64_t trial = 0; trial < 90; ++trial) {
    const bool three_by_three = trial < 30;
    const bool depthwise = trial >= 60;
    const int64_t groups = depthwise ? Pick(2, 40) : (three_by_three ? 1 : Pick(1, 2));
    Ints weights = {groups * (depthwise ? 1 : Pick(1, 70)),
                    depthwise ? 1 : Pick(1, trial % 2 == 0 ? 4 : 36)};
    Ints x = {Pick(1, 2), groups * weights[1]};
    Ints strides;
    Ints pads(4);
    for (int axis = 0; axis < 2; ++axis) {
      const int64_t width = depthwise ? 2 * Pick(1, 3) + 1 : Pick(1, 4);
      const int64_t kernel = weights.emplace_back(three_by_three ? 3 : width);
      strides.push_back(three_by_three ? 1 : Pick(1, 2));
      pads[axis] = Pick(0, kernel);
      pads[2 + axis] = Pick(0, kernel);
      x.push_back(kernel + Pick(0, depthwise && axis == 1 ? 40 : 10));
    }
    const std::string window =
        fmt::format("group = {}, strides = {}, pads = {}", groups, strides, pads);
    ExpectRight(fmt::format(R"(
        input x: {{0}}{0}, x2: {{0}}{0}, w: {{0}}{1} {2}
        other = conv(x2, filters, {3})
        product = conv(x, filters, {3})
        {4})",
                            x, weights, kSpread, window, Ending(trial, {weights[0], 1, 1})),
                {"cpu", "cpu/gemm", "cpu/direct", "cpu/winograd2", "cpu/winograd4"});
  }
  EXPECT_THAT(kernels, ::testing::IsSupersetOf({"gemm_conv", "direct_conv", "depthwise_conv",
                                                "winograd_conv", "winograd4_conv"}));
}

TEST_F(AlgorithmsTest, ProductsMatchPlainLoops) {
  for (int64_t trial = 0; trial < 90; ++trial) {
    const int64_t m = trial < 40 ? 1 : Pick(2, 20);
    const int64_t k = Pick(1, trial % 7 == 0 ? 1100 : 40);
    const int64_t n = Pick(1, trial % 7 == 1 ? 1100 : 80);
    const bool transposed = Pick(0, 1) == 1;
    const std::string b = Pick(0, 1) == 1 ? "filters" : "variable";
    ExpectRight(fmt::format(R"(
        input x: {{0}}{0}, other: {{0}}{1}, w: {{0}}{2}, variable: {{0}}{2} {3}
        product = matmul(x, {4}, transpose_b = {5})
        {6})",
                            Ints{m, k}, Ints{m, n}, transposed ? Ints{n, k} : Ints{k, n}, kSpread,
                            b, transposed, Ending(trial, {n})),
                {"cpu"});
  }
  EXPECT_THAT(kernels, ::testing::IsSupersetOf({"packed_matmul", "vector_matmul"}));
}

TEST_F(AlgorithmsTest, ATiedEmbeddingServesTheLastLayerAsItLies) {
  for (const int64_t tokens : {1, 3}) {
    ExpectRight(fmt::format(R"(
        input x: {{0}}[{0}, 2100], w: {{0}}[2100, 130], w_bias: {{0}}[2100] {1}
        ids = arg_max(x, axis = 1, keepdims = false)
        hidden = gather(filters, ids)
        head = transpose(filters)
        product = matmul(hidden, head)
        y = add(product, w_bias)
        output y)",
                            tokens, kSpread),
                {"cpu"});
    EXPECT_EQ(kernels.contains("packed_matmul"), tokens > 1);
  }
  EXPECT_TRUE(kernels.contains("vector_matmul"));
}

TEST_F(AlgorithmsTest, AttentionOfOneQueryMatchesPlainLoops) {
  for (int trial = 0; trial < 12; ++trial) {
    ExpectRight(fmt::format(R"(
        input q: {{0}}[2, 3, 1, {0}], k: {{0}}[2, 3, {1}, {0}], v: {{0}}[2, 3, {1}, {2}]
        input mask: {{0}}[2, 1, 1, {1}]
        y = attention(q, k, v, mask, scale = 0.5)
        output y)",
                            Pick(1, 70), Pick(1, 40), Pick(1, 70)),
                {"cpu"});
  }
  EXPECT_TRUE(kernels.contains("attention"));
}

}  // namespace
}  // namespace weir
