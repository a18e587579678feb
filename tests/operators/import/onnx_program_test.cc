// The Program that a graph becomes, and what is refused.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <random>

#include "operators/import/onnx.h"
#include "tests/operators/import/onnx_maker.h"
#include "tests/support/expect_error.h"

namespace weir::onnx_test {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::IsSupersetOf;
using ::testing::Pair;
using ::testing::UnorderedElementsAre;

const std::vector<Op>& OpsOf(const Model& model) { return model.program.global_block().ops; }

Names TypesBesideConstants(const Model& model) {
  Names types;
  for (const Op& op : OpsOf(model)) {
    if (op.type != "constant") types.push_back(op.type);
  }
  return types;
}

Names Persistables(const Model& model, bool parameters) {
  Names names;
  for (const Persistable& persistable : model.program.persistables()) {
    if (persistable.is_parameter == parameters) names.push_back(persistable.name);
  }
  return names;
}

TEST(OnnxProgram, ListsItsOpTypesSorted) {
  EXPECT_TRUE(std::ranges::is_sorted(OnnxOpTypes()));
  EXPECT_THAT(OnnxOpTypes(), IsSupersetOf({"Conv", "Gemm", "If", "Loop"}));
}

TEST(OnnxProgram, GemmIsOneLinearWithTheNodesName) {
  GraphMaker g;
  g.Input("x").Initializer("w", Tensor(DType::kF32, {3, 2}));
  g.Initializer("b", Tensor(DType::kF32, {3}));
  g.Node("Gemm", {"x", "w", "b"}, {"y"}, {{"transB", 1}, {"alpha", 1.0F}}).Named("/fc/Gemm");
  const Op expected = {.type = "linear",
                       .inputs = {"x", "w", "b"},
                       .outputs = {"y"},
                       .attributes = {{"transpose_b", true}},
                       .name = "/fc/Gemm",
                       .role = OpRole::kForward,
                       .sources = {{"/fc/Gemm", "Gemm"}}};
  EXPECT_THAT(OpsOf(g.Output("y").Import()), ElementsAre(expected));
}

TEST(OnnxProgram, ClipIsOneOpOnlyWithFloatConstants) {
  const auto types = [](const Tensor& bound, const Names& inputs) {
    GraphMaker g;
    g.Input("x", TensorType(bound.dtype())).Input("fed", TensorType(bound.dtype()));
    g.Node("Constant", {}, {"c"}, {{"value", bound}}).Node("Clip", inputs, {"y"});
    return TypesBesideConstants(g.Output("y").Import());
  };
  EXPECT_THAT(types(Tensor::Scalar(6.0F), {"x", "", "c"}), ElementsAre("clip"));
  EXPECT_THAT(types(Tensor::Scalar(6.0F), {"x", "fed", "c"}), ElementsAre("max", "min"));
  EXPECT_THAT(types(Tensor::Scalar(6), {"x", "c"}), ElementsAre("max"));
}

TEST(OnnxProgram, AnOldSoftmaxOverTheLastAxisIsOneOp) {
  GraphMaker g;
  g.Input("x", {DType::kF32, {"n", 2, 3}}).Node("Relu", {"x"}, {"r"});
  g.Node("Softmax", {"r"}, {"y"}, {{"axis", 2}}).Output("y");
  EXPECT_THAT(TypesBesideConstants(g.Import(11)), ElementsAre("relu", "softmax"));
}

TEST(OnnxProgram, CastLikeFindsADTypeWithoutRanks) {
  GraphMaker g;
  g.Input("x").Input("i", TensorType(DType::kI32)).Node("Less", {"x", "x"}, {"less"});
  g.Node("Where", {"less", "i", "i"}, {"chosen"}).Node("CastLike", {"x", "chosen"}, {"y"});
  EXPECT_EQ(OpsOf(g.Output("y").Import()).back().attributes.at("to").AsString(), "i32");
}

TEST(OnnxProgram, MakesUpMissingAndRepeatedNames) {
  GraphMaker g;
  g.Input("x").Node("Relu", {"x"}, {"a"}).Node("Relu", {"a"}, {"b"}).Named("Relu");
  g.Node("Neg", {"b"}, {"c"}).Named("Relu").Output("c");
  const Model model = g.Import();
  ASSERT_EQ(OpsOf(model).size(), 3);
  EXPECT_EQ(OpsOf(model)[0].name, "Relu_1");
  EXPECT_EQ(OpsOf(model)[1].name, "Relu");
  EXPECT_EQ(OpsOf(model)[2].name, "Relu_2");
  EXPECT_THAT(OpsOf(model)[2].sources, ElementsAre(SourceNode{"Relu", "Neg"}));
  EXPECT_EQ(model.program, g.Import().program);
}

TEST(OnnxProgram, KeepsDeclaredTypesAndMetadata) {
  GraphMaker g;
  g.Input("x", {DType::kF16, {"batch", 3, -1, "?", Dim()}}).Input("w");
  g.Initializer("w", Floats({1}, {2})).Output("x", TensorType(DType::kF16));
  onnx::ModelProto proto = g.Proto(99);
  proto.set_producer_name("maker");
  proto.set_producer_version("1.2");
  proto.add_metadata_props()->set_key("author");
  proto.mutable_metadata_props(0)->set_value("Zoë");
  const Program program = ImportBytes(proto.SerializeAsString()).program;
  EXPECT_THAT(program.inputs(),
              ElementsAre(Variable{"x", {DType::kF16, {"batch", 3, Dim(), Dim(), Dim()}}}));
  EXPECT_THAT(program.outputs(), ElementsAre(Variable{"x", TensorType(DType::kF16)}));
  EXPECT_THAT(program.metadata(), ElementsAre(Pair("author", "Zoë"), Pair("ir_version", "8"),
                                              Pair("opset", "99"), Pair("producer", "maker 1.2")));
}

TEST(OnnxProgram, ParametersAreFloatsInAWeightsPosition) {
  const Tensor vector(DType::kF32, {2});
  GraphMaker branch;
  branch.Node("Constant", {}, {"inner"}, {{"value", vector}}).Node("Mul", {"x", "inner"}, {"m"});
  branch.Output("m");
  GraphMaker g;
  g.Input("x").Input("c", TensorType(DType::kBool));
  for (const char* name : {"scale", "bias", "mean", "variance"}) g.Initializer(name, vector);
  g.Initializer("scalar", Tensor::Scalar(2.0F)).Initializer("table", Longs({2}, {1, 0}));
  g.Node("BatchNormalization", {"x", "scale", "bias", "mean", "variance"}, {"n"});
  g.Node("Constant", {}, {"w"}, {{"value", Tensor(DType::kF16, {2, 2})}});
  g.Node("Transpose", {"w"}, {"t"}).Node("Cast", {"t"}, {"f"}, {{"to", 1}});
  g.Node("MatMul", {"n", "f"}, {"p"}).Node("Mul", {"p", "scalar"}, {"q"});
  g.Node("Gather", {"table", "table"}, {"i"});
  g.Node("Constant", {}, {"limits"}, {{"value", vector}}).Node("Less", {"q", "limits"}, {"l"});
  g.Node("If", {"c"}, {"y"}, {{"then_branch", branch.graph()}, {"else_branch", branch.graph()}});
  const Model model = g.Output("y").Import();
  EXPECT_THAT(Persistables(model, true),
              UnorderedElementsAre("scale", "bias", "w", "inner", "inner_1"));
  EXPECT_THAT(Persistables(model, false),
              UnorderedElementsAre("mean", "variance", "scalar", "table"));
  EXPECT_EQ(model.scope.LocalNames().size(), 9);
}

TEST(OnnxProgram, DropsOptionalOutputsThatNobodyReads) {
  GraphMaker g;
  g.Input("x").Node("MaxPool", {"x"}, {"p", "indices"}, {{"kernel_shape", Ints{2}}});
  g.Node("Dropout", {"p"}, {"d", "mask"});
  g.Node("LayerNormalization", {"d", "x"}, {"y", "mean", "deviation"}).Output("y");
  EXPECT_THAT(TypesBesideConstants(g.Import()), ElementsAre("max_pool", "dropout", "layer_norm"));
}

TEST(OnnxProgram, KeepsTheRatioOfADropout) {
  GraphMaker old;
  old.Input("x").Node("Dropout", {"x"}, {"y"}, {{"ratio", 0.25F}}).Output("y");
  EXPECT_EQ(OpsOf(old.Import(10)).back().attributes.at("ratio").AsFloat(), 0.25);
  GraphMaker g;
  g.Input("x").Initializer("ratio", Tensor::Scalar(0.125F));
  g.Node("Dropout", {"x", "ratio"}, {"y"}).Output("y");
  EXPECT_EQ(OpsOf(g.Import()).back().attributes.at("ratio").AsFloat(), 0.125);
}

TEST(OnnxProgram, SortsAShuffledChain) {
  constexpr int kLength = 20000;
  std::vector<int> order(kLength);
  std::iota(order.begin(), order.end(), 0);
  std::shuffle(order.begin(), order.end(), std::mt19937(7));
  GraphMaker g;
  for (const int i : order) g.Node("Neg", {std::to_string(i)}, {std::to_string(i + 1)});
  const Model model = g.Input("0").Output(std::to_string(kLength)).Import();
  ASSERT_EQ(OpsOf(model).size(), kLength);
  for (int i = 0; i < kLength; ++i) ASSERT_EQ(OpsOf(model)[i].inputs[0], std::to_string(i));
}

TEST(OnnxProgram, SortsByWhatSubGraphsRead) {
  const onnx::GraphProto branch = GraphMaker().Output("late").graph();
  GraphMaker g;
  g.Input("c").Node("If", {"c"}, {"y"}, {{"then_branch", branch}, {"else_branch", branch}});
  g.Node("Not", {"c"}, {"late"}).Output("y");
  EXPECT_THAT(TypesBesideConstants(g.Import()), ElementsAre("not", "if"));
  EXPECT_THAT(g.Import().program.block(1).ops, IsEmpty());
}

TEST(OnnxRefusals, MalformedGraphs) {
  const auto graph = [] { return GraphMaker().Input("x").Output("y"); };
  EXPECT_TRUE(
      FailsWith([&] { graph().Node("Neg", {"a"}, {"y"}).Node("Neg", {"y"}, {"a"}).Import(); },
                {"depends on its own output"}));
  EXPECT_TRUE(FailsWith([&] { graph().Node("Neg", {"z"}, {"y"}).Import(); }, {"\"z\" is read"}));
  EXPECT_TRUE(
      FailsWith([&] { graph().Node("Neg", {"x"}, {"y"}).Node("Abs", {"x"}, {"y"}).Import(); },
                {"\"y\" is defined twice"}));
  EXPECT_TRUE(FailsWith([&] { graph().Output("").Import(); }, {"has no name"}));
  EXPECT_TRUE(FailsWith([&] { graph().Node("Neg", {"x"}, {"y"}).Import(6); },
                        {"opset 6", "version_converter"}));
}

TEST(OnnxRefusals, AllAreListedAtOnce) {
  GraphMaker body;
  body.Input("item").Node("Trace", {"item"}, {"d"}).Named("deep").Output("d");
  onnx::TensorProto text = ProtoOf(Tensor(DType::kF32, {}), "text");
  text.set_data_type(onnx::TensorProto::STRING);
  GraphMaker g;
  g.Input("x").Initializer(text).Node("Identity", {"text"}, {"t"});
  g.Node("Relu", {"x"}, {"a"}).Named("first").InDomain("com.example");
  g.Node("Relu", {"a"}, {"b"}).InDomain("com.example");
  g.Node("Softsign", {"b"}, {"innocent"});
  g.Node("Walk", {"b"}, {"c"}, {{"body", body.graph()}});
  g.Node("Cast", {"x"}, {"e"}, {{"to", 17}});
  g.Node("Relu", {"x"}, {"f"}, {{"slope", 2.0F}});
  g.Node("Pad", {"x", "x"}, {"h"}, {{"mode", "spiral"}});
  g.Node("Abs", {"x"}, {"p", "second"}).Output("second");
  EXPECT_TRUE(FailsWith(
      [&] { g.Import(); },
      {"the op Relu of the domain com.example (2 times, such as node \"first\")",
       "the op Walk of the domain ai.onnx", "Trace of the domain ai.onnx (once: node \"deep\")",
       "an initializer that is a tensor of STRING", "Cast to FLOAT8E4M3FN",
       "Relu with the attribute \"slope\"", "Pad with mode = \"spiral\"",
       "Abs whose output 1 is used", "Export the model without these"}));
  EXPECT_FALSE(FailsWith([&] { g.Import(); }, {"Softsign"}));
}

TEST(OnnxRefusals, NothingThatChangesAResultIsIgnored) {
  const auto refuses = [](int opset, const std::string& type, size_t inputs, const Names& outputs,
                          const Settings& settings, std::string_view phrase) {
    GraphMaker g;
    g.Input("x").Node(type, Names(inputs, "x"), outputs, settings).Output("y");
    return FailsWith([&] { g.Import(opset); }, {type, phrase});
  };
  EXPECT_TRUE(refuses(7, "BatchNormalization", 5, {"y", "m"}, {{"spatial", 0}}, "training mode"));
  EXPECT_TRUE(refuses(13, "Squeeze", 1, {"y"}, {{"axes", Ints{0}}}, "attribute \"axes\""));
  EXPECT_TRUE(refuses(11, "Squeeze", 2, {"y"}, {}, "input 1 in opset 11"));
  EXPECT_TRUE(refuses(13, "Conv", 4, {"y"}, {}, "input 3"));
  EXPECT_TRUE(refuses(13, "Conv", 2, {"y"}, {{"auto_pad", "VALID"}, {"pads", Ints{1, 1}}}, "both"));
  EXPECT_TRUE(refuses(13, "Add", 1, {"y"}, {}, "without its input 1"));
  EXPECT_TRUE(refuses(13, "Elu", 1, {"y"}, {{"alpha", 1}}, "wrong kind"));
  EXPECT_TRUE(refuses(17, "LayerNormalization", 2, {"y"}, {{"stash_type", 11}}, "DOUBLE"));
}

}  // namespace
}  // namespace weir::onnx_test
