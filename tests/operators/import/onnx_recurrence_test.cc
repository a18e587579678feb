// Recurrent layers, Scan and a model's own functions.

#include <cmath>

#include "framework/tensor_values.h"
#include "tests/operators/import/onnx_runner.h"
#include "tests/support/expect_error.h"
#include "tests/support/gradient_check.h"

namespace weir::onnx_test {
namespace {

double Logistic(double x) { return 1 / (1 + std::exp(-x)); }

// Each step adds the input to twice the hidden value.
TEST(OnnxRecurrence, DirectionsLengthsAndLayouts) {
  const Tensor w = Floats({2, 1, 1}, {1, 1});
  const Tensor r = Floats({2, 1, 1}, {2, 2});
  const Tensor lengths = TensorOf<int>(DType::kI32, {2}, {3, 2});
  Settings settings = {{"direction", "bidirectional"}, {"activations", Words{{"Relu", "Relu"}}}};
  std::vector<Tensor> y =
      RunNode(14, "RNN", {Floats({3, 2, 1}, {1, 4, 2, 5, 3, 6}), w, r, {}, lengths}, settings, 2);
  EXPECT_TRUE(Holds(y[0], "f32[3, 2, 2, 1]", {1, 4, 17, 14, 4, 13, 8, 5, 11, 0, 3, 0}));
  EXPECT_TRUE(Holds(y[1], "f32[2, 2, 1]", {11, 13, 17, 14}));

  const Tensor initial = Floats({2, 2, 1}, {1, 2, 3, 4});
  y = RunNode(14, "RNN", {Floats({0, 2, 1}, {}), w, r, {}, {}, initial}, settings, 2);
  EXPECT_TRUE(Holds(y[0], "f32[0, 2, 2, 1]", {}));
  EXPECT_TRUE(Holds(y[1], "f32[2, 2, 1]", {1, 2, 3, 4}));

  settings["layout"] = 1;
  y = RunNode(14, "RNN", {Floats({2, 1, 1}, {10, 20}), w, r, {}, {}, initial}, settings, 2);
  EXPECT_TRUE(Holds(y[0], "f32[2, 1, 2, 1]", {12, 14, 26, 28}));
  EXPECT_TRUE(Holds(y[1], "f32[2, 2, 1]", {12, 14, 26, 28}));
}

TEST(OnnxRecurrence, ALengthMustFitTheInput) {
  const Tensor one = Floats({1, 1, 1}, {1});
  GraphMaker body;
  body.Input("item").Output("item");
  for (const int length : {-1, 2}) {
    const Tensor lengths = Longs({1}, {length});
    EXPECT_TRUE(FailsWith([&] { Apply(14, "RNN", {one, one, one, {}, lengths}); }, {"length"}));
    const Settings scan = {{"body", body.graph()}, {"num_scan_inputs", 1}};
    EXPECT_TRUE(FailsWith([&] { Apply(8, "Scan", {lengths, one}, scan); }, {"length"}));
  }
}

TEST(OnnxRecurrence, ClipAndNumbersOfActivations) {
  const Tensor one = Floats({1, 1, 1}, {1});
  EXPECT_TRUE(Holds(Apply(7, "RNN", {Floats({1, 1, 1}, {9}), one, one},
                          {{"clip", 2.0F},
                           {"activations", Words{{"Affine"}}},
                           {"activation_alpha", std::vector{3.0F}},
                           {"activation_beta", std::vector{1.0F}}}),
                    "f32[1, 1, 1, 1]", {7}));
}

TEST(OnnxRecurrence, GruResetsBeforeOrAfterItsProduct) {
  const Tensor one = Floats({1, 1, 1}, {1});
  const std::vector<Tensor> inputs = {one,
                                      Floats({1, 3, 1}, {1, -2, 0.5}),
                                      Floats({1, 3, 1}, {0.5, 1, 0.25}),
                                      Floats({1, 6}, {0, 0, 0.125, 0, 0, -1}),
                                      {},
                                      one};
  const double update = Logistic(1.5);
  const double reset = Logistic(-1);
  const auto blend = [&](double sum) { return (1 - update) * std::tanh(0.625 + sum) + update; };
  EXPECT_TRUE(Holds(Apply(14, "GRU", inputs), "f32[1, 1, 1, 1]", {blend(reset * 0.25 - 1)}));
  EXPECT_TRUE(Holds(Apply(14, "GRU", inputs, {{"linear_before_reset", 1}}), "f32[1, 1, 1, 1]",
                    {blend(reset * -0.75)}));
}

TEST(OnnxRecurrence, LstmGatesAndPeepholes) {
  const Tensor one = Floats({1, 1, 1}, {1});
  const std::vector<Tensor> inputs = {one,
                                      Floats({1, 4, 1}, {1, 2, -1, 0.5}),
                                      Floats({1, 4, 1}, {0, -1, 0, 0.25}),
                                      {},
                                      {},
                                      one,
                                      Floats({1, 1, 1}, {2}),
                                      Floats({1, 3}, {0.5, -1, 0.25})};
  for (const int coupled : {0, 1}) {
    const double forget = coupled == 1 ? 1 - Logistic(2) : Logistic(-0.5);
    const double cell = 2 * forget + Logistic(2) * std::tanh(0.75);
    const std::vector<Tensor> y = RunNode(14, "LSTM", inputs, {{"input_forget", coupled}}, 3);
    EXPECT_TRUE(Holds(y[1], "f32[1, 1, 1]", {Logistic(1 - cell) * std::tanh(cell)}));
    EXPECT_TRUE(Holds(y[2], "f32[1, 1, 1]", {cell}));
  }
}

TEST(OnnxRecurrence, WeightsAreParametersWithGradients) {
  const auto waves = [](const Shape& shape) {
    std::vector<double> values(shape.element_count());
    for (size_t i = 0; i < values.size(); ++i) values[i] = std::sin(1.7 * static_cast<double>(i));
    return Tensor::FromValues(shape, values);
  };
  for (const auto& [type, rows] : {std::pair{"RNN", 2}, {"GRU", 6}, {"LSTM", 8}}) {
    GraphMaker g;
    g.Input("x", {DType::kF64, {"time", "batch", 3}}).Initializer("w", waves({2, rows, 3}));
    g.Initializer("r", waves({2, rows, 2})).Initializer("b", waves({2, int64_t{2} * rows}));
    g.Node(type, {"x", "w", "r", "b"}, {"y"}, {{"direction", "bidirectional"}}).Output("y");
    const Model model = g.Import();
    for (const Persistable& weight : model.program.persistables()) {
      EXPECT_TRUE(weight.is_parameter) << weight.name;
    }
    EXPECT_TRUE(GradientsMatchDifferences(model, {{"x", waves({3, 2, 3})}})) << type;
  }
}

TEST(OnnxRecurrence, EveryStepIsTakenOnceWhateverTheLength) {
  const Tensor one = Floats({2, 1, 1}, {1, 1});
  const Settings counts = {{"direction", "bidirectional"},
                           {"activations", Words{{"Relu", "Relu"}}}};
  for (int64_t steps = 0; steps <= 12; ++steps) {
    std::vector<double> expected;
    for (int64_t time = 0; time < steps; ++time) {
      expected.push_back(static_cast<double>(time + 1));
      expected.push_back(static_cast<double>(steps - time));
    }
    const Tensor x = Floats({steps, 1, 1}, std::vector(steps, 1.0F));
    EXPECT_TRUE(Holds(Apply(14, "RNN", {x, one, one}, counts),
                      "f32[" + std::to_string(steps) + ", 2, 1, 1]", expected));
  }
}

TEST(OnnxRecurrence, LaterOpsKnowTheRanksOfItsResults) {
  GraphMaker g;
  g.Input("x", {DType::kF32, Dims(3)}).Initializer("one", Floats({1, 1, 1}, {1}));
  g.Node("RNN", {"x", "one", "one"}, {"all"}, {{"activations", Words{{"Relu"}}}});
  g.Node("Einsum", {"all", "all"}, {"y"}, {{"equation", "...c,...c"}}).Output("y");
  EXPECT_TRUE(
      Holds(RunModel(g.Import(), {{"x", Floats({2, 1, 1}, {1, 2})}})[0], "f32[2, 1, 1]", {1, 9}));
}

TEST(OnnxScan, AxesDirectionsAndNoIteration) {
  GraphMaker body;
  body.Input("sum").Input("item").Node("Add", {"sum", "item"}, {"next"}).Output("next");
  body.Node("Neg", {"next"}, {"shown"}).Output("shown", {DType::kF32, {2}});
  Settings settings = {{"body", body.graph()}, {"num_scan_inputs", 1}};
  const Tensor start = Floats({2}, {0, 10});
  const Tensor x = Floats({2, 2}, {1, 2, 3, 4});
  EXPECT_TRUE(
      Holds(RunNode(9, "Scan", {start, x}, settings, 2)[1], "f32[2, 2]", {-1, -12, -4, -16}));
  const std::vector<Tensor> none = RunNode(9, "Scan", {start, Floats({0, 2}, {})}, settings, 2);
  EXPECT_TRUE(Holds(none[0], "f32[2]", {0, 10}));
  EXPECT_TRUE(Holds(none[1], "f32[0, 2]", {}));
  for (const char* side : {"scan_input_", "scan_output_"}) {
    settings[std::string(side) + "axes"] = Ints{-1};
    settings[std::string(side) + "directions"] = Ints{1};
  }
  EXPECT_TRUE(
      Holds(RunNode(11, "Scan", {start, x}, settings, 2)[1], "f32[2, 2]", {-3, -2, -17, -14}));
}

TEST(OnnxScan, HasABatchAndLengthsInOpset8) {
  GraphMaker body;
  body.Input("sum").Input("item").Node("Add", {"sum", "item"}, {"next"});
  body.Output("next").Output("next");
  const std::vector<Tensor> y = RunNode(
      8, "Scan", {Longs({2}, {3, 2}), Floats({2}, {0, 10}), Floats({2, 3}, {1, 2, 3, 4, 5, 6})},
      {{"body", body.graph()}, {"num_scan_inputs", 1}, {"directions", Ints{1}}}, 2);
  EXPECT_TRUE(Holds(y[0], "f32[2]", {6, 19}));
  EXPECT_TRUE(Holds(y[1], "f32[2, 3]", {3, 5, 6, 15, 19, 0}));
}

onnx::FunctionProto& AddFunction(onnx::ModelProto& model, const std::string& name,
                                 const GraphMaker& body) {
  onnx::FunctionProto& function = *model.add_functions();
  function.set_name(name);
  function.set_domain("own");
  for (const auto& input : body.graph().input()) function.add_input(input.name());
  for (const auto& output : body.graph().output()) function.add_output(output.name());
  *function.mutable_node() = body.graph().node();
  return function;
}

TEST(OnnxFunctions, EachCallHasItsOwnValuesAndAttributes) {
  GraphMaker inner;
  inner.Input("x").Node("LeakyRelu", {"x"}, {"t"}, {{"alpha", 0.0F}});
  inner.Node("Constant", {}, {"c"}, {{"value", Floats({1}, {2})}});
  inner.Node("Mul", {"t", "c"}, {"y"}).Output("y").Output("x");
  GraphMaker outer;
  outer.Input("t").Node("Inner", {"t"}, {"x"}, {{"slope", 3.0F}}).InDomain("own").Output("x");
  GraphMaker g;
  g.Input("x").Node("Outer", {"x"}, {"t"}).InDomain("own").Named("first");
  g.Node("Inner", {"t"}, {"y", "same"}).InDomain("own").Output("y").Output("same");
  onnx::ModelProto proto = g.Proto();
  AddFunction(proto, "Outer", outer);
  AddFunction(proto, "Inner", inner)
      .mutable_node(0)
      ->mutable_attribute(0)
      ->set_ref_attr_name("slope");
  const Model model = ImportBytes(proto.SerializeAsString());
  const std::vector<Tensor> y = RunModel(model, {{"x", Floats({2}, {-1, 1})}});
  EXPECT_TRUE(Holds(y[0], "f32[2]", {-0.12, 4}));
  EXPECT_TRUE(Holds(y[1], "f32[2]", {-6, 2}));
  EXPECT_EQ(model.program.block(0).ops[0].name, "first/Inner/LeakyRelu");
}

TEST(OnnxFunctions, RecursionIsRefused) {
  GraphMaker g;
  g.Input("x").Node("Again", {"x"}, {"y"}).InDomain("own").Output("y");
  onnx::ModelProto proto = g.Proto();
  AddFunction(proto, "Again", g);
  EXPECT_TRUE(FailsWith([&] { ImportBytes(proto.SerializeAsString()); }, {"call themselves"}));
}

}  // namespace
}  // namespace weir::onnx_test
