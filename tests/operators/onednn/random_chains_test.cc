// Seeded chains of random ops that mix layouts and libraries, against the f64 kernels.

#include <gmock/gmock.h>

#include <cmath>
#include <set>

#include "platform/onednn/version.h"
#include "tests/operators/onednn/network.h"

namespace weir::onednn {
namespace {

using Value = Network::Value;
using Ints = Attribute::Ints;

constexpr uint32_t kSeeds = 150;

std::string AnyLibrary(Network& net) { return net.OneIn(5) ? "cpu" : "onednn"; }

int64_t AnyChannels(Network& net) { return net.Pick({1, 3, 5, 8, 8, 12, 16, 16, 24, 32}); }

void AddActivation(Network& net, Attributes& attributes) {
  attributes["activation"] =
      net.Pick({"", "", "relu", "leaky_relu", "elu", "clip", "sigmoid", "tanh", "gelu", "gelu_tanh",
                "silu", "hard_sigmoid", "hard_swish"});
  attributes["activation_alpha"] = 0.125;
  attributes["activation_beta"] = 0.75;
}

// A pooling's padding stays smaller than its window, and a convolution's need not.
Attributes AnyWindow(Network& net, const Shape& x, bool pooling, Ints& kernel) {
  Ints strides, dilations, pads, pads_at_end;
  const bool pointwise = !pooling && net.OneIn(4);
  for (size_t axis = 2; axis < x.rank(); ++axis) {
    const int64_t size = pointwise ? 1 : net.Between(1, std::min<int64_t>(x[axis], 4));
    const int64_t most_padding = pooling || !net.OneIn(8) ? size - 1 : size + 1;
    kernel.push_back(size);
    strides.push_back(net.Pick({1, 1, 1, 2, 3}));
    dilations.push_back(2 * size <= x[axis] && net.OneIn(4) ? 2 : 1);
    pads.push_back(net.Between(0, most_padding));
    pads_at_end.push_back(net.Between(0, most_padding));
  }
  pads.insert(pads.end(), pads_at_end.begin(), pads_at_end.end());
  return {{"strides", strides}, {"dilations", dilations}, {"pads", pads}};
}

Value AnyConv(Network& net, const Value& x) {
  const int64_t channels = x.shape()[1];
  const int64_t groups = net.Pick<int64_t>({1, 1, channels, channels % 2 == 0 ? 2 : 1});
  const int64_t filters = groups * (groups > 2 ? net.Pick({1, 1, 1, 2}) : AnyChannels(net));
  Ints kernel;
  Attributes attributes = AnyWindow(net, x.shape(), false, kernel);
  attributes["group"] = groups;
  AddActivation(net, attributes);
  Shape shape = {filters, channels / groups};
  for (const int64_t size : kernel) shape.push_back(size);
  const float bound = 1.5F / std::sqrt(static_cast<float>(shape.element_count()) / filters);
  std::vector<Value> inputs = {x, net.InputOrParameter(shape, -bound, bound)};
  inputs.push_back(net.OneIn(3) ? Value{} : net.InputOrParameter({filters}));
  Value y = net.Call("conv", inputs, attributes, AnyLibrary(net));
  if (net.OneIn(2)) return y;
  // The same again with a residual, which it may write over unless that is read afterwards.
  inputs.push_back(y);
  const Value z = net.Call("conv", inputs, attributes, AnyLibrary(net));
  return net.OneIn(2) ? z : net.Call("sub", {z, y});
}

Value AnyPool(Network& net, const Value& x) {
  if (net.OneIn(5)) return net.Call("mul", {net.Call("global_average_pool", {x}), x});
  Ints kernel;
  Attributes attributes = AnyWindow(net, x.shape(), true, kernel);
  attributes["kernel_shape"] = kernel;
  const bool ceil_mode = net.OneIn(2);
  attributes["ceil_mode"] = ceil_mode;
  if (net.OneIn(2)) return net.Call("max_pool", {x}, attributes, AnyLibrary(net));
  attributes["count_include_pad"] = !ceil_mode && net.OneIn(2);
  return net.Call("average_pool", {x}, attributes, AnyLibrary(net));
}

// A shape that broadcasts to `shape`.
Shape AnyPart(Network& net, const Shape& shape) {
  const bool per_channel = net.OneIn(3);
  Shape part;
  for (size_t axis = 0; axis < shape.rank(); ++axis) {
    const bool keep = per_channel ? axis == 1 : net.OneIn(2);
    if (keep || part.rank() > 0 || net.OneIn(2)) part.push_back(keep ? shape[axis] : 1);
  }
  return part;
}

Value AnyBinary(Network& net, const Value& x) {
  const std::string type = net.Pick({"add", "sub", "mul", "div", "max", "min"});
  const Shape shape = net.OneIn(4) ? x.shape() : AnyPart(net, x.shape());
  const Value other = net.InputOrParameter(shape, type == "div" ? 0.5 : -1, 1);
  const bool swap = type != "sub" && type != "div" && net.OneIn(2);
  return net.Call(type, {swap ? other : x, swap ? x : other}, {}, AnyLibrary(net));
}

Value AnyUnary(Network& net, const Value& x) {
  return net.Call(net.Pick({"relu", "tanh", "neg", "abs", "gelu", "hard_swish"}), {x}, {},
                  AnyLibrary(net));
}

Value AnyBatchNorm(Network& net, const Value& x) {
  const Shape shape = {x.shape()[1]};
  return net.Call("batch_norm",
                  {x, net.Parameter(shape), net.Parameter(shape), net.InputOrParameter(shape),
                   net.Parameter(shape, 0.5, 2)},
                  {{"epsilon", 0.01}}, AnyLibrary(net));
}

Value AnySum(Network& net, const Value& x) {
  std::vector<Value> terms = {x};
  for (int64_t more = net.Between(2, 4); more > 0; --more) {
    terms.push_back(net.OneIn(3) ? x : net.OneIn(2) ? AnyUnary(net, x) : net.Input(x.shape()));
  }
  return net.Call("sum", terms);
}

Value AnyConcat(Network& net, const Value& x) {
  const int64_t last = static_cast<int64_t>(x.shape().rank()) - 1;
  const int64_t axis = net.OneIn(2) ? std::min<int64_t>(1, last) : net.Between(0, last);
  Shape other = x.shape();
  other[axis] = axis == 1 ? AnyChannels(net) : 2;
  return net.Call("concat", {net.Input(other), net.OneIn(2) ? x : AnyUnary(net, x)},
                  {{"axis", axis}});
}

Value AnyMatmul(Network& net, const Value& x) {
  const size_t rank = x.shape().rank();
  const bool transpose_a = rank > 1 && net.OneIn(3);
  const bool transpose_b = net.OneIn(2);
  const int64_t k = x.shape()[rank - (transpose_a ? 2 : 1)];
  const int64_t n = net.Pick({1, 7, 16, 50});
  Shape b;
  for (size_t axis = net.OneIn(2) ? rank : 0; axis + 2 < rank; ++axis) {
    b.push_back(net.OneIn(2) ? 1 : x.shape()[axis] == 1 ? 3 : x.shape()[axis]);
  }
  const bool is_vector = b.rank() == 0 && rank > 1 && net.OneIn(8);
  if (!is_vector) b.push_back(transpose_b ? n : k);
  b.push_back(transpose_b || is_vector ? k : n);
  return net.Call("matmul", {x, net.InputOrParameter(b, -0.3, 0.3)},
                  {{"transpose_a", transpose_a}, {"transpose_b", transpose_b}}, AnyLibrary(net));
}

Value AnyLinear(Network& net, const Value& x) {
  Shape product = x.shape();
  const int64_t n = net.Pick({1, 7, 16, 50});
  const int64_t k = std::exchange(product[product.rank() - 1], n);
  const bool transpose = net.OneIn(2);
  Attributes attributes = {{"transpose_b", transpose}};
  AddActivation(net, attributes);
  std::vector<Value> inputs = {
      x, net.InputOrParameter(transpose ? Shape{n, k} : Shape{k, n}, -0.3, 0.3)};
  inputs.push_back(net.OneIn(3) ? Value{} : net.Parameter({n}));
  if (net.OneIn(2)) {
    const Value residual = net.Input(product);
    inputs.push_back(net.OneIn(2) ? residual : AnyUnary(net, residual));
  }
  return net.Call("linear", inputs, attributes, AnyLibrary(net));
}

Value AnyRowFunction(Network& net, const Value& x) {
  const int64_t axis = net.Between(0, static_cast<int64_t>(x.shape().rank()) - 1);
  if (net.OneIn(2)) return net.Call("softmax", {x}, {{"axis", axis}});
  const Shape row(std::span(x.shape().begin() + axis, x.shape().end()));
  std::vector<Value> inputs = {x, net.OneIn(3) ? Value{} : net.Parameter(row)};
  inputs.push_back(net.OneIn(3) ? Value{} : net.Parameter(row));
  // A large epsilon, or a row of nearly equal elements would magnify earlier rounding.
  return net.Call("layer_norm", inputs, {{"axis", axis}, {"epsilon", 0.25}});
}

// Adds the kernels that served to `kernels`.
void Check(Network& net, const Value& output, std::set<std::string>& kernels) {
  const PreparedProgram program =
      net.Prepare(output, {.threads = net.Pick({1, 2, 3}), .opt_level = net.Pick({0, 1})});
  const std::vector<StepInfo> steps = program.Explain(net.feeds());
  ASSERT_TRUE(IsClose(program.Run(net.feeds())[0], output.expected)) << Listing(steps);
  for (const StepInfo& step : steps) {
    kernels.insert(step.kernel);
    if (step.type == "reorder" || !step.sources[0].starts_with("onednn_")) continue;
    if (step.type == "gelu" && EffectiveInstructionSet() == InstructionSet::kAvx512) continue;
    ASSERT_EQ(step.library, "onednn") << step.name << Listing(steps);
  }
}

TEST(OneDnnChains, ImageOpsMatchF64) {
  std::set<std::string> kernels;
  for (uint32_t seed = 0; seed < kSeeds; ++seed) {
    SCOPED_TRACE(seed);
    Network net(seed);
    Shape shape = {net.Between(1, 2), AnyChannels(net)};
    const int axes = net.Pick({1, 2, 2, 3});
    for (int axis = 0; axis < axes; ++axis) shape.push_back(net.Between(1, axes == 3 ? 6 : 15));
    Value x = net.Input(shape);
    if (!net.OneIn(5)) x = AnyConv(net, x);
    for (int link = 0; link < 4; ++link) {
      x = net.Pick({AnyConv, AnyPool, AnyPool, AnyBinary, AnyUnary, AnyBatchNorm, AnySum,
                    AnyConcat})(net, x);
    }
    Check(net, x, kernels);
  }
  EXPECT_THAT(kernels, ::testing::IsSupersetOf({"onednn_conv", "onednn_pool", "onednn_binary",
                                                "onednn_unary", "onednn_batch_norm", "onednn_sum",
                                                "onednn_concat"}));
}

TEST(OneDnnChains, MatrixOpsMatchF64) {
  std::set<std::string> kernels;
  for (uint32_t seed = 0; seed < kSeeds; ++seed) {
    SCOPED_TRACE(seed);
    Network net(seed);
    Shape shape;
    for (int64_t left = net.Between(1, 5); left > 0; --left) {
      shape.push_back(net.Between(1, left > 2 ? 3 : 40));
    }
    Value x = net.Input(shape);
    for (int link = 0; link < 4; ++link) {
      x = net.Pick({AnyMatmul, AnyMatmul, AnyLinear, AnyBinary, AnyRowFunction, AnyConcat})(net, x);
    }
    Check(net, x, kernels);
  }
  EXPECT_THAT(kernels, ::testing::IsSupersetOf({"onednn_matmul", "onednn_binary", "onednn_row_norm",
                                                "onednn_softmax"}));
}

}  // namespace
}  // namespace weir::onednn
