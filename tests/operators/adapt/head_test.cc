// The end of a model: its activation, and its last linear layer.

#include <gmock/gmock.h>

#include "tests/operators/adapt/support.h"
#include "tests/support/expect_error.h"

namespace weir::onnx_test {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

// The logits of x = [1, 1] are [4, 6].
GraphMaker Logits() {
  GraphMaker g;
  g.Input("x", F32({"n", 2})).Initializer("w", Floats({2, 2}, {1, 2, 3, 4}));
  g.Node("MatMul", {"x", "w"}, {"logits"});
  return g;
}

TEST(AdaptLogits, TheLossTakesThemAndTheModelKeepsItsActivation) {
  const Tensor x = Filled({1, 2}, 1);
  for (const char* activation : {"Softmax", "LogSoftmax", "Sigmoid"}) {
    GraphMaker g = Logits();
    g.Node(activation, {"logits"}, {"p"}).Named("last").Node("Flatten", {"p"}, {"flat"});
    const Model model = g.Node("Identity", {"flat"}, {"y"}).Output("y").Import();
    for (const Loss loss : {Loss::kCrossEntropy, Loss::kBinaryCrossEntropy}) {
      const AdaptedModel adapted = Adapt(model, {.loss = loss});
      EXPECT_TRUE(Close(Scores(adapted, x), Floats({1, 2}, {4, 6})));
      EXPECT_EQ(adapted.model.program, model.program);
      EXPECT_THAT(adapted.notices,
                  Contains(HasSubstr("\"last\". The loss is taken from the logits")));
    }
    EXPECT_TRUE(
        Close(Scores(Adapt(model, {.loss = Loss::kMeanSquaredError}), x), Output(model, x)));
  }
}

TEST(AdaptLogits, InBothBranches) {
  const auto branch = [](const char* type) {
    return GraphMaker().Node(type, {"logits"}, {"p"}).Output("p").graph();
  };
  GraphMaker g = Logits();
  g.Initializer("flag", Tensor::Scalar(true)).Output("y");
  g.Node("If", {"flag"}, {"y"},
         {{"then_branch", branch("Softmax")}, {"else_branch", branch("LogSoftmax")}});
  EXPECT_TRUE(Close(Scores(Adapt(g.Import(), {}), Filled({1, 2}, 1)), Floats({1, 2}, {4, 6})));
}

TEST(AdaptLogits, ClassesOfTokensMoveToAxis1) {
  GraphMaker g;
  g.Input("x", F32({"n", "tokens", 1})).Initializer("w", Floats({1, 3}, {1, 2, 3}));
  g.Node("MatMul", {"x", "w"}, {"logits"}).Node("Softmax", {"logits"}, {"y"}).Output("y");
  EXPECT_TRUE(Close(Scores(Adapt(g.Import(), {}), Floats({1, 2, 1}, {1, 10})),
                    Floats({1, 3, 2}, {1, 10, 2, 20, 3, 30})));
}

// All sizes are 2, so that only the ops tell which axis holds the classes.
TEST(AdaptLogits, ClassesAreFollowedThroughTransposesAndReshapes) {
  std::vector<GraphMaker> ends(4);
  for (const size_t i : {0, 1}) {
    ends[i].Initializer("w", Floats({2, 1, 1}, {1, 2})).Initializer("row", List({-1, 1, 2}));
    ends[i].Node("Reshape", {"x", "row"}, {"a"}).Node("Conv", {"a", "w"}, {"b"});
    ends[i].Node(i == 0 ? "Identity" : "Softmax", {"b"}, {"c"},
                 i == 0 ? Settings{} : Settings{{"axis", 1}});
    ends[i].Node("Transpose", {"c"}, {"y"}, {{"perm", Ints{0, 2, 1}}});
  }
  for (const size_t i : {2, 3}) {
    ends[i].Initializer("w", Floats({1, 2}, {1, 2})).Initializer("column", List({-1, 1}));
    ends[i].Node("Reshape", {"x", "column"}, {"a"}).Node("Gemm", {"a", "w"}, {"b"});
    ends[i].Initializer("tokens", List({-1, 2, 2})).Node("Reshape", {"b", "tokens"}, {"c"});
    ends[i].Node("Transpose", {"c"}, {"y"}, {{"perm", i == 2 ? Ints{0, 1, 2} : Ints{0, 2, 1}}});
  }
  for (GraphMaker& g : ends) {
    const Model model = g.Input("x", F32({"n", 2})).Output("y").Import();
    EXPECT_TRUE(Close(Scores(Adapt(model, {}), Floats({1, 2}, {1, 10})),
                      Floats({1, 2, 2}, {1, 10, 2, 20})));
  }
}

TEST(AdaptHead, EveryFormOfLinearLayerIsReplaced) {
  std::vector<GraphMaker> heads(5);
  heads[0].Initializer("w", Random({7, 4})).Initializer("b", Random({7}));
  heads[0].Node("Gemm", {"flat", "w", "b"}, {"s"}, {{"transB", 1}});
  heads[1].Initializer("w", Random({4, 7})).Node("MatMul", {"flat", "w"}, {"s"});
  heads[2].Initializer("w", Random({7, 4})).Initializer("b", Random({1, 7}));
  heads[2].Node("Transpose", {"w"}, {"t"}).Node("MatMul", {"flat", "t"}, {"p"});
  heads[2].Node("Add", {"b", "p"}, {"s"});
  for (const size_t i : {3, 4}) {
    heads[i].Initializer("w", Random({7, 4, 1, 1})).Initializer("b", Random({7}));
    heads[i].Node("Conv", {"x", "w", "b"}, {"c"}).Node("GlobalAveragePool", {"c"}, {"p"});
    heads[i].Node("Reshape", {"p", "target"}, {"s"});
  }
  heads[3].Node("Constant", {}, {"target"}, {{"value", List({-1, 7})}});
  heads[4].Node("Shape", {"x"}, {"n"}, {{"end", 1}}).Initializer("count", List({7}));
  heads[4].Node("Concat", {"n", "count"}, {"target"}, {{"axis", 0}});
  for (GraphMaker& g : heads) {
    g.Input("x", F32({"n", 4, 1, 1})).Node("Flatten", {"x"}, {"flat"});
    const Model model = g.Node("Softmax", {"s"}, {"y"}).Output("y", F32({"n", 7})).Import();
    const AdaptedModel adapted = Adapt(model, {.num_classes = 3});
    const Tensor x = Random({2, 4, 1, 1});
    EXPECT_EQ(adapted.model.program.outputs()[0].type, F32({"n", 3}));
    EXPECT_EQ(Output(adapted.model, x).shape(), Shape({2, 3}));
    EXPECT_THAT(adapted.notices, Contains(HasSubstr("3 classes in place of 7")));
    for (const std::string& name : Trained(adapted)) {
      for (const float value : adapted.model.scope.Get(name).values<float>()) {
        EXPECT_TRUE(value != 0 && std::abs(value) <= 0.5) << "beyond 1 / sqrt(4): " << value;
      }
    }
    EXPECT_TRUE(Close(Scores(Adapt(model, {.num_classes = 3}), x), Scores(adapted, x)));
    EXPECT_FALSE(Close(Scores(Adapt(model, {.num_classes = 3, .seed = 1}), x), Scores(adapted, x)));
  }
}

TEST(AdaptHead, ASegmentationMayBeResizedAfterIt) {
  for (const Names& inputs : {Names{"c", "", "scales"}, Names{"c", "", "", "sizes"}}) {
    GraphMaker g;
    g.Input("x", F32({1, 2, 2, 2})).Output("y", F32({1, 7, 4, 4}));
    g.Initializer("scales", Floats({4}, {1, 1, 2, 2})).Initializer("sizes", List({1, 7, 4, 4}));
    g.Initializer("w", Random({7, 2, 1, 1})).Node("Conv", {"x", "w"}, {"c"});
    const AdaptedModel adapted =
        Adapt(g.Node("Resize", inputs, {"y"}).Import(), {.num_classes = 3});
    EXPECT_EQ(adapted.model.program.outputs()[0].type, F32({1, 3, 4, 4}));
    EXPECT_EQ(Output(adapted.model, Random({1, 2, 2, 2})).shape(), Shape({1, 3, 4, 4}));
  }
}

TEST(AdaptHead, AWeightThatOthersReadIsKeptForThem) {
  GraphMaker g = Logits();
  g.Node("MatMul", {"logits", "w"}, {"y"}).Named("head").Output("y");
  const AdaptedModel adapted = Adapt(g.Import(), {.num_classes = 5});
  EXPECT_THAT(Trained(adapted), ElementsAre("w", "head.weights"));
  EXPECT_TRUE(Close(adapted.model.scope.Get("w"), Floats({2, 2}, {1, 2, 3, 4})));
}

TEST(AdaptHead, ModelsWithoutOneAreRefused) {
  GraphMaker normed = Logits();
  normed.Initializer("s", Random({2})).Node("LayerNormalization", {"logits", "s"}, {"y"});
  EXPECT_TRUE(FailsWith([&] { Adapt(normed.Output("y").Import(), {.num_classes = 3}); },
                        {"cannot give the model 3 classes", "layer_norm"}));
  GraphMaker scaled = Logits();
  scaled.Initializer("s", Random({2})).Node("Mul", {"logits", "s"}, {"y"});
  EXPECT_TRUE(FailsWith([&] { Adapt(scaled.Output("y").Import(), {.num_classes = 3}); },
                        {"a value for each old class"}));
}

}  // namespace
}  // namespace weir::onnx_test
