// Sequences and optionals, in each of the forms that the importer gives them.

#include "tests/operators/import/onnx_runner.h"
#include "tests/support/expect_error.h"

namespace weir::onnx_test {
namespace {

Tensor Matrix() { return Floats({2, 3}, {1, 2, 3, 4, 5, 6}); }

// The sequence "s" holds a scalar, a matrix and an empty vector.
GraphMaker WithRaggedSequence() {
  GraphMaker g;
  g.Initializer("a", Floats({}, {7})).Initializer("b", Matrix()).Initializer("c", Floats({0}, {}));
  return g.Node("SequenceConstruct", {"a", "b", "c"}, {"s"});
}

TEST(OnnxSequences, ItemsKeepTheirOwnShapes) {
  GraphMaker g = WithRaggedSequence();
  g.Input("at", TensorType(DType::kI64)).Node("SequenceAt", {"s", "at"}, {"y"}).Output("y");
  const Model model = g.Import();
  const auto at = [&](int64_t place) { return RunModel(model, {{"at", Longs({}, {place})}})[0]; };
  EXPECT_TRUE(Holds(at(0), "f32[]", {7}));
  EXPECT_TRUE(Holds(at(-2), "f32[2, 3]", {1, 2, 3, 4, 5, 6}));
  EXPECT_TRUE(Holds(at(2), "f32[0]", {}));
  EXPECT_TRUE(FailsWith([&] { at(3); }, {"outside the sequence"}));
  EXPECT_TRUE(FailsWith([&] { at(-4); }, {"outside the sequence"}));
}

TEST(OnnxSequences, FixedAndComputedPositionsAgree) {
  for (const bool is_fixed : {true, false}) {
    GraphMaker g = WithRaggedSequence();
    g.Input("x").Input("one", TensorType(DType::kI64)).Initializer("zero", Longs({}, {0}));
    Feeds feeds = {{"x", Floats({2}, {8, 9})}};
    if (is_fixed) g.Initializer("one", Longs({}, {1}));
    if (!is_fixed) feeds["one"] = Longs({}, {1});
    g.Node("SequenceInsert", {"s", "x", "one"}, {"longer"});
    g.Node("SequenceErase", {"longer", "zero"}, {"rest"}).Node("SequenceErase", {"rest"}, {"two"});
    g.Node("SequenceAt", {"two", "zero"}, {"first"}).Node("SequenceAt", {"two", "one"}, {"second"});
    g.Node("SequenceLength", {"two"}, {"length"}).Node("SequenceLength", {"s"}, {"old_length"});
    g.Output("first").Output("second").Output("length").Output("old_length");
    const std::vector<Tensor> y = RunModel(g.Import(), feeds);
    EXPECT_TRUE(Holds(y[0], "f32[2]", {8, 9}));
    EXPECT_TRUE(Holds(y[1], "f32[2, 3]", {1, 2, 3, 4, 5, 6}));
    EXPECT_TRUE(Holds(y[2], "i64[]", {2}));
    EXPECT_TRUE(Holds(y[3], "i64[]", {3}));
  }
}

// Cuts the matrix along its last axis, and gives the last item and all of them joined.
std::vector<Tensor> CutAndJoin(const Tensor& split, int keepdims, const Settings& join) {
  GraphMaker g;
  g.Input("x").Initializer("last", Longs({}, {-1}));
  if (split.defined()) g.Initializer("split", split);
  g.Node("SplitToSequence", {"x", split.defined() ? "split" : ""}, {"s"},
         {{"axis", -1}, {"keepdims", keepdims}});
  g.Node("SequenceAt", {"s", "last"}, {"item"}).Node("ConcatFromSequence", {"s"}, {"all"}, join);
  return RunModel(g.Output("item").Output("all").Import(), {{"x", Matrix()}});
}

TEST(OnnxSequences, SplitsBySizesAndJoins) {
  const std::vector<Tensor> columns = CutAndJoin({}, 0, {{"axis", 0}, {"new_axis", 1}});
  EXPECT_TRUE(Holds(columns[0], "f32[2]", {3, 6}));
  EXPECT_TRUE(Holds(columns[1], "f32[3, 2]", {1, 4, 2, 5, 3, 6}));
  EXPECT_TRUE(Holds(CutAndJoin(Longs({}, {1}), 0, {{"axis", 0}})[0], "f32[2]", {3, 6}));
  const std::vector<Tensor> chunks = CutAndJoin(Longs({}, {2}), 0, {{"axis", 1}});
  EXPECT_TRUE(Holds(chunks[0], "f32[2, 1]", {3, 6}));
  EXPECT_TRUE(Holds(chunks[1], "f32[2, 3]", {1, 2, 3, 4, 5, 6}));
  const std::vector<Tensor> listed = CutAndJoin(Longs({3}, {1, 0, 2}), 1, {{"axis", -1}});
  EXPECT_TRUE(Holds(listed[0], "f32[2, 2]", {2, 3, 5, 6}));
  EXPECT_TRUE(Holds(listed[1], "f32[2, 3]", {1, 2, 3, 4, 5, 6}));
  EXPECT_TRUE(FailsWith([] { CutAndJoin(Longs({2}, {1, 1}), 1, {{"axis", 1}}); }, {"add up"}));
  EXPECT_TRUE(FailsWith([] { CutAndJoin(Longs({}, {2}), 1, {{"axis", 0}}); }, {"fit together"}));
}

TEST(OnnxSequences, ALoopAppendsAndABranchChooses) {
  const auto grown = GraphMaker().Node("SequenceInsert", {"list", "item"}, {"out"}).Output("out");
  const auto kept = GraphMaker().Node("Identity", {"list"}, {"out"}).Output("out");
  GraphMaker body;
  body.Input("i", {}).Input("go", {}).Input("list", {});
  body.Node("Range", {"zero", "i", "one"}, {"item"}).Node("Equal", {"i", "two"}, {"skips"});
  body.Node("If", {"skips"}, {"next"},
            {{"then_branch", kept.graph()}, {"else_branch", grown.graph()}});
  body.Output("go").Output("next");
  GraphMaker g;
  g.Input("n", TensorType(DType::kI64)).Initializer("zero", Longs({}, {0}));
  g.Initializer("one", Longs({}, {1})).Initializer("two", Longs({}, {2}));
  g.Node("SequenceEmpty", {}, {"empty"}, {{"dtype", 7}});
  g.Node("Loop", {"n", "", "empty"}, {"all"}, {{"body", body.graph()}});
  const Model model =
      g.Node("ConcatFromSequence", {"all"}, {"y"}, {{"axis", 0}}).Output("y").Import();
  const auto run = [&](int64_t trips) { return RunModel(model, {{"n", Longs({}, {trips})}})[0]; };
  EXPECT_TRUE(Holds(run(5), "i64[8]", {0, 0, 1, 2, 0, 1, 2, 3}));
  EXPECT_TRUE(FailsWith([&] { run(0); }, {"the sequence is empty"}));
}

TEST(OnnxSequences, MapTakesEachItemAndWholeTensors) {
  GraphMaker body;
  body.Input("item").Input("shift").Node("Add", {"item", "shift"}, {"moved"});
  body.Node("ReduceSum", {"moved"}, {"sum"}, {{"keepdims", 0}}).Output("sum");
  GraphMaker g = WithRaggedSequence();
  g.Input("x").Node("SequenceMap", {"s", "x"}, {"sums"}, {{"body", body.graph()}});
  g.Node("ConcatFromSequence", {"sums"}, {"y"}, {{"axis", 0}, {"new_axis", 1}}).Output("y");
  EXPECT_TRUE(Holds(RunModel(g.Import(), {{"x", Floats({}, {10})}})[0], "f32[3]", {17, 81, 0}));
}

TEST(OnnxSequences, AnOptionalIsEmptyOnOnePath) {
  const auto full = GraphMaker().Node("Optional", {"x"}, {"out"}).Output("out");
  onnx::GraphProto empty = GraphMaker().Node("Optional", {}, {"out"}).Output("out").graph();
  onnx::AttributeProto& type = *empty.mutable_node(0)->add_attribute();
  type.set_name("type");
  type.set_type(onnx::AttributeProto::TYPE_PROTO);
  type.mutable_tp()->mutable_tensor_type()->set_elem_type(onnx::TensorProto::FLOAT);
  const auto run = [&](const char* reader, bool condition) {
    GraphMaker g;
    g.Input("x").Input("c", TensorType(DType::kBool));
    g.Node("If", {"c"}, {"maybe"}, {{"then_branch", full.graph()}, {"else_branch", empty}});
    g.Node(reader, {"maybe"}, {"y"}).Output("y");
    return RunModel(g.Import(), {{"x", Floats({1}, {3})}, {"c", Tensor::Scalar(condition)}})[0];
  };
  EXPECT_TRUE(Holds(run("OptionalHasElement", true), "bool[]", {1}));
  EXPECT_TRUE(Holds(run("OptionalHasElement", false), "bool[]", {0}));
  EXPECT_TRUE(Holds(run("OptionalGetElement", true), "f32[1]", {3}));
  EXPECT_TRUE(FailsWith([&] { run("OptionalGetElement", false); }, {"the optional is empty"}));
}

TEST(OnnxSequences, StayInsideTheModelAndAreNoTensors) {
  EXPECT_TRUE(FailsWith([] { WithRaggedSequence().Output("s").Import(); },
                        {"an output that is a sequence"}));
  EXPECT_TRUE(FailsWith([] { WithRaggedSequence().Node("Neg", {"s"}, {"y"}).Output("y").Import(); },
                        {"Neg whose input 0 is not a tensor"}));
  EXPECT_TRUE(FailsWith([] { Apply(11, "SequenceLength", {Matrix()}); },
                        {"a tensor in the place of a sequence"}));
}

}  // namespace
}  // namespace weir::onnx_test
