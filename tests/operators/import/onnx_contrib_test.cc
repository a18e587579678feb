// The ops of the domain com.microsoft, against values that are derived from their descriptions.
// `./dev conformance` compares them with ONNX Runtime.

#include <cmath>

#include "framework/tensor_values.h"
#include "tests/operators/import/onnx_runner.h"
#include "tests/support/expect_error.h"

namespace weir::onnx_test {
namespace {

using enum DType;

std::vector<Tensor> Contrib(const std::string& type, const std::vector<Tensor>& inputs,
                            const Settings& settings = {}, int outputs = 1) {
  return RunNode(17, "com.microsoft." + type, inputs, settings, outputs, Declared::kShapes);
}

Tensor Of(DType dtype, const Shape& shape, const std::vector<double>& values) {
  return TensorOf(dtype, shape, values);
}

Tensor Number(float value) { return Floats({}, {value}); }

TEST(OnnxContrib, Activations) {
  const std::vector<Tensor> inputs = {Floats({2}, {0, 3}), Floats({2}, {1, -3})};
  EXPECT_TRUE(Holds(Contrib("BiasGelu", inputs)[0], "f32[2]", {std::erfc(-M_SQRT1_2) / 2, 0}));
  EXPECT_TRUE(Holds(Contrib("FastGelu", inputs)[0], "f32[2]",
                    {(1 + std::tanh(std::sqrt(M_2_PI) * 1.044715)) / 2, 0}));
  EXPECT_TRUE(
      Holds(Contrib("QuickGelu", {Number(1)}, {{"alpha", std::log(3.0F)}})[0], "f32[]", {0.75}));
}

TEST(OnnxContrib, NormalizationsAlsoGiveTheirSums) {
  const Tensor x = Floats({1, 1, 2}, {1, 2});
  const Tensor scale = Floats({2}, {2, 3});
  const Tensor bias = Floats({2}, {-1, 3});
  GraphMaker g;
  g.Input("x").Initializer("scale", scale).Initializer("bias", bias).Output("y").Output("sum");
  g.Node("com.microsoft.SkipLayerNormalization", {"x", "x", "scale", "scale", "bias"},
         {"y", "", "", "sum"});
  const std::vector<Tensor> skipped = RunModel(g.Import(), {{"x", x}});
  EXPECT_TRUE(Holds(skipped[0], "f32[1, 1, 2]", {0, 6}));
  EXPECT_TRUE(Holds(skipped[1], "f32[1, 1, 2]", {1, 7}));
  EXPECT_TRUE(Holds(Contrib("SkipSimplifiedLayerNormalization", {x, x, scale, bias})[0],
                    "f32[1, 1, 2]", {0.4, 4.2}));
  const std::vector<Tensor> embedded = Contrib("EmbedLayerNormalization",
                                               {Of(kI32, {1, 2}, {1, 0}),
                                                {},
                                                Floats({2, 2}, {0, 5, 5, 0}),
                                                Floats({2, 2}, {1, 2, 3, 4}),
                                                {},
                                                scale,
                                                bias,
                                                Of(kI32, {1, 2}, {1, 0})},
                                               {}, 3);
  EXPECT_TRUE(Holds(embedded[0], "f32[1, 2, 2]", {1, 0, -3, 6}));
  EXPECT_TRUE(Holds(embedded[1], "i32[1]", {1}));
  EXPECT_TRUE(Holds(embedded[2], "f32[1, 2, 2]", {6, 2, 3, 9}));
}

TEST(OnnxContrib, FusedProducts) {
  const Tensor m = Floats({2, 2}, {1, -2, 3, 4});
  EXPECT_TRUE(Holds(Contrib("FusedMatMul", {m, m}, {{"transA", 1}, {"alpha", 0.5F}})[0],
                    "f32[2, 2]", {5, 5, 5, 10}));
  EXPECT_TRUE(Holds(Contrib("FusedGemm", {m, m}, {{"activation", "Relu"}})[0], "f32[2, 2]",
                    {0, 0, 15, 10}));
  const Tensor x = Floats({1, 1, 3}, {-1, 1, 3});
  EXPECT_TRUE(
      Holds(Contrib("FusedConv", {x, Floats({1, 1, 1}, {2}), {}, x},
                    {{"activation", "Clip"}, {"activation_params", std::vector{0.F, 6.F}}})[0],
            "f32[1, 1, 3]", {0, 3, 6}));
}

// With queries of zero, attention is the mean of the values that a query may see.
TEST(OnnxContrib, AttentionMasksAndCaches) {
  const Tensor x = Floats({1, 3, 1}, {1, 2, 6});
  const Tensor weights = Floats({1, 3}, {0, 1, 1});
  const Settings one_head = {{"num_heads", 1}};
  const Settings causal = {{"num_heads", 1}, {"unidirectional", 1}};
  EXPECT_TRUE(Holds(Contrib("Attention", {x, weights, {}, Of(kI32, {1}, {2})}, one_head)[0],
                    "f32[1, 3, 1]", {1.5, 1.5, 1.5}));
  EXPECT_TRUE(Holds(Contrib("Attention", {x, weights, {}, Of(kI32, {2}, {3, 1})}, one_head)[0],
                    "f32[1, 3, 1]", {4, 4, 4}));
  const std::vector<Tensor> cached =
      Contrib("Attention", {x, weights, {}, {}, Floats({2, 1, 1, 1, 1}, {9, 3})}, causal, 2);
  EXPECT_TRUE(Holds(cached[0], "f32[1, 3, 1]", {2, 2, 3}));
  EXPECT_TRUE(Holds(cached[1], "f32[2, 1, 1, 4, 1]", {9, 1, 2, 6, 3, 1, 2, 6}));
  EXPECT_TRUE(Holds(
      Contrib("MultiHeadAttention",
              {Floats({1, 1, 1}, {1}), x, x, Floats({3}, {-1, 0, 10}), Of(kI32, {1, 3}, {1, 0, 1})},
              one_head)[0],
      "f32[1, 1, 1]", {13.5}));
  EXPECT_TRUE(Holds(Contrib("MultiHeadAttention", {Floats({1, 2, 1}, {0, 0}), x, x}, causal)[0],
                    "f32[1, 2, 1]", {1, 3}));
}

TEST(OnnxContrib, GroupQueryAttentionWritesAtEachSequencesEnd) {
  const Tensor added = Floats({2, 1, 1}, {9, 4});
  const Tensor cache = Floats({2, 1, 3, 1}, {1, 2, 50, 6, 50, 50});
  const auto attend = [&](double last, int window) {
    return Contrib("GroupQueryAttention",
                   {Tensor(kF32, {2, 1, 2}), added, added, cache, cache, Of(kI32, {2}, {last, 1}),
                    Of(kI32, {}, {3})},
                   {{"num_heads", 2}, {"kv_num_heads", 1}, {"local_window_size", window}}, 3);
  };
  EXPECT_TRUE(Holds(attend(2, -1)[0], "f32[2, 1, 2]", {4, 4, 5, 5}));
  EXPECT_TRUE(Holds(attend(2, -1)[2], "f32[2, 1, 3, 1]", {1, 2, 9, 6, 4, 0}));
  EXPECT_TRUE(Holds(attend(2, 2)[0], "f32[2, 1, 2]", {5.5, 5.5, 5, 5}));
  EXPECT_TRUE(FailsWith([&] { attend(3, -1); }, {"longer than its cache"}));
}

TEST(OnnxContrib, RotaryEmbeddingCountsOnFromOnePosition) {
  // No turn, a quarter and a half.
  const Tensor cosines = Floats({3, 1}, {1, 0, -1});
  const Tensor sines = Floats({3, 1}, {0, 1, 0});
  const Tensor x = Floats({1, 2, 2}, {1, 2, 3, 4});
  EXPECT_TRUE(Holds(Contrib("RotaryEmbedding", {x, Longs({1}, {1}), cosines, sines})[0],
                    "f32[1, 2, 2]", {-2, 1, -3, -4}));
  EXPECT_TRUE(Holds(Contrib("RotaryEmbedding", {x, Longs({1, 2}, {2, 0}), cosines, sines})[0],
                    "f32[1, 2, 2]", {-1, -2, 3, 4}));
}

TEST(OnnxContrib, BlocksOfFourBitsStartWithTheLowOnes) {
  // Its numbers are 1, 2, 3 and 15.
  const Tensor bytes = Of(kU8, {1, 2, 1}, {0x21, 0xF3});
  const Tensor scales = Floats({2}, {1, 0.5});
  const Tensor x = Floats({1, 3}, {1, 10, 100});
  const Settings settings = {{"K", 3}, {"N", 1}, {"block_size", 2}};
  EXPECT_TRUE(Holds(Contrib("MatMulNBits", {x, bytes, scales}, settings)[0], "f32[1, 1]", {-317}));
  EXPECT_TRUE(Holds(Contrib("MatMulNBits", {x, bytes, scales, Of(kU8, {1}, {0x10})}, settings)[0],
                    "f32[1, 1]", {121}));
  EXPECT_TRUE(
      Holds(Contrib("GatherBlockQuantized",
                    {Of(kU8, {2, 1}, {0x21, 0xF3}), Longs({1}, {1}), Floats({2, 1}, {1, 2})},
                    {{"block_size", 16}})[0],
            "f32[1, 2]", {-10, 14}));
}

TEST(OnnxContrib, QuantisedOpsRescaleAndSaturate) {
  const Tensor a = Of(kU8, {1, 2}, {12, 250});
  const Tensor ten = Of(kU8, {}, {10});
  EXPECT_TRUE(
      Holds(Contrib("QLinearAdd", {a, Number(1), ten, a, Number(0.5), {}, Number(1), ten})[0],
            "u8[1, 2]", {18, 255}));
  const Tensor b = Of(kI8, {2, 1}, {-3, 1});
  EXPECT_TRUE(Holds(Contrib("MatMulIntegerToFloat", {a, b, Number(2), Number(0.25), ten})[0],
                    "f32[1, 1]", {117}));
  EXPECT_TRUE(Holds(Contrib("DynamicQuantizeMatMul", {Floats({1, 2}, {-5, 250}), b, Number(2)})[0],
                    "f32[1, 1]", {530}));
  const Tensor x = Of(kU8, {1, 2, 1}, {12, 16});
  EXPECT_TRUE(Holds(
      Contrib(
          "QAttention",
          {x, Of(kI8, {1, 3}, {0, 1, 3}), Floats({3}, {0, 0, 1}), Number(2), Number(0.25), {}, ten},
          {{"num_heads", 1}})[0],
      "f32[1, 2, 1]", {7, 7}));
}

}  // namespace
}  // namespace weir::onnx_test
