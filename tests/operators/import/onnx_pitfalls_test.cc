// The kinds of fault by which runtimes quietly give wrong results. Each model runs twice in each of
// four ways, against values that follow from ONNX's definitions.

#include <gmock/gmock.h>

#include <cmath>
#include <functional>

#include "framework/tensor_values.h"
#include "tests/operators/import/onnx_runner.h"

namespace weir::onnx_test {
namespace {

using ::testing::ElementsAre;
using enum DType;

// The first integer that f64 cannot hold.
constexpr int64_t kBig = (int64_t{1} << 53) + 1;

struct Way {
  const char* name;
  int opt_level;
  bool use_mkldnn;
  // The feeds become initializers, so that all is folded.
  bool folds;
};

std::string BytesOf(const Tensor& tensor) { return ProtoOf(tensor).SerializeAsString(); }

class OnnxPitfalls : public ::testing::TestWithParam<Way> {
 protected:
  // Declares the feeds as inputs of unknown sizes.
  std::vector<Tensor> Results(GraphMaker g, Feeds feeds, int opset = 20) const {
    std::map<std::string, std::string> given;
    for (const auto& [name, feed] : feeds) {
      g.Input(name, {feed.dtype(), Dims(feed.shape().rank())});
      if (GetParam().folds) g.Initializer(name, feed);
      given[name] = BytesOf(feed);
    }
    if (GetParam().folds) feeds.clear();
    const Model model = g.Import(opset);
    const Executor executor = MakeExecutor();
    std::vector<Tensor> first = executor.Run(model.program, model.scope, feeds);
    const std::vector<Tensor> second = executor.Run(model.program, model.scope, feeds);
    for (size_t i = 0; i < first.size(); ++i) EXPECT_EQ(BytesOf(first[i]), BytesOf(second[i])) << i;
    for (const auto& [name, feed] : feeds) EXPECT_EQ(BytesOf(feed), given[name]) << name;
    return first;
  }

  Tensor Result(const std::string& type, const std::vector<Tensor>& inputs,
                const Settings& settings = {}, int opset = 20) const {
    Feeds feeds;
    Names names;
    for (const Tensor& input : inputs) {
      names.push_back(input.defined() ? "x" + std::to_string(names.size()) : "");
      if (input.defined()) feeds[names.back()] = input;
    }
    return Results(GraphMaker().Node(type, names, {"y"}, settings).Output("y"), feeds, opset)[0];
  }

  Executor MakeExecutor() const {
    return Executor(CPUPlace(),
                    {.opt_level = GetParam().opt_level, .use_mkldnn = GetParam().use_mkldnn});
  }
};

INSTANTIATE_TEST_SUITE_P(, OnnxPitfalls,
                         ::testing::Values(Way{"Unoptimised", 0, false, false},
                                           Way{"Cpu", 1, false, false},
                                           Way{"OneDnn", 1, true, false},
                                           Way{"Folded", 1, false, true}),
                         [](const auto& way) { return way.param.name; });

std::vector<double> Tabulated(int64_t count, const std::function<double(int64_t)>& element) {
  std::vector<double> values(count);
  for (int64_t i = 0; i < count; ++i) values[i] = element(i);
  return values;
}

// An image has enough channels for a blocked layout, and as many columns.
constexpr int64_t kChannels = 16;
constexpr int64_t kPlane = 2 * kChannels;
constexpr int64_t kPixels = kChannels * kPlane;
constexpr char kImageType[] = "f32[1, 16, 2, 16]";

double Pixel(int64_t i) { return static_cast<double>(i * 7 % 23 - 11); }

Tensor Image(double (*pixel)(int64_t) = Pixel) {
  return TensorOf(kF32, {1, kChannels, 2, kChannels}, Tabulated(kPixels, pixel));
}

// "c" is a convolution of "x" that reverses its channels and doubles them.
GraphMaker WithConv() {
  const auto weight = [](int64_t i) { return i / kChannels + i % kChannels == 15 ? 2.0 : 0.0; };
  GraphMaker g;
  g.Initializer("w", TensorOf(kF32, {16, 16, 1, 1}, Tabulated(kChannels * kChannels, weight)));
  return g.Node("Conv", {"x", "w"}, {"c"});
}

double Convolved(int64_t i) { return 2 * Pixel((15 - i / kPlane) * kPlane + i % kPlane); }

::testing::AssertionResult IsImage(const Tensor& y, const std::function<double(int64_t)>& pixel) {
  return Holds(y, kImageType, Tabulated(kPixels, pixel));
}

TEST_P(OnnxPitfalls, ZerosFromPadCountInAPool) {
  GraphMaker g;
  g.Initializer("pads", Longs({6}, {0, 0, 1, 0, 0, 1})).Node("Pad", {"x", "pads"}, {"p"});
  const Settings window = {{"kernel_shape", Ints{2}}};
  g.Node("MaxPool", {"p"}, {"max"}, window).Node("AveragePool", {"p"}, {"mean"}, window);
  const std::vector<Tensor> y =
      Results(g.Output("max").Output("mean"), {{"x", Floats({1, 1, 2}, {-2, -4})}});
  EXPECT_TRUE(Holds(y[0], "f32[1, 1, 3]", {0, -2, 0}));
  EXPECT_TRUE(Holds(y[1], "f32[1, 1, 3]", {-1, -3, -2}));
}

TEST_P(OnnxPitfalls, WhatLooksLikeAnIdentityIsNone) {
  GraphMaker g;
  g.Initializer("zeros", Floats({2, 1}, {0, 0})).Initializer("zero", Floats({}, {0}));
  g.Node("Add", {"x", "zeros"}, {"wider"}).Output("wider");
  g.Node("Cast", {"x"}, {"whole"}, {{"to", 6}}).Node("Cast", {"whole"}, {"cut"}, {{"to", 1}});
  g.Node("Cast", {"x"}, {"half"}, {{"to", 10}}).Node("Cast", {"half"}, {"rounded"}, {{"to", 1}});
  g.Node("Mul", {"infinity", "zero"}, {"product"}).Node("IsNaN", {"product"}, {"is_nan"});
  g.Node("Transpose", {"cube"}, {"once"}, {{"perm", Ints{1, 2, 0}}});
  g.Node("Transpose", {"once"}, {"twice"}, {{"perm", Ints{1, 2, 0}}});
  const std::vector<Tensor> y =
      Results(g.Output("cut").Output("rounded").Output("is_nan").Output("twice"),
              {{"x", Floats({2}, {-1.5, 2049})},
               {"infinity", Floats({}, {INFINITY})},
               {"cube", Floats({2, 1, 2}, {1, 2, 3, 4})}});
  EXPECT_TRUE(Holds(y[0], "f32[2, 2]", {-1.5, 2049, -1.5, 2049}));
  EXPECT_TRUE(Holds(y[1], "f32[2]", {-1, 2049}));
  EXPECT_TRUE(Holds(y[2], "f32[2]", {-1.5, 2048}));
  EXPECT_TRUE(Holds(y[3], "bool[]", {1}));
  EXPECT_TRUE(Holds(y[4], "f32[2, 2, 1]", {1, 3, 2, 4}));
}

TEST_P(OnnxPitfalls, AVectorAfterAConvRunsAlongTheColumns) {
  const auto column = [](int64_t i) { return static_cast<double>(i % kChannels); };
  const auto then = [&](const char* type) {
    GraphMaker g = WithConv();
    g.Initializer("v", TensorOf(kF32, {kChannels}, Tabulated(kChannels, column)));
    return Results(g.Node(type, {"c", "v"}, {"y"}).Output("y"), {{"x", Image()}})[0];
  };
  EXPECT_TRUE(IsImage(then("Add"), [&](int64_t i) { return Convolved(i) + column(i); }));
  EXPECT_TRUE(IsImage(then("Mul"), [&](int64_t i) { return Convolved(i) * column(i); }));
}

TEST_P(OnnxPitfalls, FoldingABatchNormLeavesSharedWeightsAlone) {
  GraphMaker g = WithConv();
  g.Initializer("four", Floats({kChannels}, std::vector(kChannels, 4.0F)));
  g.Node("BatchNormalization", {"c", "four", "four", "four", "four"}, {"y"}, {{"epsilon", 0.0F}});
  g.Node("Conv", {"x", "w"}, {"plain"}).Output("y").Output("plain");
  const std::vector<Tensor> y = Results(g, {{"x", Image()}});
  EXPECT_TRUE(IsImage(y[0], [](int64_t i) { return 2 * Convolved(i) - 4; }));
  EXPECT_TRUE(IsImage(y[1], Convolved));
}

TEST_P(OnnxPitfalls, NearMissesAreNotFused) {
  GraphMaker g;
  g.Initializer("one", Floats({}, {1})).Initializer("half", Floats({}, {0.5}));
  // A GELU would divide by the root of 2, and a bias would be a row.
  g.Initializer("root", Floats({}, {1.4F})).Node("Div", {"x", "root"}, {"scaled"});
  g.Node("Erf", {"scaled"}, {"erf"}).Node("Add", {"erf", "one"}, {"gate"});
  g.Node("Mul", {"x", "gate"}, {"gated"}).Node("Mul", {"gated", "half"}, {"bent"}).Output("bent");
  g.Initializer("w", Floats({1, 2}, {1, 2})).Initializer("column", Floats({2, 1}, {10, 20}));
  g.Node("MatMul", {"x", "w"}, {"product"}).Node("Add", {"product", "column"}, {"sum"});
  const std::vector<Tensor> y = Results(g.Output("sum"), {{"x", Floats({2, 1}, {1, 0})}});
  EXPECT_TRUE(Holds(y[0], "f32[2, 1]", {(1 + std::erf(1 / 1.4)) / 2, 0}));
  EXPECT_TRUE(Holds(y[1], "f32[2, 2]", {11, 12, 20, 20}));
}

TEST_P(OnnxPitfalls, WhatIsReadAgainIsNeitherFusedAwayNorOverwritten) {
  GraphMaker g = WithConv();
  g.Node("Neg", {"x"}, {"residual"}).Node("Add", {"c", "residual"}, {"sum"});
  g.Node("Relu", {"sum"}, {"active"}).Node("Mul", {"active", "residual"}, {"y"}).Output("y");
  const auto sum = [](int64_t i) { return Convolved(i) - Pixel(i); };
  const auto product = [&](int64_t i) { return std::max(sum(i), 0.0) * -Pixel(i); };
  EXPECT_TRUE(IsImage(Results(g, {{"x", Image()}})[0], product));
  const std::vector<Tensor> y = Results(g.Output("c").Output("sum"), {{"x", Image()}});
  EXPECT_TRUE(IsImage(y[0], product));
  EXPECT_TRUE(IsImage(y[1], Convolved));
  EXPECT_TRUE(IsImage(y[2], sum));
}

TEST_P(OnnxPitfalls, NothingIsWrittenThroughAView) {
  // A feed, a weight and a temporary.
  for (const char* shared : {"x", "w", "t"}) {
    GraphMaker g;
    g.Initializer("w", Floats({2}, {-1, 2})).Initializer("first", Longs({1, 1}, {0}));
    g.Node("Max", {"x", "w"}, {"t"}).Node("Flatten", {shared}, {"view"});
    g.Node("Relu", {"view"}, {"active"}).Node("ScatterND", {shared, "first", "new"}, {"updated"});
    g.Node("Add", {shared, shared}, {"twice"}).Output("active").Output("updated").Output("twice");
    const std::vector<Tensor> y =
        Results(g, {{"x", Floats({2}, {-1, 2})}, {"new", Floats({1}, {9})}});
    EXPECT_TRUE(Holds(y[0], "f32[2, 1]", {0, 2})) << shared;
    EXPECT_TRUE(Holds(y[1], "f32[2]", {9, 2})) << shared;
    EXPECT_TRUE(Holds(y[2], "f32[2]", {-2, 4})) << shared;
  }
}

TEST_P(OnnxPitfalls, NoReaderSeesTheLayoutOfAConv) {
  const auto branch = GraphMaker().Node("Flatten", {"c"}, {"flat"}).Output("flat");
  const std::vector<std::tuple<std::string, Names, Settings>> readers = {
      {"Shape", {"c"}, {}},
      {"Reshape", {"c", "minus_one"}, {}},
      {"Transpose", {"c"}, {}},
      {"Concat", {"c", "x"}, {{"axis", 1}}},
      {"Concat", {"x", "c"}, {{"axis", 3}}},
      {"Slice", {"c", "one", "minus_one", "one"}, {}},
      {"Gather", {"c", "one"}, {{"axis", 1}}},
      {"ReduceMax", {"c", "one"}, {}},
      {"ArgMax", {"c"}, {{"axis", 3}}},
      {"Cast", {"c"}, {{"to", 7}}},
      {"Less", {"c", "x"}, {}},
      {"MatMul", {"c", "column"}, {}},
      {"Expand", {"c", "batch"}, {}},
      {"Resize", {"c", "", "scales"}, {}},
      {"DepthToSpace", {"c"}, {{"blocksize", 2}}},
      {"NonZero", {"c"}, {}},
      {"If", {"yes"}, {{"then_branch", branch.graph()}, {"else_branch", branch.graph()}}}};
  for (const auto& [type, inputs, settings] : readers) {
    const auto reading = [&](GraphMaker g) {
      g.Initializer("one", Longs({1}, {1})).Initializer("minus_one", Longs({1}, {-1}));
      g.Initializer("batch", Longs({4}, {2, 1, 1, 1})).Initializer("yes", Tensor::Scalar(true));
      g.Initializer("scales", Floats({4}, {1, 1, 2, 2}));
      g.Initializer("column", TensorOf(kF32, {kChannels, 1}, Tabulated(kChannels, Pixel)));
      return g.Node(type, inputs, {"y"}, settings).Output("y");
    };
    const Tensor plain = Results(reading({}), {{"x", Image()}, {"c", Image(Convolved)}})[0];
    EXPECT_TRUE(Holds(Results(reading(WithConv()), {{"x", Image()}})[0], ToString(plain),
                      ValuesAs<double>(plain)))
        << type;
  }
}

TEST_P(OnnxPitfalls, WindowsAtTheEdges) {
  const Tensor x = Floats({1, 1, 5}, {-1, -2, -3, -4, -5});
  const auto pool = [&](const char* type, Settings settings) {
    settings.insert({{"kernel_shape", Ints{2}}, {"strides", Ints{2}}});
    return Result(type, {x}, settings, 22);
  };
  const char* three = "f32[1, 1, 3]";
  // A fourth window would start in the padding.
  EXPECT_TRUE(
      Holds(pool("MaxPool", {{"ceil_mode", 1}, {"pads", Ints{1, 1}}}), three, {-1, -2, -4}));
  EXPECT_TRUE(Holds(pool("MaxPool", {{"ceil_mode", 1}}), three, {-1, -3, -5}));
  EXPECT_TRUE(Holds(pool("AveragePool", {{"ceil_mode", 1}, {"count_include_pad", 1}}), three,
                    {-1.5, -3.5, -5}));
  EXPECT_TRUE(Holds(pool("AveragePool", {{"auto_pad", "SAME_UPPER"}, {"count_include_pad", 1}}),
                    three, {-1.5, -3.5, -2.5}));
  EXPECT_TRUE(Holds(pool("AveragePool", {{"auto_pad", "SAME_LOWER"}}), three, {-1, -2.5, -4.5}));
  EXPECT_TRUE(
      Holds(pool("MaxPool", {{"ceil_mode", 1}, {"dilations", Ints{3}}}), "f32[1, 1, 2]", {-1, -3}));
  // The indices are those of the input that was pooled, which may have been larger than it seems.
  const Tensor unpooled = Result(
      "MaxUnpool", {Floats({1, 1, 1, 1}, {7}), Longs({1, 1, 1, 1}, {4}), Longs({4}, {1, 1, 2, 3})},
      {{"kernel_shape", Ints{2, 2}}, {"strides", Ints{2, 2}}});
  EXPECT_TRUE(Holds(unpooled, "f32[1, 1, 2, 3]", {0, 0, 0, 0, 7, 0}));
  EXPECT_TRUE(Holds(Result("Conv", {x, Floats({1, 1, 2}, {10, 1})},
                           {{"auto_pad", "SAME_LOWER"}, {"strides", Ints{2}}}),
                    three, {-1, -23, -45}));
}

TEST_P(OnnxPitfalls, ResizeAtTiesAndEdges) {
  const Tensor x = Floats({4}, {0, 10, 20, 30});
  const auto to = [&](int64_t size, const Settings& settings) {
    return Result("Resize", {x, {}, {}, Longs({1}, {size})}, settings);
  };
  const auto linear = [](const char* mode) {
    return Settings{{"mode", "linear"}, {"coordinate_transformation_mode", mode}};
  };
  EXPECT_TRUE(Holds(to(2, {}), "f32[2]", {0, 20}));
  EXPECT_TRUE(Holds(to(2, {{"nearest_mode", "round_prefer_ceil"}}), "f32[2]", {10, 30}));
  EXPECT_TRUE(Holds(to(5, linear("half_pixel")), "f32[5]", {0, 7, 15, 23, 30}));
  EXPECT_TRUE(Holds(to(1, linear("half_pixel")), "f32[1]", {15}));
  EXPECT_TRUE(Holds(to(1, linear("pytorch_half_pixel")), "f32[1]", {0}));
  EXPECT_TRUE(Holds(to(1, linear("align_corners")), "f32[1]", {0}));
  // Corners align at the rounded size. Other positions follow from the scale that is given.
  EXPECT_TRUE(Holds(Result("Resize", {x, {}, Floats({1}, {0.625})}, linear("align_corners")),
                    "f32[2]", {0, 30}));
  EXPECT_TRUE(Holds(Result("Resize", {x, {}, Floats({1}, {0.625})}, linear("asymmetric")), "f32[2]",
                    {0, 16}));
}

TEST_P(OnnxPitfalls, IntegersNeverPassThroughFloats) {
  const auto exact = [&](const char* type, const std::vector<Tensor>& inputs) {
    return ValuesAs<int64_t>(Result(type, inputs));
  };
  const Tensor big = Longs({1}, {kBig});
  const Tensor pair = Longs({2}, {kBig - 1, kBig});
  const auto number = [](int64_t value) { return Longs({}, {value}); };
  EXPECT_THAT(exact("Add", {big, number(2)}), ElementsAre(kBig + 2));
  EXPECT_THAT(exact("Mul", {big, number(3)}), ElementsAre(3 * kBig));
  EXPECT_THAT(exact("Div", {Longs({2}, {kBig, -7}), Longs({2}, {-1, 2})}), ElementsAre(-kBig, -3));
  EXPECT_THAT(exact("Mod", {Longs({2}, {kBig, -7}), number(2)}), ElementsAre(1, 1));
  EXPECT_THAT(exact("Pow", {number(3), number(35)}), ElementsAre(50031545098999707));
  EXPECT_THAT(exact("Equal", {pair, big}), ElementsAre(0, 1));
  EXPECT_THAT(exact("Clip", {pair, number(kBig)}), ElementsAre(kBig, kBig));
  EXPECT_THAT(exact("ArgMax", {pair}), ElementsAre(1));
  EXPECT_THAT(exact("ReduceSum", {pair}), ElementsAre(2 * kBig - 1));
  EXPECT_THAT(exact("CumSum", {pair, number(0)}), ElementsAre(kBig - 1, 2 * kBig - 1));
  EXPECT_THAT(exact("MatMul", {big, Longs({1}, {1})}), ElementsAre(kBig));
  EXPECT_THAT(exact("Range", {number(kBig), number(kBig + 2), number(1)}),
              ElementsAre(kBig, kBig + 1));
  EXPECT_THAT(exact("Pad", {big, Longs({2}, {0, 1}), number(-kBig)}), ElementsAre(kBig, -kBig));
  EXPECT_THAT(ValuesAs<int64_t>(Result("Cast", {big}, {{"to", 6}})), ElementsAre(1));
  const Tensor small = Tensor::Scalar(int32_t{(1 << 24) + 1});
  EXPECT_THAT(exact("Max", {small, Tensor::Scalar(int32_t{0})}), ElementsAre((1 << 24) + 1));
}

TEST_P(OnnxPitfalls, SlicesClampExtremeBounds) {
  const auto slice = [&](int64_t start, int64_t end, int64_t step) {
    return Result("Slice", {Floats({3}, {1, 2, 3}), Longs({1}, {start}), Longs({1}, {end}),
                            Longs({1}, {0}), Longs({1}, {step})});
  };
  EXPECT_TRUE(Holds(slice(INT64_MAX, INT64_MIN, -1), "f32[3]", {3, 2, 1}));
  EXPECT_TRUE(Holds(slice(INT64_MIN, INT64_MAX, INT64_MAX), "f32[1]", {1}));
  EXPECT_TRUE(Holds(slice(-1, INT64_MIN, INT64_MIN), "f32[1]", {3}));
  EXPECT_TRUE(Holds(slice(2, 1, 1), "f32[0]", {}));
}

TEST_P(OnnxPitfalls, EmptyInputsMayGiveElements) {
  const Tensor none = Floats({2, 0}, {});
  const Tensor last = Longs({1}, {1});
  const Tensor bias = Floats({1}, {5});
  EXPECT_TRUE(Holds(Result("MatMul", {none, Floats({0, 1}, {})}), "f32[2, 1]", {0, 0}));
  EXPECT_TRUE(Holds(Result("Gemm", {none, Floats({0, 1}, {}), bias}), "f32[2, 1]", {5, 5}));
  EXPECT_TRUE(Holds(Result("ReduceSum", {none, last}), "f32[2, 1]", {0, 0}));
  EXPECT_TRUE(Holds(Result("ReduceProd", {none, last}), "f32[2, 1]", {1, 1}));
  EXPECT_TRUE(Holds(Result("ReduceMax", {none}), "f32[1, 1]", {-INFINITY}));
  EXPECT_TRUE(Holds(Result("ReduceLogSumExp", {none}), "f32[1, 1]", {-INFINITY}));
  EXPECT_TRUE(Holds(Result("Pad", {none, Longs({4}, {0, 1, 0, 0}), bias}), "f32[2, 1]", {5, 5}));
  EXPECT_TRUE(
      Holds(Result("Concat", {none, Floats({2, 1}, {1, 2})}, {{"axis", 1}}), "f32[2, 1]", {1, 2}));
  EXPECT_TRUE(
      Holds(Result("ScatterND", {bias, Longs({0, 1}, {}), Floats({0}, {})}), "f32[1]", {5}));
}

TEST_P(OnnxPitfalls, AnEmptyBatchPassesThroughLayers) {
  const Tensor none = Floats({0, 2, 3}, {});
  const Tensor pair = Floats({2}, {1, 2});
  const char* same = "f32[0, 2, 3]";
  EXPECT_TRUE(Holds(Result("Conv", {none, Tensor(kF32, {4, 2, 2})}), "f32[0, 4, 2]", {}));
  EXPECT_TRUE(Holds(Result("MaxPool", {none}, {{"kernel_shape", Ints{3}}}), "f32[0, 2, 1]", {}));
  EXPECT_TRUE(Holds(Result("Resize", {none, {}, Floats({3}, {1, 1, 2})}), "f32[0, 2, 6]", {}));
  EXPECT_TRUE(Holds(Result("Flatten", {none}), "f32[0, 6]", {}));
  EXPECT_TRUE(Holds(Result("Softmax", {none}, {}, 11), same, {}));
  EXPECT_TRUE(Holds(Result("Add", {none, Floats({1}, {1})}), same, {}));
  EXPECT_TRUE(Holds(Result("BatchNormalization", {none, pair, pair, pair, pair}), same, {}));
  EXPECT_TRUE(Holds(Result("InstanceNormalization", {none, pair, pair}), same, {}));
  EXPECT_TRUE(
      Holds(Result("GroupNormalization", {none, pair, pair}, {{"num_groups", 1}}, 21), same, {}));
  EXPECT_TRUE(Holds(Result("LRN", {none}, {{"size", 1}}), same, {}));
}

TEST_P(OnnxPitfalls, ALoopSwapsItsStateAndShowsTheOldOne) {
  GraphMaker body;
  body.Input("i", {}).Input("go", {}).Input("a").Input("b").Node("Add", {"a", "b"}, {"sum"});
  body.Output("go").Output("b").Output("sum");
  body.Output("a", {kF32, {1}}).Output("x", {kF32, {1}});
  GraphMaker g;
  g.Node("Loop", {"n", "", "x", "x"}, {"p", "q", "old", "same"}, {{"body", body.graph()}});
  g.Output("p").Output("q").Output("old").Output("same");
  const auto run = [&](int64_t trips) {
    return Results(g, {{"n", Longs({}, {trips})}, {"x", Floats({1}, {1})}});
  };
  const std::vector<Tensor> y = run(4);
  EXPECT_TRUE(Holds(y[0], "f32[1]", {5}));
  EXPECT_TRUE(Holds(y[1], "f32[1]", {8}));
  EXPECT_TRUE(Holds(y[2], "f32[4, 1]", {1, 1, 2, 3}));
  EXPECT_TRUE(Holds(y[3], "f32[4, 1]", {1, 1, 1, 1}));
  for (const int64_t none : {0, -1}) {
    EXPECT_TRUE(Holds(run(none)[1], "f32[1]", {1}));
    EXPECT_TRUE(Holds(run(none)[2], "f32[0, 1]", {}));
  }
}

TEST_P(OnnxPitfalls, AValueThatOnlyAnInnerBlockReadsLastsAllIterations) {
  const auto adds =
      GraphMaker().Node("Relu", {"c"}, {"r"}).Node("Add", {"v", "r"}, {"out"}).Output("out");
  const auto subtracts = GraphMaker().Node("Sub", {"v", "c"}, {"out"}).Output("out");
  GraphMaker body;
  body.Input("i", {}).Input("go", {}).Input("v").Initializer("two", Longs({}, {2}));
  body.Node("Less", {"i", "two"}, {"early"}).Output("go").Output("next");
  body.Node("If", {"early"}, {"next"},
            {{"then_branch", adds.graph()}, {"else_branch", subtracts.graph()}});
  GraphMaker g = WithConv();
  g.Node("Neg", {"c"}, {"start"}).Output("y");
  g.Node("Loop", {"n", "", "start"}, {"y"}, {{"body", body.graph()}});
  EXPECT_TRUE(IsImage(Results(g, {{"x", Image()}, {"n", Longs({}, {3})}})[0], [](int64_t i) {
    return 2 * std::max(Convolved(i), 0.0) - 2 * Convolved(i);
  }));
}

TEST_P(OnnxPitfalls, AnInnerNameHidesAnOuterOne) {
  GraphMaker hiding;
  hiding.Initializer("k", Floats({}, {10})).Node("Mul", {"x", "k"}, {"out"}).Output("out");
  const auto plain = GraphMaker().Node("Mul", {"x", "k"}, {"out"}).Output("out");
  GraphMaker g;
  g.Initializer("k", Floats({}, {2})).Node("Add", {"inner", "k"}, {"y"}).Output("y");
  g.Node("If", {"c"}, {"inner"}, {{"then_branch", hiding.graph()}, {"else_branch", plain.graph()}});
  const auto run = [&](bool condition) {
    return Results(g, {{"x", Floats({}, {3})}, {"c", Tensor::Scalar(condition)}})[0];
  };
  EXPECT_TRUE(Holds(run(true), "f32[]", {32}));
  EXPECT_TRUE(Holds(run(false), "f32[]", {8}));
}

TEST_P(OnnxPitfalls, DeclaredShapesOfResultsAreNotBelieved) {
  const TensorType claimed = {kF32, {Dim("n")}};
  GraphMaker g;
  g.Input("x", claimed).Node("Concat", {"x", "x"}, {"both"}, {{"axis", 0}});
  g.Node("Neg", {"both"}, {"y"}).Node("Shape", {"y"}, {"size"}).Output("y", claimed).Output("size");
  onnx::ModelProto proto = g.Proto();
  (*proto.mutable_graph()->add_value_info() = proto.graph().input(0)).set_name("both");
  const Model model = ImportBytes(proto.SerializeAsString());
  const Executor executor = MakeExecutor();
  const auto run = [&](const Tensor& x) {
    return executor.Run(model.program, model.scope, {{"x", x}});
  };
  EXPECT_TRUE(Holds(run(Floats({1}, {1}))[0], "f32[2]", {-1, -1}));
  EXPECT_TRUE(Holds(run(Floats({2}, {1, 2}))[1], "i64[1]", {4}));
}

}  // namespace
}  // namespace weir::onnx_test
