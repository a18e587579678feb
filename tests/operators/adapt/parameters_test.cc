// Which tensors of an export are trained, and which are one and the same.

#include <gmock/gmock.h>

#include <limits>
#include <map>
#include <set>

#include "tests/operators/adapt/support.h"
#include "tests/support/expect_error.h"

namespace weir::onnx_test {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Pair;
using ::testing::UnorderedElementsAre;

std::map<std::string, std::string> Frozen(const AdaptedModel& adapted) {
  std::map<std::string, std::string> reasons;
  for (const ParameterUse& use : adapted.parameters) {
    if (!use.trained) reasons[use.name] = use.why_frozen;
  }
  return reasons;
}

GraphMaker TwoLayers() {
  GraphMaker g;
  g.Input("x", F32({"n", 2})).Output("y");
  g.Initializer("onnx::MatMul_7", Random({2, 3})).Initializer("w", Random({3, 4}));
  g.Initializer("head.bias", Random({4}));
  g.Node("MatMul", {"x", "onnx::MatMul_7"}, {"h"}).Named("/body/fc/MatMul");
  g.Node("Gemm", {"h", "w", "head.bias"}, {"y"}).Named("/head/Gemm");
  return g;
}

TEST(AdaptParameters, AreFoundInConstantsBranchesAndBehindMovement) {
  GraphMaker taken;
  taken.Node("Constant", {}, {"inner"}, {{"value", Random({2, 2})}}).Output("inner");
  GraphMaker other;
  other.Node("Constant", {}, {"packed"}, {{"value", Random({4, 2})}})
      .Node("Slice", {"packed", "zero", "two"}, {"half"})
      .Node("Transpose", {"half"}, {"turned"})
      .Output("turned");
  GraphMaker g;
  g.Input("x", F32({"n", 2})).Input("flag", {DType::kBool, {}}).Output("y");
  g.Initializer("zero", List({0})).Initializer("two", List({2}));
  g.Node("If", {"flag"}, {"w"}, {{"then_branch", taken.graph()}, {"else_branch", other.graph()}});
  g.Node("MatMul", {"x", "w"}, {"y"}).Named("product");
  const AdaptedModel adapted = Adapt(g.Import(), {});
  EXPECT_THAT(Trained(adapted), UnorderedElementsAre("inner", "packed"));
  EXPECT_EQ(adapted.parameters[0].reader, "product");
  Verify(adapted.scorer);
}

TEST(AdaptParameters, FixedTablesAreNotTrainedBySurprise) {
  std::vector<float> sinusoids;
  for (const float p : {0.F, 1.F, 2.F}) {
    sinusoids.insert(sinusoids.end(), {std::sin(p), std::cos(p), std::sin(p / 100)});
  }
  const float off = -std::numeric_limits<float>::infinity();
  GraphMaker g;
  g.Input("x", F32({"n", 3, 3})).Output("y").Output("aside");
  g.Initializer("mean", Random({3, 1})).Node("Sub", {"x", "mean"}, {"a"});
  g.Initializer("w", Random({3, 3})).Node("MatMul", {"a", "w"}, {"b"});
  g.Initializer("positions", Floats({3, 3}, sinusoids)).Node("Add", {"b", "positions"}, {"c"});
  g.Initializer("learnt", Random({3, 3}, 1)).Node("Add", {"c", "learnt"}, {"d"});
  g.Initializer("half", Floats({1}, {0.5})).Node("Mul", {"d", "half"}, {"e"});
  g.Initializer("causal", Floats({3, 3}, {0, off, off, 0, 0, off, 0, 0, 0}));
  g.Node("Add", {"e", "causal"}, {"f"});
  g.Initializer("open", Filled({3, 3}, 0)).Node("Add", {"f", "open"}, {"g"});
  g.Node("Softmax", {"g"}, {"h"});
  g.Initializer("v", Random({3, 1}, 2)).Node("MatMul", {"h", "v"}, {"i"});
  g.Initializer("bias", Floats({1}, {0})).Node("Add", {"bias", "i"}, {"y"});
  g.Initializer("u", Random({3, 2})).Node("MatMul", {"h", "u"}, {"aside"});
  const AdaptedModel adapted = Adapt(g.Import(), {});
  EXPECT_THAT(Trained(adapted), ElementsAre("w", "learnt", "v", "bias"));
  EXPECT_THAT(Frozen(adapted),
              UnorderedElementsAre(Pair("mean", "it scales or shifts the input"),
                                   Pair("positions", "a position table"), Pair("half", "a scalar"),
                                   Pair("causal", "a mask"), Pair("open", "a mask"),
                                   Pair("u", "the output does not depend on it")));
  EXPECT_THAT(Trained(Adapt(g.Import(), {.train = {"*", "half"}})),
              ElementsAre("w", "learnt", "half", "v", "bias"));
  EXPECT_THAT(Trained(Adapt(g.Import(), {.output = "aside"})), ElementsAre("w", "learnt", "u"));
}

TEST(AdaptParameters, WhatAnExporterMadeUpIsNotTrained) {
  GraphMaker g;
  g.Input("x", F32({2, 1, 4})).Output("y").Initializer("w", Random({4, 4}));
  g.Initializer("token", Floats({2, 1, 4}, {1, 2, 3, 4, 1, 2, 3, 4}));
  g.Initializer("frequencies", Floats({4}, {1, 0.1, 0.01, 0.001}));
  g.Initializer("positions", Floats({4}, {0, 1, 2, 3}));
  g.Node("Mul", {"positions", "frequencies"}, {"angles"}).Node("Cos", {"angles"}, {"cosines"});
  g.Node("MatMul", {"x", "w"}, {"q"}).Node("Mul", {"q", "cosines"}, {"a"});
  g.Node("Concat", {"token", "a"}, {"b"}, {{"axis", 1}});
  g.Initializer("groups", List({0, 2, -1})).Node("Reshape", {"b", "groups"}, {"c"});
  g.Initializer("ones", Filled({2}, 1)).Initializer("zeros", Filled({2}, 0));
  g.Node("InstanceNormalization", {"c", "ones", "zeros"}, {"d"});
  g.Initializer("scale", Filled({2, 1}, 1)).Node("Mul", {"d", "scale"}, {"y"});
  const AdaptedModel adapted = Adapt(g.Import(), {});
  EXPECT_THAT(Trained(adapted), ElementsAre("w", "scale"));
  EXPECT_EQ(adapted.fixed_batch, 0);
}

TEST(AdaptParameters, AnExactNameTrainsAFloatInAnyPosition) {
  GraphMaker g;
  g.Input("x", F32({"n", 2})).Output("y").Initializer("w", Random({2, 2}));
  g.Initializer("widths", Random({2})).Initializer("temperature", Tensor::Scalar(2.0F));
  g.Node("MatMul", {"x", "w"}, {"a"}).Node("Div", {"a", "widths"}, {"b"});
  const Model model = g.Node("Mul", {"b", "temperature"}, {"y"}).Import();
  EXPECT_THAT(Trained(Adapt(model, {.train = {"*"}})), ElementsAre("w"));
  EXPECT_THAT(Trained(Adapt(model, {.train = {"temperature", "widths", "*"}})),
              ElementsAre("w", "widths", "temperature"));
}

TEST(AdaptParameters, ATransposedConvolutionIsALayer) {
  for (const int64_t channels : {1, 3}) {
    GraphMaker g;
    g.Input("x", F32({"n", 2, 1})).Output("y").Initializer("v", Random({2, 2}));
    g.Initializer("w", Random({2, channels, 2})).Node("ConvTranspose", {"x", "w"}, {"a"});
    g.Initializer("bias", Random({channels, 1})).Node("Add", {"a", "bias"}, {"b"});
    EXPECT_THAT(Trained(Adapt(g.Node("MatMul", {"b", "v"}, {"y"}).Import(), {})),
                UnorderedElementsAre("w", "bias", "v"));
  }
}

TEST(AdaptParameters, PatternsMatchNamesAndReaders) {
  const Model model = TwoLayers().Import();
  EXPECT_THAT(Trained(Adapt(model, {.freeze = {"/body/*"}})), ElementsAre("w", "head.bias"));
  EXPECT_THAT(Trained(Adapt(model, {.freeze = {"type:Gemm"}})), ElementsAre("onnx::MatMul_7"));
  EXPECT_THAT(Trained(Adapt(model, {.train = {"type:linear"}, .freeze = {"*.bias"}})),
              ElementsAre("w"));
}

TEST(AdaptParameters, Refusals) {
  const Model model = TwoLayers().Import();
  EXPECT_TRUE(FailsWith([&] { Adapt(model, {.freeze = {"head.bia"}}); },
                        {"\"head.bia\" matches no parameter", "Did you mean \"head.bias\""}));
  EXPECT_TRUE(FailsWith([&] { Adapt(model, {.train = {"type:Conv"}}); }, {"type:Conv"}));
  EXPECT_TRUE(FailsWith([&] { Adapt(model, {.freeze = {"*"}}); }, {"nothing can be trained"}));
  EXPECT_TRUE(FailsWith([&] { Adapt(model, {.output = "h"}); }, {"no output \"h\"", "\"y\""}));
  const Model bare = GraphMaker().Input("x").Node("Relu", {"x"}, {"y"}).Output("y").Import();
  EXPECT_TRUE(FailsWith([&] { Adapt(bare, {}); }, {"nothing can be trained"}));
}

TEST(AdaptParameters, TheCallersModelIsLeftAlone) {
  const Model model = TwoLayers().Import();
  const Tensor before = Output(model, Random({2, 2}));
  AdaptedModel adapted = Adapt(model, {});
  Disturb(adapted);
  EXPECT_TRUE(Close(Output(model, Random({2, 2})), before));
  EXPECT_FALSE(Close(Output(adapted.model, Random({2, 2})), before));
}

// Two fresh batch norms, whose scales and variances are ones and whose biases and means are zeros.
GraphMaker MergedNorms(bool through_identities) {
  GraphMaker g;
  g.Input("x", F32({"n", 2})).Output("y");
  g.Initializer("ones", Filled({2}, 1)).Initializer("zeros", Filled({2}, 0));
  const auto alias = [&](const std::string& source, const std::string& name) {
    if (through_identities) g.Node("Identity", {source}, {name});
    return through_identities ? name : source;
  };
  g.Node("BatchNormalization", {"x", "ones", "zeros", alias("zeros", "m1"), alias("ones", "v1")},
         {"h"});
  g.Node(
      "BatchNormalization",
      {"h", alias("ones", "s2"), alias("zeros", "b2"), alias("zeros", "m2"), alias("ones", "v2")},
      {"y"});
  return g;
}

TEST(AdaptTies, EqualTensorsAreUntiedAndStatisticsAlways) {
  for (const bool through_identities : {true, false}) {
    for (const bool keep_ties : {false, true}) {
      const Model model = MergedNorms(through_identities).Import();
      const AdaptedModel adapted = Adapt(model, {.keep_ties = keep_ties});
      EXPECT_EQ(Trained(adapted).size(), keep_ties ? 2 : 4);
      EXPECT_EQ(adapted.model.program.persistables().size(), keep_ties ? 6 : 8);
      EXPECT_THAT(adapted.notices, Contains(HasSubstr("4 batch-norm statistics")));
      std::set<const void*> storages;
      for (const std::string& name : adapted.model.scope.LocalNames()) {
        EXPECT_TRUE(storages.insert(adapted.model.scope.Get(name).data()).second) << name;
      }
      EXPECT_TRUE(Close(Scores(adapted, Random({3, 2})), Output(model, Random({3, 2}))));
    }
  }
}

TEST(AdaptTies, ALayerThatRunsTwiceKeepsItsWeightsAndItsBias) {
  GraphMaker g;
  g.Input("x", F32({"n", 2})).Output("y").Initializer("b", Filled({2}, 0));
  g.Initializer("w", Random({2, 2})).Initializer("v", Random({2, 2}, 1));
  g.Node("Gemm", {"x", "w", "b"}, {"h"}).Node("Gemm", {"h", "w", "b"}, {"i"});
  g.Node("Gemm", {"i", "v", "b"}, {"y"}).Named("last");
  EXPECT_THAT(Trained(Adapt(g.Import(), {})), ElementsAre("b", "w", "v", "last.bias"));
}

TEST(AdaptStatistics, ConstantNodesBecomePersistables) {
  GraphMaker g;
  for (const char* name : {"scale", "bias", "mean", "variance"}) {
    g.Node("Constant", {}, {name}, {{"value", Filled({2}, 1)}});
  }
  g.Input("x", F32({"n", 2})).Output("y");
  g.Node("BatchNormalization", {"x", "scale", "bias", "mean", "variance"}, {"y"});
  const AdaptedModel adapted = Adapt(g.Import(), {});
  EXPECT_THAT(Trained(adapted), ElementsAre("scale", "bias"));
  EXPECT_THAT(adapted.scorer.persistables(), Contains(Persistable{"mean", F32({2}), false}));
}

}  // namespace
}  // namespace weir::onnx_test
