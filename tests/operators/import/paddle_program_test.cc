// What a Paddle program becomes: names, roles, control flow, and the list of what is unsupported.

#include <algorithm>

#include "tests/operators/import/paddle_maker.h"
#include "tests/support/expect_error.h"

namespace weir::paddle_test {
namespace {

TensorType One(DType dtype = DType::kF32) { return {dtype, {1}}; }
Tensor Number(double value) { return F32({1}, {value}); }
Slots X(const std::string& name) { return {{"X", {name}}}; }
Slots XY(const std::string& x, const std::string& y) { return {{"X", {x}}, {"Y", {y}}}; }
Slots Out(const std::string& name) { return {{"Out", {name}}}; }

void RunIf(LegacyMaker& maker, const std::string& condition) {
  const SubBlock block = maker.End();
  maker.Op("conditional_block", {{"Cond", {condition}}}, {{"Scope", {"scope"}}},
           {{"sub_block", block}, {"is_scalar_condition", true}});
}

TEST(PaddleProgramTest, OpsKeepTheirTypeAndRoleAndOnlyAWishForOneDnn) {
  LegacyMaker maker;
  maker.Input("x", One()).Declare("a", One()).Declare("b", One());
  maker.Op("hard_swish", X("x"), Out("a"), {{"use_mkldnn", false}, {"op_role", 0}});
  maker.Op("hard_swish", X("a"), Out("b"), {{"use_mkldnn", true}, {"op_role", 256}}).Output("b");
  const Model model = maker.Load();
  const std::vector<Op> expected = {{.type = "hard_swish",
                                     .inputs = {"x"},
                                     .outputs = {"a"},
                                     .name = "hard_swish_0",
                                     .sources = {{"hard_swish_0", "hard_swish"}}},
                                    {.type = "hard_swish",
                                     .inputs = {"a"},
                                     .outputs = {"b"},
                                     .attributes = {{"use_mkldnn", true}},
                                     .name = "hard_swish_1",
                                     .role = OpRole::kLoss,
                                     .sources = {{"hard_swish_1", "hard_swish"}}}};
  EXPECT_EQ(model.program.global_block().ops, expected);
  EXPECT_EQ(model.program.metadata().at("producer"), "PaddlePaddle 2.4.2");
}

TEST(PaddleProgramTest, JsonOpsAreNamedAfterTheirLayer) {
  JsonMaker maker;
  const int product =
      maker.Op("1.multiply", {maker.Input("x", One()), maker.Stored("w", Number(3))},
               {{"struct_name", "/Net/Scale/"}});
  maker.Output("y", product);
  const Model model = maker.Load();
  const Op& op = model.program.global_block().ops[0];
  EXPECT_EQ(op.name, "/Net/Scale/multiply_0");
  EXPECT_EQ(op.sources[0].type, "multiply");
  EXPECT_EQ(model.program.outputs()[0].name, "y");
  EXPECT_EQ(model.program.persistables(), (std::vector<Persistable>{{"w", One(), true}}));
  EXPECT_EQ(model.program, maker.Load().program);
}

TEST(PaddleProgramTest, OutputsGoByColumnAndHoldTheLastWrite) {
  LegacyMaker maker;
  maker.Input("x", One()).Declare("a/b.c", One());
  maker.Op("scale", X("x"), Out("a/b.c"), {{"scale", 2.0}}).Op("square", X("a/b.c"), Out("a/b.c"));
  const Model model = maker.Output("x", 1).Output("a/b.c", 0).Load();
  EXPECT_EQ(model.program.outputs()[0].name, "a/b.c");
  EXPECT_TRUE(Gives(model, {{"x", Number(3)}}, {Number(36), Number(3)}));
}

TEST(PaddleProgramTest, StatisticsStayStoredAndAreNoParameters) {
  LegacyMaker maker;
  maker.Input("x", {DType::kF32, {1, 1}}).Stored("m", Number(1)).Stored("s", Number(2));
  maker.Op("batch_norm",
           {{"X", {"x"}}, {"Mean", {"m"}}, {"Variance", {"m"}}, {"Scale", {"s"}}, {"Bias", {"s"}}},
           {{"Y", {"y"}}, {"MeanOut", {"m"}}}, {{"is_test", true}, {"epsilon", 0.0}});
  const Model model = maker.Output("y").Output("m", 1).Load();
  EXPECT_EQ(model.program.persistables(),
            (std::vector<Persistable>{{"m", One(), false}, {"s", One(), true}}));
  EXPECT_TRUE(Gives(model, {{"x", F32({1, 1}, {4})}}, {F32({1, 1}, {8}), Number(1)}));
}

TEST(PaddleProgramTest, AnUncheckedImageMayHaveAnySize) {
  const TensorType image(DType::kF32, {Dim(), 3, 32, 100});
  LegacyMaker maker;
  const Model model = maker.Input("a", image, false).Input("b", image).Output("a").Load();
  EXPECT_EQ(model.program.inputs()[0].type, TensorType(DType::kF32, {Dim(), 3, Dim(), Dim()}));
  EXPECT_EQ(model.program.inputs()[1].type, image);
}

TEST(PaddleProgramTest, AnOpenSizeIsSqueezedIfTheDeclaredRankSaysSo) {
  for (const Tensor& y : {Counting({2}), Counting({1, 2})}) {
    JsonMaker maker;
    const int x = maker.Input("x", {DType::kF32, {Dim(), 2}});
    maker.Output("y", maker.Op("1.squeeze", {x, maker.List({0})}, {}, {TypeOf(y)}));
    EXPECT_TRUE(Gives(maker.Load(), {{"x", Counting({1, 2})}}, {y}));
  }
}

TEST(PaddleProgramTest, AnInPlaceOpChangesItsOperand) {
  JsonMaker maker;
  const int square = maker.Op("1.square", {maker.Input("x", One())});
  maker.Op("1.scale_", {square, maker.Full(10)});
  maker.Output("y", square);
  EXPECT_TRUE(Gives(maker.Load(), {{"x", Number(2)}}, {Number(40)}));
}

TEST(PaddleProgramTest, LegacyBranches) {
  LegacyMaker maker;
  maker.Input("x", One()).Input("c", One(DType::kBool)).Op("assign", X("x"), Out("kept"));
  maker.Begin()
      .Op("square", X("x"), Out("then"))
      .Op("scale", X("kept"), Out("kept"), {{"bias", 1.0}});
  RunIf(maker, "c");
  maker.Op("logical_not", X("c"), Out("not_c"));
  // This one is the block's own, and hides the outer.
  maker.Begin().Declare("kept", One()).Op("scale", X("x"), Out("kept"), {{"scale", -1.0}});
  maker.Op("concat", {{"X", {"kept", "x"}}}, Out("else"));
  RunIf(maker, "not_c");
  maker.Op("cast", X("c"), Out("mask"), {{"out_dtype", 2}});
  maker.Op("select_input", {{"X", {"else", "then"}}, {"Mask", {"mask"}}}, Out("y"));
  const Model model = maker.Output("y").Output("kept", 1).Load();
  EXPECT_TRUE(Gives(model, {{"x", Number(3)}, {"c", Bools({1}, {1})}}, {Number(9), Number(4)}));
  EXPECT_TRUE(
      Gives(model, {{"x", Number(3)}, {"c", Bools({1}, {0})}}, {F32({2}, {-3, 3}), Number(3)}));
}

TEST(PaddleProgramTest, LegacyLoop) {
  LegacyMaker maker;
  maker.Input("x", One()).Stored("limit", Number(10)).Declare("scratch", One());
  maker.Op("assign", X("x"), Out("v"))
      .Op("assign", X("x"), Out("seen"))
      .Op("less_than", XY("v", "limit"), Out("go"));
  maker.Begin()
      .Op("elementwise_add", XY("v", "v"), Out("scratch"))
      .Op("assign", X("scratch"), Out("v"));
  maker.Op("concat", {{"X", {"seen", "v"}}}, Out("seen"))
      .Op("less_than", XY("v", "limit"), Out("go"));
  const SubBlock body = maker.End();
  maker.Op("while", {{"Condition", {"go"}}, {"X", {"v"}}},
           {{"Out", {"v"}}, {"StepScopes", {"scopes"}}}, {{"sub_block", body}});
  const Model model = maker.Output("seen").Load();
  EXPECT_TRUE(Gives(model, {{"x", Number(3)}}, {F32({3}, {3, 6, 12})}));
  EXPECT_TRUE(Gives(model, {{"x", Number(11)}}, {Number(11)}));
}

TEST(PaddleProgramTest, RefusesAVariableWithoutAName) {
  LegacyMaker maker;
  maker.Input("", One()).Op("assign", X(""), Out("v")).Op("less_than", XY("v", "v"), Out("go"));
  maker.Begin().Op("assign", X(""), Out("v"));
  const SubBlock body = maker.End();
  maker.Op("while", {{"Condition", {"go"}}, {"X", {"v"}}},
           {{"Out", {"v"}}, {"StepScopes", {"scopes"}}}, {{"sub_block", body}});
  EXPECT_TRUE(FailsWith([&] { maker.Output("v").Load(); }, {"cannot import"}));
}

// Counts the steps of Collatz's sequence.
TEST(PaddleProgramTest, JsonBranchInALoop) {
  JsonMaker maker;
  const int x = maker.Input("x", One());
  const int one = maker.Full(1);
  const int two = maker.Full(2);
  const auto above_one = [&](int value) {
    return maker.Op("1.greater_than", {value, one}, {}, {One(DType::kBool)});
  };
  const JsonMaker::Ids start = {above_one(x), x, maker.Full(0)};
  const JsonMaker::Ids state = maker.Begin({One(), One()});
  const int is_odd =
      maker.Op("1.equal", {maker.Op("1.remainder", {state[0], two}), one}, {}, {One(DType::kBool)});
  maker.Begin();
  const std::string odd =
      maker.End({maker.Op("1.scale", {state[0], maker.Full(3)}, {{"bias", 1.0}})});
  maker.Begin();
  const std::string even = maker.End({maker.Op("1.divide", {state[0], two})});
  const int next = maker.Op("1.if", {is_odd}, {}, {One()}, {odd, even});
  const std::string body = maker.End({above_one(next), next, maker.Op("1.add", {state[1], one})});
  maker.Output("steps", maker.Op("1.while", start, {}, {One(), One()}, {body}) + 1);
  const Model model = maker.Load();
  EXPECT_TRUE(Gives(model, {{"x", Number(6)}}, {Number(8)}));
  EXPECT_TRUE(Gives(model, {{"x", Number(1)}}, {Number(0)}));
}

TEST(PaddleProgramTest, ARecurrentLayerNeedsNoStateForItsDropout) {
  JsonMaker maker;
  const Tensor ones = F32({1, 1, 1}, {1});
  const int x = maker.Input("x", TypeOf(ones));
  const int w = maker.Stored("w", F32({1, 1}, {2}));
  const int b = maker.Stored("b", Number(10));
  const JsonMaker::Ids operands = {x, maker.Op("0.combine", {x}),
                                   maker.Op("0.combine", {w, w, b, b}), 0,
                                   maker.Unsaved("dropout_state", One())};
  maker.Output("y", maker.Op("1.rnn", operands, {{"mode", "RNN_RELU"}}, {TypeOf(ones)}));
  EXPECT_TRUE(Gives(maker.Load(), {{"x", ones}}, {F32({1, 1, 1}, {24})}));
}

TEST(PaddleProgramTest, AnArrayGrowsInALoop) {
  JsonMaker maker;
  const int x = maker.Input("x", TypeOf(Counting({2})));
  const int count = maker.Input("count", One(DType::kI64));
  const int array = maker.Op("1.create_array", {}, {{"dtype", "float32"}}, {kArray});
  const int zero = maker.Full(0, "int64");
  const auto goes_on = [&](int index) {
    return maker.Op("1.less_than", {index, count}, {}, {One(DType::kBool)});
  };
  maker.Op("1.array_write_", {array, x, zero}, {}, {kArray});
  const JsonMaker::Ids start = {goes_on(zero), zero};
  const int index = maker.Begin({One(DType::kI64)})[0];
  const std::vector<TensorType> item = {TypeOf(Counting({2}))};
  const int last = maker.Op("1.array_read", {array, index}, {}, item);
  const int next = maker.Op("1.increment", {index}, {}, {One(DType::kI64)});
  maker.Op("1.array_write_", {array, maker.Op("1.square", {last}, {}, item), next}, {}, {kArray});
  const std::string body = maker.End({goes_on(next), next});
  maker.Op("1.while", start, {}, {One(DType::kI64)}, {body});
  maker.Output("length", maker.Op("1.array_length", {array}, {}, {One(DType::kI64)}));
  const Tensor columns = F32({2, 3}, {2, 4, 16, 3, 9, 81});
  const Settings stacked = {{"axis", 1}, {"use_stack", true}};
  maker.Output("y", maker.Op("1.array_to_tensor", {array}, stacked, {TypeOf(columns)}), 1);
  const Feeds feeds = {{"x", F32({2}, {2, 3})}, {"count", I64({1}, {2})}};
  EXPECT_TRUE(Gives(maker.Load(), feeds, {I64({1}, {3}), columns}));
}

TEST(PaddleProgramTest, ListsAllThatIsUnsupported) {
  LegacyMaker maker;
  maker.Input("x", One()).Input("c", One(DType::kBool)).Stored("count", Number(0));
  maker.Op("svd", X("x"), Out("a")).Op("svd", X("a"), Out("b"));
  maker.Op("relu", X("b"), Out("d"), {{"novel", 1}, {"fuse_relu", true}, {"fuse_alpha", 0.0}});
  maker.Op("tanh", {{"X", {"x"}}, {"Extra", {"x"}}}, Out("e"), {{"op_role", 3}});
  maker.Op("exp", {{"X", {"x"}}, {"Extra", {"x"}}}, Out("f"));
  maker.Op("dropout", X("x"), Out("g"));
  maker.Op("dropout", X("x"), {{"Out", {"h"}}, {"Mask", {"mask"}}}, {{"is_test", true}});
  maker.Op("scale", X("count"), Out("count"));
  maker.Begin().Op("print", X("mask"), Out("printed"));
  RunIf(maker, "c");
  maker.Output("d");
  EXPECT_TRUE(FailsWith(
      [&] { maker.Load(); },
      {"the op svd (2 times, such as op \"svd_0\")", "relu with the attribute \"novel\"",
       "relu with the attribute \"fuse_relu\"", "tanh with op_role = 3", "exp with the input Extra",
       "dropout in training mode", "dropout whose output Mask is used",
       "scale that updates a stored variable", "the op print (once", "weir ops"}));
}

TEST(PaddleProgramTest, RefusesASettingThatIsComputedAndAnUnknownDialect) {
  JsonMaker maker;
  const int x = maker.Input("x", One());
  maker.Output("y",
               maker.Op("3.mine", {maker.Op("1.sum", {x, maker.Input("axis", One(DType::kI64))})}));
  EXPECT_TRUE(
      FailsWith([&] { maker.Load(); }, {"sum whose \"axis\" is computed", "the op 3.mine"}));
}

TEST(PaddleProgramTest, RefusesDeepNestingAndBlocksThatHoldThemselves) {
  LegacyMaker legacy;
  JsonMaker json;
  legacy.Input("c", One(DType::kBool));
  const int condition = json.Input("c", One(DType::kBool));
  for (int i = 0; i < 40; ++i) {
    legacy.Begin();
    json.Begin();
  }
  for (int i = 0; i < 40; ++i) {
    RunIf(legacy, "c");
    const std::string region = json.End({});
    json.Op("1.if", {condition}, {}, {}, {region});
  }
  EXPECT_TRUE(FailsWith([&] { legacy.Load(); }, {"nest more than 30"}));
  EXPECT_TRUE(FailsWith([&] { json.Load(); }, {"nest more than 30"}));
  LegacyMaker cycle;
  cycle.Op("while", {}, {}, {{"sub_block", SubBlock{0}}});
  EXPECT_TRUE(FailsWith([&] { cycle.Load(); }, {"block 0", "two owners"}));
}

}  // namespace
}  // namespace weir::paddle_test
