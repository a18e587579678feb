// Small models, run against values that are derived from ONNX's definitions.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "framework/tensor_values.h"
#include "tests/operators/import/onnx_runner.h"
#include "weir/error.h"
#include "weir/executor.h"

namespace weir::onnx_test {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();

Tensor Matrix() { return Floats({2, 3}, {1, 2, 3, 4, 5, 6}); }

TEST(OnnxOpsets, SoftmaxFlattensBefore13) {
  const Tensor x = Floats({1, 2, 2}, {0, std::log(2.0F), std::log(3.0F), std::log(4.0F)});
  const char* type = "f32[1, 2, 2]";
  EXPECT_TRUE(Holds(Apply(12, "Softmax", {x}), type, {0.1, 0.2, 0.3, 0.4}));
  EXPECT_TRUE(Holds(Apply(13, "Softmax", {x}), type, {1. / 3, 2. / 3, 3. / 7, 4. / 7}));
  EXPECT_TRUE(Holds(Apply(13, "Softmax", {x}, {{"axis", 1}}), type, {0.25, 1. / 3, 0.75, 2. / 3}));
  EXPECT_TRUE(Holds(Apply(7, "LogSoftmax", {x}), type,
                    {std::log(0.1), std::log(0.2), std::log(0.3), std::log(0.4)}));
}

TEST(OnnxOpsets, ClipBounds) {
  const char* type = "f32[2, 3]";
  EXPECT_TRUE(Holds(Apply(10, "Clip", {Matrix()}, {{"min", 3.0F}}), type, {3, 3, 3, 4, 5, 6}));
  EXPECT_TRUE(
      Holds(Apply(11, "Clip", {Matrix(), {}, Tensor::Scalar(2.0F)}), type, {1, 2, 2, 2, 2, 2}));
  EXPECT_TRUE(Holds(Apply(13, "Clip", {Matrix(), Tensor::Scalar(5.0F), Tensor::Scalar(2.0F)}), type,
                    {2, 2, 2, 2, 2, 2}));
}

TEST(OnnxOpsets, PadsAndValue) {
  const Tensor x = Floats({1, 2}, {1, 2});
  EXPECT_TRUE(Holds(Apply(10, "Pad", {x}, {{"pads", Ints{0, 1, 0, 0}}, {"value", 9.0F}}),
                    "f32[1, 3]", {9, 1, 2}));
  EXPECT_TRUE(Holds(Apply(11, "Pad", {x, Longs({4}, {0, 0, 0, 1})}, {{"mode", "edge"}}),
                    "f32[1, 3]", {1, 2, 2}));
  EXPECT_TRUE(Holds(Apply(18, "Pad", {x, Longs({2}, {1, 0}), {}, Longs({1}, {0})}), "f32[2, 2]",
                    {0, 0, 1, 2}));
}

TEST(OnnxOpsets, ResizeIsAsymmetricBefore11) {
  const Tensor x = Floats({2}, {0, 4});
  const Tensor twice = Floats({1}, {2});
  const Settings linear = {{"mode", "linear"}};
  EXPECT_TRUE(
      Holds(Apply(7, "Upsample", {x}, {{"scales", std::vector{1.5F}}}), "f32[3]", {0, 0, 4}));
  EXPECT_TRUE(Holds(Apply(9, "Upsample", {x, twice}, linear), "f32[4]", {0, 2, 4, 4}));
  EXPECT_TRUE(Holds(Apply(10, "Resize", {x, twice}, linear), "f32[4]", {0, 2, 4, 4}));
  EXPECT_TRUE(Holds(Apply(10, "Resize", {Floats({4}, {1, 2, 3, 4}), Floats({1}, {0.6F})}), "f32[2]",
                    {1, 3}));
  const Tensor none = Floats({0}, {});
  EXPECT_TRUE(
      Holds(Apply(11, "Resize", {x, none, none, Longs({1}, {4})}, linear), "f32[4]", {0, 1, 3, 4}));
  EXPECT_TRUE(Holds(Apply(13, "Resize", {x, {}, twice}, linear), "f32[4]", {0, 1, 3, 4}));
}

TEST(OnnxOpsets, ConvTransposePadsItself) {
  const std::vector<Tensor> inputs = {Floats({1, 1, 2}, {1, 2}), Floats({1, 1, 2}, {1, 10})};
  EXPECT_TRUE(Holds(Apply(11, "ConvTranspose", inputs, {{"auto_pad", "SAME_UPPER"}}),
                    "f32[1, 1, 2]", {1, 12}));
  EXPECT_TRUE(Holds(Apply(11, "ConvTranspose", inputs, {{"output_shape", Ints{2}}}), "f32[1, 1, 2]",
                    {12, 20}));
}

TEST(OnnxOpsets, SplitSizes) {
  const Tensor x = Floats({5}, {1, 2, 3, 4, 5});
  EXPECT_TRUE(Holds(RunNode(11, "Split", {x}, {{"split", Ints{4, 1}}}, 2)[1], "f32[1]", {5}));
  EXPECT_TRUE(Holds(RunNode(13, "Split", {x, Longs({2}, {2, 3})}, {}, 2)[0], "f32[2]", {1, 2}));
  EXPECT_TRUE(Holds(RunNode(18, "Split", {x}, {{"num_outputs", 2}}, 2)[1], "f32[2]", {4, 5}));
}

TEST(OnnxOpsets, AxesOfViewsAndSlices) {
  const Tensor x = Floats({1, 2, 1}, {1, 2});
  EXPECT_TRUE(Holds(Apply(11, "Squeeze", {x}), "f32[2]", {1, 2}));
  EXPECT_TRUE(Holds(Apply(11, "Squeeze", {x}, {{"axes", Ints{-1}}}), "f32[1, 2]", {1, 2}));
  EXPECT_TRUE(Holds(Apply(13, "Squeeze", {x, Longs({1}, {0})}), "f32[2, 1]", {1, 2}));
  EXPECT_TRUE(Holds(Apply(7, "Unsqueeze", {x}, {{"axes", Ints{0}}}), "f32[1, 1, 2, 1]", {1, 2}));
  EXPECT_TRUE(Holds(
      Apply(9, "Slice", {Matrix()}, {{"starts", Ints{1}}, {"ends", Ints{99}}, {"axes", Ints{1}}}),
      "f32[2, 2]", {2, 3, 5, 6}));
}

TEST(OnnxOpsets, AxesOfReductions) {
  const Settings rows = {{"axes", Ints{1}}, {"keepdims", 0}};
  EXPECT_TRUE(Holds(Apply(12, "ReduceSum", {Matrix()}, rows), "f32[2]", {6, 15}));
  EXPECT_TRUE(Holds(Apply(13, "ReduceSum", {Matrix(), Longs({1}, {0})}), "f32[1, 3]", {5, 7, 9}));
  EXPECT_TRUE(Holds(Apply(17, "ReduceMean", {Matrix()}, rows), "f32[2]", {2, 5}));
  EXPECT_TRUE(Holds(Apply(18, "ReduceMax", {Matrix()}), "f32[1, 1]", {6}));
  EXPECT_TRUE(Holds(Apply(18, "ReduceL1", {Floats({2}, {-1, 2})}, {{"noop_with_empty_axes", 1}}),
                    "f32[2]", {1, 2}));
  EXPECT_TRUE(Holds(Apply(11, "ReduceL2", {Longs({1, 2}, {3, 4})}, rows), "i64[1]", {5}));
  const Tensor extremes = Floats({2, 2}, {1000, 1000, -kInfinity, -kInfinity});
  EXPECT_TRUE(Holds(Apply(11, "ReduceLogSumExp", {extremes}, rows), "f32[2]",
                    {1000 + std::log(2.0), -kInfinity}));
}

TEST(OnnxOpsets, GroupNormalizationWeighsChannelsFrom21) {
  const Tensor x = Floats({1, 4, 1}, {1, 3, 10, 0});
  const Settings settings = {{"num_groups", 2}, {"epsilon", 0.0F}};
  EXPECT_TRUE(Holds(
      Apply(18, "GroupNormalization", {x, Floats({2}, {2, 3}), Floats({2}, {0, 1})}, settings),
      "f32[1, 4, 1]", {-2, 2, 4, -2}));
  const Tensor weights = Floats({4}, {1, 2, 3, 4});
  EXPECT_TRUE(Holds(Apply(21, "GroupNormalization", {x, weights, weights}, settings),
                    "f32[1, 4, 1]", {0, 4, 6, 0}));
}

TEST(OnnxDecompositions, Gemm) {
  const Settings settings = {{"transA", 1}, {"alpha", 2.0F}, {"beta", 0.5F}};
  EXPECT_TRUE(
      Holds(Apply(13, "Gemm", {Matrix(), Floats({2, 1}, {1, 10}), Floats({}, {4})}, settings),
            "f32[3, 1]", {84, 106, 128}));
}

TEST(OnnxDecompositions, ElementwiseFormulas) {
  const Tensor x = Floats({2}, {-1, 2});
  const auto gives = [&](const char* type, const Settings& settings, double first, double second) {
    return Holds(Apply(29, type, {x}, settings), "f32[2]", {first, second});
  };
  const auto sigmoid = [](double v) { return 1 / (1 + std::exp(-v)); };
  EXPECT_TRUE(gives("Celu", {{"alpha", 2.0F}}, 2 * std::expm1(-0.5), 2));
  EXPECT_TRUE(gives("Cosh", {}, std::cosh(-1), std::cosh(2)));
  EXPECT_TRUE(gives("Mish", {}, -std::tanh(std::log1p(std::exp(-1))),
                    2 * std::tanh(std::log1p(std::exp(2)))));
  EXPECT_TRUE(gives("Selu", {{"alpha", 2.0F}, {"gamma", 3.0F}}, 6 * std::expm1(-1), 6));
  EXPECT_TRUE(gives("Shrink", {{"lambd", 1.5F}, {"bias", 0.25F}}, 0, 1.75));
  EXPECT_TRUE(gives("Sinh", {}, std::sinh(-1), std::sinh(2)));
  EXPECT_TRUE(gives("Softsign", {}, -0.5, 2. / 3));
  EXPECT_TRUE(gives("Swish", {{"alpha", 2.0F}}, -sigmoid(-2), 2 * sigmoid(4)));
  EXPECT_TRUE(gives("Tan", {}, std::tan(-1), std::tan(2)));
  EXPECT_TRUE(gives("ThresholdedRelu", {}, 0, 2));
  EXPECT_TRUE(Holds(Apply(9, "PRelu", {x, Floats({1}, {3})}), "f32[2]", {-3, 2}));
  EXPECT_TRUE(Holds(Apply(9, "Mean", {x, x, Floats({}, {5})}), "f32[2]", {1, 3}));
  EXPECT_TRUE(
      Holds(Apply(10, "IsInf", {Floats({2}, {kInfinity, -kInfinity})}, {{"detect_positive", 0}}),
            "bool[2]", {0, 1}));
}

TEST(OnnxDecompositions, OverAxesOfUnknownNumber) {
  const Tensor x = Floats({1, 2, 1, 2}, {3, -4, 0, 2});
  EXPECT_TRUE(Holds(Apply(9, "GlobalMaxPool", {x}), "f32[1, 2, 1, 1]", {3, 2}));
  EXPECT_TRUE(Holds(Apply(9, "GlobalLpPool", {x}), "f32[1, 2, 1, 1]", {5, 2}));
  const std::vector<Tensor> normalized =
      RunNode(17, "LayerNormalization", {x, Floats({1}, {1})}, {{"axis", 2}, {"epsilon", 0.0F}}, 3);
  EXPECT_TRUE(Holds(normalized[0], "f32[1, 2, 1, 2]", {1, -1, -1, 1}));
  EXPECT_TRUE(Holds(normalized[1], "f32[1, 2, 1, 1]", {-0.5, 1}));
  EXPECT_TRUE(Holds(normalized[2], "f32[1, 2, 1, 1]", {1 / 3.5, 1}));
}

TEST(OnnxDecompositions, Normalizations) {
  const Tensor x = Floats({1, 1, 2}, {3, -4});
  EXPECT_TRUE(Holds(Apply(9, "LpNormalization", {x}), "f32[1, 1, 2]", {0.6, -0.8}));
  EXPECT_TRUE(Holds(Apply(9, "MeanVarianceNormalization", {x}, {{"axes", Ints{2}}}), "f32[1, 1, 2]",
                    {1, -1}));
  EXPECT_TRUE(Holds(Apply(9, "InstanceNormalization", {x, Floats({1}, {2}), Floats({1}, {1})},
                          {{"epsilon", 0.0F}}),
                    "f32[1, 1, 2]", {3, -1}));
  // The squares exceed f16, and an even window reaches towards the later channels.
  const Tensor large = TensorOf<double>(DType::kF16, {1, 2, 1, 1}, {700, 2400});
  const Settings settings = {{"size", 2}, {"alpha", 2.0F}, {"beta", 0.5F}, {"bias", 0.0F}};
  EXPECT_TRUE(Holds(Apply(13, "LRN", {large}, settings), "f16[1, 2, 1, 1]",
                    {static_cast<float>(Float16(700.0F / 2500)), 1}));
}

TEST(OnnxDecompositions, MasksOfOnes) {
  EXPECT_TRUE(Holds(Apply(9, "EyeLike", {Matrix()}, {{"k", 1}}), "f32[2, 3]", {0, 1, 0, 0, 0, 1}));
  EXPECT_TRUE(Holds(RunNode(9, "Dropout", {Floats({1}, {5})}, {}, 2)[1], "f32[1]", {1}));
  EXPECT_TRUE(Holds(RunNode(10, "Dropout", {Floats({1}, {5})}, {}, 2)[1], "bool[1]", {1}));
}

TEST(OnnxDecompositions, DepthAndSpaceAreInverses) {
  const Tensor deep = Floats({1, 8, 1, 1}, {0, 1, 2, 3, 4, 5, 6, 7});
  const std::map<std::string, std::vector<double>> orders = {{"DCR", {0, 2, 4, 6, 1, 3, 5, 7}},
                                                             {"CRD", {0, 1, 2, 3, 4, 5, 6, 7}}};
  for (const auto& [mode, order] : orders) {
    const Settings settings = {{"blocksize", 2}, {"mode", mode}};
    const Tensor wide = Apply(28, "DepthToSpace", {deep}, settings);
    EXPECT_TRUE(Holds(wide, "f32[1, 2, 2, 2]", order));
    EXPECT_TRUE(Holds(Apply(28, "SpaceToDepth", {wide}, settings), "f32[1, 8, 1, 1]",
                      ValuesAs<double>(deep)));
  }
}

TEST(OnnxDecompositions, ConstantForms) {
  EXPECT_TRUE(Holds(Apply(12, "Constant", {}, {{"value_int", 3}}), "i64[]", {3}));
  EXPECT_TRUE(Holds(Apply(12, "Constant", {}, {{"value_ints", Ints{3, 4}}}), "i64[2]", {3, 4}));
  EXPECT_TRUE(Holds(Apply(12, "Constant", {}, {{"value_float", 0.5F}}), "f32[]", {0.5}));
  EXPECT_TRUE(
      Holds(Apply(12, "Constant", {}, {{"value_floats", std::vector{0.5F}}}), "f32[1]", {0.5}));
}

TEST(OnnxControl, BranchesMayShareNamesAndDifferInRank) {
  const auto negate = GraphMaker().Node("Neg", {"x"}, {"y"}).Output("y").Output("x");
  const auto total =
      GraphMaker().Node("ReduceSum", {"x"}, {"y"}, {{"keepdims", 0}}).Output("y").Output("y");
  GraphMaker g;
  g.Input("x").Input("c", TensorType(DType::kBool)).Output("y").Output("z");
  g.Node("If", {"c"}, {"y", "z"},
         {{"then_branch", negate.graph()}, {"else_branch", total.graph()}});
  const Model model = g.Import();
  const Tensor x = Floats({2}, {1, 2});
  const std::vector<Tensor> then = RunModel(model, {{"x", x}, {"c", Tensor::Scalar(true)}});
  EXPECT_TRUE(Holds(then[0], "f32[2]", {-1, -2}));
  EXPECT_TRUE(Holds(then[1], "f32[2]", {1, 2}));
  EXPECT_TRUE(Holds(RunModel(model, {{"x", x}, {"c", Tensor::Scalar(false)}})[1], "f32[]", {3}));
}

// Doubles [1] while it is below 10. Gives the last value, all values, and the iteration numbers.
std::vector<Tensor> RunDoubling(const Tensor& trips, const Tensor& condition) {
  GraphMaker body;
  body.Input("i", {}).Input("go", {}).Input("v").Initializer("ten", Tensor::Scalar(10.0F));
  body.Node("Add", {"v", "v"}, {"next"}).Node("Less", {"next", "ten"}, {"more"});
  body.Output("more").Output("next").Output("next", {DType::kF32, {1}}).Output("i");
  return RunNode(16, "Loop", {trips, condition, Floats({1}, {1})}, {{"body", body.graph()}}, 3);
}

TEST(OnnxControl, LoopStopsAtTheTripCountOrTheCondition) {
  const Tensor yes = Tensor::Scalar(true);
  const std::vector<Tensor> counted = RunDoubling(Longs({}, {2}), yes);
  EXPECT_TRUE(Holds(counted[0], "f32[1]", {4}));
  EXPECT_TRUE(Holds(counted[1], "f32[2, 1]", {2, 4}));
  EXPECT_TRUE(Holds(counted[2], "i64[2]", {0, 1}));
  EXPECT_TRUE(Holds(RunDoubling(Longs({1}, {99}), yes)[1], "f32[4, 1]", {2, 4, 8, 16}));
  EXPECT_TRUE(Holds(RunDoubling({}, yes)[0], "f32[1]", {16}));
  EXPECT_TRUE(Holds(RunDoubling({}, {})[0], "f32[1]", {16}));
}

TEST(OnnxControl, LoopWithOnlyATripCountIgnoresTheBodysCondition) {
  EXPECT_TRUE(Holds(RunDoubling(Longs({}, {6}), {})[0], "f32[1]", {64}));
}

TEST(OnnxControl, LoopMayNotRunAtAll) {
  for (const std::vector<Tensor>& outputs : {RunDoubling(Longs({}, {0}), Tensor::Scalar(true)),
                                             RunDoubling({}, Tensor::Scalar(false))}) {
    EXPECT_TRUE(Holds(outputs[0], "f32[1]", {1}));
    EXPECT_TRUE(Holds(outputs[1], "f32[0, 1]", {}));
    EXPECT_TRUE(Holds(outputs[2], "i64[0]", {}));
  }
}

TEST(OnnxEinsum, MultipliesSumsAndTransposes) {
  const auto einsum = [](const char* equation, const std::vector<Tensor>& inputs) {
    return Apply(12, "Einsum", inputs, {{"equation", equation}});
  };
  const Tensor v = Floats({2}, {1, 10});
  const Tensor m = Floats({2, 3}, {1, 2, 3, 4, 5, 6});
  EXPECT_TRUE(
      Holds(einsum("i,j->ij", {v, Floats({3}, {1, 2, 3})}), "f32[2, 3]", {1, 2, 3, 10, 20, 30}));
  EXPECT_TRUE(Holds(einsum("i, i", {v, v}), "f32[]", {101}));
  EXPECT_TRUE(Holds(einsum("ji", {m}), "f32[3, 2]", {1, 4, 2, 5, 3, 6}));
  EXPECT_TRUE(Holds(einsum("ij->j", {m}), "f32[3]", {5, 7, 9}));
  EXPECT_TRUE(Holds(einsum("ij,kj->ki", {m, m}), "f32[2, 2]", {14, 32, 32, 77}));
  EXPECT_TRUE(Holds(einsum("ij,ij->", {m, m}), "f32[]", {91}));
  EXPECT_TRUE(Holds(einsum("i,ij,kj->k", {v, m, m}), "f32[2]", {334, 802}));
  EXPECT_THROW(einsum("ii->i", {m}), Error);
  EXPECT_THROW(einsum("ij->k", {m}), Error);

  GraphMaker g;
  g.Input("m", {DType::kF32, {2, 3}})
      .Node("Einsum", {"m", "m"}, {"y"}, {{"equation", "...j,...j"}});
  EXPECT_TRUE(Holds(RunModel(g.Output("y").Import(12), {{"m", m}})[0], "f32[2]", {14, 77}));
}

TEST(OnnxEinsum, AnEllipsisNeedsNoEvidentRank) {
  const Tensor v = Floats({2}, {1, 10});
  const Tensor m = Floats({2, 3}, {1, 2, 3, 4, 5, 6});
  for (const Declared declared : {Declared::kDTypes, Declared::kShapes}) {
    const auto einsum = [&](const char* equation, const std::vector<Tensor>& inputs) {
      return Apply(12, "Einsum", inputs, {{"equation", equation}}, declared);
    };
    EXPECT_TRUE(Holds(einsum("...i,...i", {v, v}), "f32[]", {101}));
    EXPECT_TRUE(Holds(einsum("i...,i...->...", {v, m}), "f32[3]", {41, 52, 63}));
    EXPECT_TRUE(Holds(einsum("i...j->j...i", {m.Reshaped({2, 1, 1, 3})}), "f32[3, 1, 1, 2]",
                      {1, 4, 2, 5, 3, 6}));
    EXPECT_TRUE(
        Holds(einsum("...j,...j->...", {m.Reshaped({2, 1, 3}), m}), "f32[2, 2]", {14, 32, 32, 77}));
    EXPECT_TRUE(Holds(einsum("...i,i", {Floats({3, 0, 2}, {}), v}), "f32[3, 0]", {}));
    EXPECT_THROW(einsum("...ij", {v}), Error);
  }
}

// Each is written as the standard spells it. Three cells sample a ramp of six.
TEST(OnnxEdges, ResizeKnowsEveryCoordinateMode) {
  const std::map<std::string, std::vector<double>> positions = {
      {"half_pixel", {0.5, 2.5, 4.5}},
      {"half_pixel_symmetric", {0.5, 2.5, 4.5}},
      {"pytorch_half_pixel", {0.5, 2.5, 4.5}},
      {"align_corners", {0, 2.5, 5}},
      {"asymmetric", {0, 2, 4}},
      {"tf_half_pixel_for_nn", {1, 3, 5}},
      {"tf_crop_and_resize", {0, 1.25, 2.5}}};
  const std::vector<Tensor> inputs = {
      Floats({6}, {0, 1, 2, 3, 4, 5}), Floats({2}, {0, 0.5}), {}, Longs({1}, {3})};
  for (const auto& [name, expected] : positions) {
    const Settings settings = {{"mode", "linear"}, {"coordinate_transformation_mode", name}};
    const int opset = name == "half_pixel_symmetric" ? 19 : 11;
    EXPECT_TRUE(Holds(Apply(opset, "Resize", inputs, settings), "f32[3]", expected)) << name;
  }
}

TEST(OnnxEdges, CumSumAndScatterNdKeepTheirAttributes) {
  const Tensor x = Floats({3}, {1, 2, 3});
  EXPECT_TRUE(Holds(Apply(14, "CumSum", {x, Longs({}, {0})}, {{"exclusive", 1}, {"reverse", 1}}),
                    "f32[3]", {5, 3, 0}));
  EXPECT_TRUE(Holds(
      Apply(16, "ScatterND", {x, Longs({1, 1}, {2}), Floats({1}, {5})}, {{"reduction", "mul"}}),
      "f32[3]", {1, 2, 15}));
}

TEST(OnnxEdges, PadMayCropMoreThanThereIs) {
  EXPECT_TRUE(
      Holds(Apply(13, "Pad", {Floats({3}, {1, 2, 3}), Longs({2}, {-4, 2}), Floats({}, {7})}),
            "f32[1]", {7}));
}

TEST(OnnxEdges, AHalfPrecisionRangeTakesItsLengthFromItsFeeds) {
  const auto half = [](float value) { return Tensor::Scalar(Float16(value)); };
  EXPECT_TRUE(Holds(Apply(27, "Range", {half(1), half(5), half(2)}), "f16[2]", {1, 3}));
}

TEST(OnnxControl, LoopsNestAndTheirStateMayGrow) {
  GraphMaker inner;
  inner.Input("j", {}).Input("go", {}).Input("list", {});
  inner.Node("Unsqueeze", {"i"}, {"item"}, {{"axes", Ints{0}}});
  inner.Node("Concat", {"list", "item"}, {"longer"}, {{"axis", 0}}).Output("go").Output("longer");
  GraphMaker outer;
  outer.Input("i", {}).Input("go", {}).Input("list", {});
  outer.Node("Loop", {"i", "", "list"}, {"longer"}, {{"body", inner.graph()}});
  outer.Output("go").Output("longer");
  EXPECT_TRUE(
      Holds(Apply(11, "Loop", {Longs({}, {4}), {}, Longs({0}, {})}, {{"body", outer.graph()}}),
            "i64[6]", {1, 2, 2, 3, 3, 3}));
}

}  // namespace
}  // namespace weir::onnx_test
