// The ops that import as formulas, against values that are derived from ONNX's definitions.

#include <cmath>

#include "framework/tensor_values.h"
#include "tests/operators/import/onnx_runner.h"
#include "tests/support/expect_error.h"
#include "weir/error.h"

namespace weir::onnx_test {
namespace {

using enum DType;

constexpr Declared kShapes = Declared::kShapes;

Tensor Of(DType dtype, const Shape& shape, const std::vector<double>& values) {
  return TensorOf(dtype, shape, values);
}

Tensor Matrix() { return Floats({2, 3}, {1, 5, 5, 4, 0, 6}); }

TEST(OnnxSelection, TopKTakesTheFirstOfEquals) {
  const std::vector<Tensor> old = RunNode(9, "TopK", {Matrix()}, {{"k", 2}}, 2);
  EXPECT_TRUE(Holds(old[0], "f32[2, 2]", {5, 5, 6, 4}));
  EXPECT_TRUE(Holds(old[1], "i64[2, 2]", {1, 2, 2, 0}));
  EXPECT_TRUE(Holds(Apply(11, "TopK", {Matrix(), Longs({1}, {1})}, {{"axis", 0}, {"largest", 0}}),
                    "f32[1, 3]", {1, 0, 5}));
  EXPECT_TRUE(Holds(Apply(11, "TopK", {Matrix(), Longs({1}, {0})}), "f32[2, 0]", {}));
}

TEST(OnnxSelection, SizesFollowTheData) {
  GraphMaker g;
  const Model model = g.Input("x").Node("NonZero", {"x"}, {"y"}).Output("y").Import();
  const Executor executor;
  const auto run = [&](const Tensor& x) {
    return executor.Run(model.program, model.scope, {{"x", x}})[0];
  };
  EXPECT_TRUE(Holds(run(Floats({2, 2}, {0, NAN, -1, 0})), "i64[2, 2]", {0, 1, 1, 0}));
  EXPECT_TRUE(Holds(run(Floats({2, 2}, {0, 0, 0, 0.5})), "i64[2, 1]", {1, 1}));
  EXPECT_TRUE(Holds(run(Floats({2, 2}, {0, 0, 0, 0})), "i64[2, 0]", {}));
  EXPECT_TRUE(Holds(run(Floats({2, 0}, {})), "i64[2, 0]", {}));
  const Tensor second = Of(kBool, {2}, {0, 1});
  EXPECT_TRUE(Holds(Apply(11, "Compress", {Matrix(), second}), "f32[1]", {5}));
  EXPECT_TRUE(
      Holds(Apply(11, "Compress", {Matrix(), second}, {{"axis", -1}}), "f32[2, 1]", {5, 0}));
}

TEST(OnnxSelection, Unique) {
  const std::vector<Tensor> found =
      RunNode(11, "Unique", {Longs({5}, {7, 2, 7, 9, 2})}, {{"sorted", 0}}, 4);
  EXPECT_TRUE(Holds(found[0], "i64[3]", {7, 2, 9}));
  EXPECT_TRUE(Holds(found[1], "i64[3]", {0, 1, 3}));
  EXPECT_TRUE(Holds(found[2], "i64[5]", {0, 1, 0, 2, 1}));
  EXPECT_TRUE(Holds(found[3], "i64[3]", {2, 2, 1}));
  EXPECT_TRUE(Holds(Apply(11, "Unique", {Floats({2, 4}, {2, 1, 1, 2, 0, 5, 3, 0})}, {{"axis", -1}}),
                    "f32[2, 3]", {1, 1, 2, 3, 5, 0}));
  EXPECT_TRUE(
      Holds(Apply(11, "Unique", {Floats({2, 2, 2}, {1, 2, 1, 2, 4, 0, 3, 9})}, {{"axis", 1}}),
            "f32[2, 2, 2]", {1, 2, 1, 2, 3, 9, 4, 0}));
  EXPECT_THROW(Apply(11, "Unique", {Matrix()}, {{"axis", 2}}), Error);
  EXPECT_TRUE(Holds(Apply(11, "Unique", {Floats({0}, {})}), "f32[0]", {}));
}

TEST(OnnxSelection, NonMaxSuppressionListsBatchClassAndBox) {
  const Tensor boxes = Floats({1, 3, 4}, {0, 0, 1, 1, 0, 0, 1, 1.1F, 5, 5, 6, 6});
  const Tensor scores = Floats({1, 2, 3}, {0.5, 0.9F, 0.4F, 0.8F, 0.1F, 0.2F});
  EXPECT_TRUE(Holds(
      Apply(11, "NonMaxSuppression",
            {boxes, scores, Longs({1}, {INT64_MAX}), Floats({1}, {0.5}), Floats({1}, {0.3F})}),
      "i64[3, 3]", {0, 0, 1, 0, 0, 2, 0, 1, 0}));
  EXPECT_TRUE(Holds(Apply(11, "NonMaxSuppression", {boxes, scores}), "i64[0, 3]", {}));
  EXPECT_TRUE(Holds(Apply(11, "NonMaxSuppression",
                          {Floats({1, 0, 4}, {}), Floats({1, 2, 0}, {}), Longs({}, {3})}),
                    "i64[0, 3]", {}));
}

TEST(OnnxSelection, OneHotAndHardmaxByOpset) {
  const std::vector<Tensor> inputs = {Longs({3}, {1, -1, 2}), Floats({}, {2}), Floats({2}, {3, 7})};
  EXPECT_TRUE(Holds(Apply(9, "OneHot", inputs), "f32[3, 2]", {3, 7, 3, 3, 3, 3}));
  EXPECT_TRUE(Holds(Apply(11, "OneHot", inputs, {{"axis", 0}}), "f32[2, 3]", {3, 3, 3, 7, 7, 3}));
  EXPECT_TRUE(
      Holds(Apply(11, "Hardmax", {Matrix()}, {{"axis", 0}}), "f32[2, 3]", {0, 0, 0, 0, 0, 1}));
  EXPECT_TRUE(Holds(Apply(13, "Hardmax", {Matrix()}), "f32[2, 3]", {0, 1, 0, 0, 0, 1}));
}

TEST(OnnxSelection, Scattering) {
  const Tensor updates = Floats({1, 2}, {10, 20});
  EXPECT_TRUE(Holds(Apply(9, "Scatter", {Matrix(), Longs({1, 2}, {1, 0}), updates}), "f32[2, 3]",
                    {1, 20, 5, 10, 0, 6}));
  EXPECT_TRUE(Holds(Apply(16, "ScatterElements", {Matrix(), Longs({1, 2}, {-1, 2}), updates},
                          {{"axis", 1}, {"reduction", "add"}}),
                    "f32[2, 3]", {1, 5, 35, 4, 0, 6}));
  EXPECT_TRUE(Holds(Apply(29, "ScatterElements", {Matrix(), Longs({1, 2}, {1, 1}), updates},
                          {{"axis", 1}, {"reduction", "mean"}}),
                    "f32[2, 3]", {1, 35.0 / 3, 5, 4, 0, 6}));
  EXPECT_THROW(Apply(16, "ScatterElements", {Matrix(), Longs({1, 2}, {2, 0}), updates}), Error);
  EXPECT_TRUE(
      Holds(Apply(24, "TensorScatter", {Floats({1, 3}, {1, 2, 3}), updates, Longs({1}, {2})},
                  {{"axis", 1}, {"mode", "circular"}}),
            "f32[1, 3]", {20, 2, 10}));
  EXPECT_TRUE(Holds(Apply(10, "ReverseSequence", {Matrix(), Longs({2}, {2, 0})},
                          {{"batch_axis", 0}, {"time_axis", 1}}),
                    "f32[2, 3]", {5, 1, 5, 4, 0, 6}));
}

TEST(OnnxSelection, OnlyGathersAndScattersCountFromTheEnd) {
  const auto is_refused = [](const std::string& type, const std::vector<Tensor>& inputs,
                             const Settings& settings = {}) {
    return FailsWith([&] { Apply(16, type, inputs, settings); }, {"is negative"});
  };
  const Tensor last = Longs({2}, {0, -1});
  EXPECT_TRUE(is_refused("NegativeLogLikelihoodLoss", {Matrix(), last}));
  EXPECT_TRUE(is_refused("SoftmaxCrossEntropyLoss", {Matrix(), last}));
  EXPECT_TRUE(is_refused("ReverseSequence", {Matrix().Reshaped({3, 2}), last}));
  const Tensor image = Floats({1, 1, 1, 2}, {1, 2});
  EXPECT_TRUE(is_refused("RoiAlign", {image, Floats({2, 4}, {0, 0, 1, 1, 0, 0, 1, 1}), last}));
  EXPECT_TRUE(is_refused("MaxUnpool", {image, last.Reshaped({1, 1, 1, 2})},
                         {{"kernel_shape", Ints{1, 1}}}));
}

TEST(OnnxLosses, IgnoredLabelsCountForNothing) {
  const Tensor logarithms = Floats({3, 2}, {-1, -2, -INFINITY, -INFINITY, -3, -4});
  const std::vector<Tensor> inputs = {logarithms, Longs({3}, {1, -100, 0}), Floats({2}, {1, 3})};
  EXPECT_TRUE(Holds(Apply(13, "NegativeLogLikelihoodLoss", inputs, {{"ignore_index", -100}}),
                    "f32[]", {9.0 / 4}));
  EXPECT_THROW(Apply(13, "NegativeLogLikelihoodLoss", inputs), Error);
  EXPECT_TRUE(Holds(Apply(13, "SoftmaxCrossEntropyLoss", {Floats({1, 2}, {5, 5}), Longs({1}, {1})},
                          {{"reduction", "none"}}),
                    "f32[1]", {std::log(2)}));
}

TEST(OnnxCumulative, ProductsAndLogarithms) {
  const Tensor x = Longs({5}, {1, 2, 3, 4, 5});
  const Tensor axis = Longs({}, {-1});
  EXPECT_TRUE(Holds(Apply(26, "CumProd", {x, axis}), "i64[5]", {1, 2, 6, 24, 120}));
  EXPECT_TRUE(Holds(Apply(26, "CumProd", {x, axis}, {{"exclusive", 1}, {"reverse", 1}}), "i64[5]",
                    {120, 60, 20, 5, 1}));
  EXPECT_TRUE(
      Holds(Apply(26, "CumProd", {Longs({0}, {}), axis}, {{"exclusive", 1}}), "i64[0]", {}));
  EXPECT_TRUE(Holds(Apply(29, "LogCumSumExp", {Floats({3}, {-INFINITY, 900, 900})}, {{"axis", 0}}),
                    "f32[3]", {-INFINITY, 900, 900 + std::log(2)}));
}

TEST(OnnxBits, KeepTheirWidth) {
  EXPECT_TRUE(Holds(Apply(18, "BitwiseNot", {Of(kU8, {2}, {0, 250})}), "u8[2]", {255, 5}));
  EXPECT_TRUE(Holds(
      Apply(11, "BitShift", {Of(kU8, {1}, {129}), Of(kU8, {2}, {1, 8})}, {{"direction", "LEFT"}}),
      "u8[2]", {2, 0}));
  EXPECT_TRUE(Holds(Apply(26, "BitCast", {Floats({}, {1})}, {{"to", 6}}), "i32[]", {0x3F800000}));
}

TEST(OnnxQuantized, RoundsHalvesToEvenAndSaturates) {
  const Tensor x = Floats({4}, {1, 3, -900, 900});
  const Tensor two = Floats({}, {2});
  EXPECT_TRUE(Holds(Apply(10, "QuantizeLinear", {x, two}), "u8[4]", {0, 2, 0, 255}));
  EXPECT_TRUE(
      Holds(Apply(13, "QuantizeLinear", {x, two, Of(kI8, {}, {1})}), "i8[4]", {1, 3, -128, 127}));
  const Tensor q = Of(kU8, {2, 3}, {0, 1, 2, 3, 4, 5});
  EXPECT_TRUE(Holds(
      Apply(13, "DequantizeLinear", {q, Floats({2}, {1, 2}), Of(kU8, {2}, {1, 4})}, {{"axis", -2}}),
      "f32[2, 3]", {-1, 0, 1, -2, 0, 2}));
  EXPECT_TRUE(
      Holds(Apply(21, "DequantizeLinear", {q, Floats({2, 2}, {1, 2, 3, 4})}, {{"block_size", 2}}),
            "f32[2, 3]", {0, 1, 4, 9, 12, 20}));
  const std::vector<Tensor> dynamic =
      RunNode(11, "DynamicQuantizeLinear", {Floats({2}, {-10, 500})}, {}, 3);
  EXPECT_TRUE(Holds(dynamic[0], "u8[2]", {0, 255}));
  EXPECT_TRUE(Holds(dynamic[1], "f32[]", {2}));
  EXPECT_TRUE(Holds(dynamic[2], "u8[]", {5}));
}

TEST(OnnxQuantized, ProductsSubtractTheZeroPoints) {
  const Tensor a = Of(kU8, {2, 2}, {1, 2, 3, 4});
  const Tensor zeros = Of(kU8, {2}, {1, 2});
  EXPECT_TRUE(Holds(Apply(10, "MatMulInteger", {a, a, zeros, zeros}), "i32[2, 2]", {2, 2, 4, 4}));
  EXPECT_TRUE(Holds(Apply(10, "MatMulInteger", {zeros, a, Of(kU8, {1}, {1})}), "i32[2]", {3, 4}));
  const Tensor one = Floats({}, {1});
  const Tensor ten = Of(kU8, {}, {10});
  const Tensor zero = Of(kU8, {}, {0});
  EXPECT_TRUE(Holds(Apply(10, "QLinearMatMul", {a, one, zero, a, one, zero, Floats({}, {2}), ten}),
                    "u8[2, 2]", {14, 15, 18, 21}));
  // The padding stands for the zero point.
  const Tensor x = Of(kU8, {1, 1, 1}, {12});
  const Tensor w = Of(kU8, {2, 1, 2}, {2, 3, 4, 5});
  const Settings pads = {{"pads", Ints{1, 0}}};
  EXPECT_TRUE(Holds(Apply(10, "ConvInteger", {x, w, ten, zeros}, pads), "i32[1, 2, 1]", {4, 6}));
  EXPECT_TRUE(Holds(
      Apply(10, "QLinearConv",
            {x, one, ten, w, Floats({2}, {1, 2}), zeros, one, ten, Of(kI32, {2}, {1, -2})}, pads),
      "u8[1, 2, 1]", {15, 18}));
}

TEST(OnnxImages, GridSampleBeyondTheEdges) {
  const Tensor x = Floats({1, 1, 1, 3}, {2, 4, 8});
  // The columns are -1, 0.5 and 2.5.
  const Tensor grid = Floats({1, 1, 3, 2}, {-2, 0, -0.5, 0, 1.5, 0});
  const auto sample = [&](const std::string& mode, const std::string& padding) {
    return Apply(16, "GridSample", {x, grid},
                 {{"mode", mode}, {"padding_mode", padding}, {"align_corners", 1}});
  };
  const char* type = "f32[1, 1, 1, 3]";
  EXPECT_TRUE(Holds(sample("bilinear", "zeros"), type, {0, 3, 4}));
  EXPECT_TRUE(Holds(sample("bilinear", "border"), type, {2, 3, 8}));
  EXPECT_TRUE(Holds(sample("bilinear", "reflection"), type, {4, 3, 6}));
  EXPECT_TRUE(Holds(sample("nearest", "zeros"), type, {0, 2, 8}));
  EXPECT_TRUE(Holds(sample("bicubic", "zeros"), type, {0, 90.0 / 32, 140.0 / 32}));
  EXPECT_TRUE(
      Holds(Apply(20, "AffineGrid",
                  {Floats({1, 2, 3}, {2, 0, 1, 0, 1, 3}), Longs({4}, {1, 1, 1, 2})}, {}, kShapes),
            "f32[1, 1, 2, 2]", {0, 3, 2, 3}));
}

TEST(OnnxImages, RoiAlignShiftsByHalfAPixelSince16) {
  const Tensor ramp = Floats({1, 1, 1, 5}, {0, 1, 2, 3, 4});
  const std::vector<Tensor> inputs = {ramp, Floats({1, 4}, {1, 0, 3, 1}), Longs({1}, {0})};
  const Settings two = {{"output_width", 2}};
  EXPECT_TRUE(Holds(Apply(10, "RoiAlign", inputs, two), "f32[1, 1, 1, 2]", {1.5, 2.5}));
  EXPECT_TRUE(Holds(Apply(16, "RoiAlign", inputs, two), "f32[1, 1, 1, 2]", {1, 2}));
  EXPECT_TRUE(Holds(Apply(16, "RoiAlign", {ramp, Floats({0, 4}, {}), Longs({0}, {})}),
                    "f32[0, 1, 1, 1]", {}));
}

TEST(OnnxImages, PoolingAndItsInverses) {
  const Tensor x = Floats({1, 2, 2, 2}, {-1, -1, -3, -2, 0, 1, 7, 7});
  Settings window = {{"kernel_shape", Ints{2, 2}}};
  const std::vector<Tensor> pooled = RunNode(12, "MaxPool", {x}, window, 2);
  EXPECT_TRUE(Holds(pooled[1], "i64[1, 2, 1, 1]", {0, 6}));
  EXPECT_TRUE(
      Holds(Apply(11, "MaxUnpool", pooled, window), "f32[1, 2, 2, 2]", {-1, 0, 0, 0, 0, 0, 7, 0}));
  EXPECT_TRUE(
      Holds(Apply(18, "LpPool", {x}, window), "f32[1, 2, 1, 1]", {std::sqrt(15), std::sqrt(99)}));
  window["storage_order"] = 1;
  EXPECT_TRUE(Holds(RunNode(12, "MaxPool", {x}, window, 2)[1], "i64[1, 2, 1, 1]", {0, 5}));
  EXPECT_TRUE(
      Holds(Apply(18, "Col2Im",
                  {Floats({1, 2, 3}, {1, 2, 3, 10, 20, 30}), Longs({1}, {3}), Longs({1}, {2})},
                  {{"pads", Ints{1, 0}}}, kShapes),
            "f32[1, 1, 3]", {12, 23, 30}));
  EXPECT_TRUE(Holds(Apply(18, "CenterCropPad", {Matrix(), Longs({2}, {3, 2})}), "f32[3, 2]",
                    {1, 5, 4, 0, 0, 0}));
}

TEST(OnnxSignals, TransformsAndWindows) {
  const Tensor x = Floats({1, 4, 1}, {1, 2, 3, 4});
  const Tensor half = Apply(17, "DFT", {x}, {{"onesided", 1}});
  EXPECT_TRUE(Holds(half, "f32[1, 3, 2]", {10, 0, -2, 2, -2, 0}));
  EXPECT_TRUE(Holds(Apply(20, "DFT", {half}, {{"onesided", 1}, {"inverse", 1}}), "f32[1, 4, 1]",
                    {1, 2, 3, 4}));
  EXPECT_TRUE(Holds(Apply(20, "DFT", {x, Longs({}, {2})}), "f32[1, 2, 2]", {3, 0, -1, 0}));
  EXPECT_TRUE(Holds(Apply(17, "STFT", {x, Longs({}, {2}), Floats({2}, {1, 2})}), "f32[1, 2, 2, 2]",
                    {5, 0, -3, 0, 11, 0, -5, 0}));
  const Tensor two = Longs({}, {2});
  EXPECT_TRUE(
      Holds(Apply(17, "HannWindow", {Longs({}, {3})}, {{"periodic", 0}}), "f32[3]", {0, 1, 0}));
  EXPECT_TRUE(Holds(Apply(17, "BlackmanWindow", {Longs({}, {4})}), "f32[4]", {0, 0.34, 1, 0.34}));
  EXPECT_TRUE(Holds(Apply(17, "HammingWindow", {two}), "f32[2]", {4.0 / 46, 1}));
  EXPECT_TRUE(Holds(Apply(29, "HammingWindow", {two}), "f32[2]", {0.08, 1}));
}

// The corners are at 0, 700 and 2100 Hz, since each step in mels doubles 700 Hz plus the frequency.
TEST(OnnxSignals, MelBandsAreTriangles) {
  EXPECT_TRUE(Holds(Apply(17, "MelWeightMatrix",
                          {Longs({}, {1}), Longs({}, {14}), Longs({}, {4800}), Floats({}, {0}),
                           Floats({}, {4900})}),
                    "f32[8, 1]", {0, 0.5, 1, 0.75, 0.5, 0.25, 0, 0}));
}

TEST(OnnxMatrices, DeterminantsAndDiagonals) {
  const Tensor x = Floats({2, 3, 3}, {0, 2, 0, 3, 0, 0, 1, 1, 4, 1, 2, 3, 2, 4, 6, 0, 0, 1});
  EXPECT_TRUE(Holds(Apply(11, "Det", {x}), "f32[2]", {-24, 0}));
  EXPECT_THROW(Apply(11, "Det", {Matrix()}), Error);
  EXPECT_TRUE(
      Holds(Apply(12, "Einsum", {x}, {{"equation", "bii->bi"}}), "f32[2, 3]", {0, 0, 4, 1, 4, 1}));
}

TEST(OnnxImages, DeformConvSamplesBetweenPixels) {
  const Tensor offsets = Floats({1, 2, 1, 2}, {0, 0, 0.25, 0.5});
  EXPECT_TRUE(Holds(Apply(19, "DeformConv",
                          {Floats({1, 1, 1, 2}, {4, 8}), Floats({1, 1, 1, 1}, {10}), offsets,
                           Floats({1}, {1}), Floats({1, 1, 1, 2}, {1, 0.5})},
                          {}, kShapes),
                    "f32[1, 1, 1, 2]", {51, 21}));
}

TEST(OnnxNormalization, ByTheBatchOrByPosition) {
  const Tensor one = Floats({1}, {1});
  const std::vector<Tensor> trained =
      RunNode(15, "BatchNormalization", {Floats({2, 1}, {1, 5}), one, one, one, one},
              {{"training_mode", 1}, {"momentum", 0.75F}, {"epsilon", 0.0F}}, 3);
  EXPECT_TRUE(Holds(trained[0], "f32[2, 1]", {0, 2}));
  EXPECT_TRUE(Holds(trained[1], "f32[1]", {1.5}));
  EXPECT_TRUE(Holds(trained[2], "f32[1]", {1.75}));
  const Tensor each = Floats({1, 2}, {1, 4});
  EXPECT_TRUE(
      Holds(Apply(7, "BatchNormalization", {Floats({1, 1, 2}, {3, 6}), each, each, each, each},
                  {{"spatial", 0}, {"epsilon", 0.0F}}),
            "f32[1, 1, 2]", {3, 8}));
}

// With queries of zero, each result is the mean of the values that it may see.
TEST(OnnxAttention, MasksCachesAndWindows) {
  const Tensor zeros(kF32, {1, 1, 2, 1});
  const Tensor v = Floats({1, 1, 2, 1}, {2, 4});
  const Tensor past = Floats({1, 1, 1, 1}, {12});
  const char* type = "f32[1, 1, 2, 1]";
  Settings causal = {{"is_causal", 1}};
  EXPECT_TRUE(Holds(Apply(23, "Attention", {zeros, zeros, v}, causal), type, {2, 3}));
  const std::vector<Tensor> inputs = {zeros, zeros, v, {}, past, past};
  const std::vector<Tensor> cached = RunNode(23, "Attention", inputs, causal, 3);
  EXPECT_TRUE(Holds(cached[0], type, {7, 6}));
  EXPECT_TRUE(Holds(cached[2], "f32[1, 1, 3, 1]", {12, 2, 4}));
  EXPECT_TRUE(Holds(Apply(24, "Attention", {zeros, zeros, v, {}, {}, {}, Longs({1}, {1})}, causal),
                    type, {0, 2}));
  causal["left_window_size"] = 1;
  EXPECT_TRUE(Holds(Apply(25, "Attention", inputs, causal), type, {7, 3}));
  // A short mask broadcasts in opset 23, and is padded from 24 on.
  const std::vector<Tensor> masked = {zeros, zeros, v, Of(kBool, {2, 1}, {0, 1})};
  EXPECT_TRUE(Holds(Apply(23, "Attention", masked), type, {0, 3}));
  EXPECT_TRUE(Holds(Apply(24, "Attention", masked), type, {0, 2}));
  EXPECT_TRUE(Holds(RunNode(23, "Attention", masked, {{"qk_matmul_output_mode", 3}}, 4)[3],
                    "f32[1, 1, 2, 2]", {0, 0, 0.5, 0.5}));
}

TEST(OnnxAttention, SharedHeadsAndScale) {
  EXPECT_TRUE(
      Holds(Apply(23, "Attention",
                  {Tensor(kF32, {1, 1, 4}), Tensor(kF32, {1, 1, 2}), Floats({1, 1, 2}, {1, 2})},
                  {{"q_num_heads", 4}, {"kv_num_heads", 2}}),
            "f32[1, 1, 4]", {1, 1, 2, 2}));
  const std::vector<Tensor> inputs = {Floats({1, 1, 1, 4}, {1, 1, 1, 1}),
                                      Floats({1, 1, 2, 4}, {0, 0, 0, 0, 1, 1, 1, 1}),
                                      Floats({1, 1, 2, 1}, {0, 1})};
  const auto logistic = [](double x) { return 1 / (1 + std::exp(-x)); };
  for (const Declared declared : {Declared::kDTypes, kShapes}) {
    EXPECT_TRUE(
        Holds(Apply(23, "Attention", inputs, {}, declared), "f32[1, 1, 1, 1]", {logistic(2)}));
  }
  EXPECT_TRUE(Holds(Apply(23, "Attention", inputs, {{"softcap", 1.0F}}), "f32[1, 1, 1, 1]",
                    {logistic(std::tanh(2))}));
}

TEST(OnnxTransformers, RotationPairsHalvesOrNeighbours) {
  const std::vector<Tensor> inputs = {Floats({1, 1, 1, 6}, {1, 2, 3, 4, 5, 6}),
                                      Floats({2, 2}, {1, 1, 0, 1}), Floats({2, 2}, {0, 0, 1, 0}),
                                      Longs({1, 1}, {1})};
  Settings settings = {{"rotary_embedding_dim", 4}};
  const char* type = "f32[1, 1, 1, 6]";
  EXPECT_TRUE(Holds(Apply(23, "RotaryEmbedding", inputs, settings), type, {-3, 2, 1, 4, 5, 6}));
  settings["interleaved"] = 1;
  EXPECT_TRUE(Holds(Apply(23, "RotaryEmbedding", inputs, settings), type, {-2, 1, 3, 4, 5, 6}));
}

TEST(OnnxTransformers, StateAndExperts) {
  const Tensor ones = Floats({1, 2, 1}, {1, 1});
  const Tensor halving = Floats({1, 2, 1}, {-std::log(2.0F), -std::log(2.0F)});
  // The memory goes from 8 to 4 + (6 - 4) / 2, and then to 2.5 + (0 - 2.5).
  EXPECT_TRUE(Holds(Apply(27, "LinearAttention",
                          {ones, ones, Floats({1, 2, 1}, {6, 0}), Floats({1, 1, 1, 1}, {8}),
                           halving, Floats({1, 2, 1}, {0.5, 1})},
                          {{"q_num_heads", 1}, {"kv_num_heads", 1}}),
                    "f32[1, 2, 1]", {5, 0}));
  const std::vector<Tensor> streamed =
      RunNode(27, "CausalConvWithState",
              {Floats({1, 1, 2}, {1, 2}), Floats({1, 1, 2}, {10, 1}), {}, Floats({1, 1, 1}, {3})},
              {}, 2, kShapes);
  EXPECT_TRUE(Holds(streamed[0], "f32[1, 1, 2]", {31, 12}));
  EXPECT_TRUE(Holds(streamed[1], "f32[1, 1, 1]", {2}));
  EXPECT_TRUE(Holds(Apply(29, "GroupedMatMul",
                          {Floats({2, 1}, {1, 2}), Floats({3, 1, 1}, {10, 20, 30}),
                           Longs({2, 2}, {2, 0, 0, 0}), Floats({3, 1}, {1, 2, 3})}),
                    "f32[2, 2, 1]", {33, 11, 21, 21}));
}

}  // namespace
}  // namespace weir::onnx_test
