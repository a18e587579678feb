// Where oneDNN would not compute Weir's definition, it says why, and the result is still right.

#include <gmock/gmock.h>

#include "tests/operators/onednn/network.h"

namespace weir::onednn {
namespace {

using Ints = Attribute::Ints;

void ExpectRefusal(const std::string& reason, const std::string& type,
                   const std::vector<Shape>& shapes, const Attributes& attributes = {}) {
  SCOPED_TRACE(type);
  Network net(1);
  std::vector<Network::Value> inputs;
  for (const Shape& shape : shapes) inputs.push_back(net.Input(shape));
  const Network::Value y = net.Call(type, inputs, attributes);
  const PreparedProgram program = net.Prepare(y, {.opt_level = 0});
  EXPECT_THAT(Listing(program.Explain(net.feeds())), ::testing::HasSubstr("onednn: " + reason));
  EXPECT_TRUE(IsClose(program.Run(net.feeds())[0], y.expected));
}

TEST(OneDnnRefusals, OtherDTypes) {
  Builder builder;
  const std::string x = builder.Input("x", TensorType::Of(DType::kI32, {1}));
  builder.Output(builder.Call("add", {x, x}));
  const Model model = builder.Build();
  const Feeds feeds = {{"x", Tensor::FromValues<int32_t>({1}, {123456789})}};
  const Executor executor(CPUPlace(), {.use_mkldnn = true});
  EXPECT_THAT(executor.Explain(model.program, model.scope, feeds)[0].declined,
              ::testing::ElementsAre("onednn: needs f32, not i32"));
  EXPECT_EQ(executor.Run(model.program, model.scope, feeds)[0].values<int32_t>()[0], 246913578);
}

TEST(OneDnnRefusals, EmptyInputs) {
  ExpectRefusal("an input has no elements", "matmul", {{2, 0}, {0, 3}});
  ExpectRefusal("an input has no elements", "concat", {{2, 0}, {2, 3}}, {{"axis", 1}});
}

TEST(OneDnnRefusals, PoolingWindows) {
  ExpectRefusal("ceil_mode takes a window beyond the padding", "average_pool", {{1, 2, 6}},
                {{"kernel_shape", Ints{3}},
                 {"strides", Ints{2}},
                 {"ceil_mode", true},
                 {"count_include_pad", true}});
  ExpectRefusal("a window lies wholly in the padding", "max_pool", {{1, 2, 4}},
                {{"kernel_shape", Ints{2}}, {"pads", Ints{2, 0}}});
  // The taps fall on either side of the one element.
  ExpectRefusal("a window lies wholly in the padding", "max_pool", {{1, 2, 1}},
                {{"kernel_shape", Ints{2}}, {"pads", Ints{1, 1}}, {"dilations", Ints{2}}});
  ExpectRefusal("the window is so large", "global_average_pool", {{1, 1, 200, 200}});
}

TEST(OneDnnRefusals, Functions) {
  ExpectRefusal("clip's min is above its max", "clip", {{5}}, {{"min", 0.5}, {"max", -0.5}});
  ExpectRefusal("clip's min is above its max", "conv", {{1, 2, 3}, {2, 2, 1}},
                {{"activation", "clip"}, {"activation_alpha", 1.0}});
  ExpectRefusal("oneDNN's softplus gives negative results", "conv", {{1, 2, 3}, {2, 2, 1}},
                {{"activation", "softplus"}});
}

TEST(OneDnnRefusals, Broadcasts) {
  ExpectRefusal("the first operand broadcasts", "sub", {{3}, {2, 3}});
  ExpectRefusal("both operands broadcast", "add", {{2, 1}, {1, 3}});
  ExpectRefusal("a term broadcasts", "sum", {{2, 3}, {3}, {2, 3}});
  ExpectRefusal("the residual broadcasts", "conv", {{1, 2, 3}, {2, 2, 1}, {2}, {3}});
  ExpectRefusal("the bias is not a row", "linear", {{2, 3}, {3, 4}, {2, 1}});
  ExpectRefusal("the scale or the bias broadcasts", "layer_norm", {{2, 3}, {1}});
}

TEST(OneDnnRefusals, TooManyInputs) {
  ExpectRefusal("adds at most 16 terms", "sum", std::vector(17, Shape{3}));
  ExpectRefusal("takes at most 64 inputs", "concat", std::vector(65, Shape{3}), {{"axis", 0}});
}

}  // namespace
}  // namespace weir::onednn
