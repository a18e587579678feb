// Single Paddle ops, with results worked out by hand.

#include <cmath>
#include <limits>

#include "tests/operators/import/paddle_maker.h"
#include "tests/support/expect_error.h"

namespace weir::paddle_test {
namespace {

using Result = ::testing::AssertionResult;
using Absent = std::monostate;
// A tensor is fed, and numbers come from constant ops.
using Operand = std::variant<Absent, Tensor, Tensors, Ints, int, double>;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

// A slot that is listed again holds a list.
Result Legacy(const std::string& type, const std::vector<std::pair<std::string, Tensor>>& inputs,
              const Settings& settings, const Tensor& expected) {
  LegacyMaker maker;
  Feeds feeds;
  Slots slots;
  for (const auto& [slot, tensor] : inputs) {
    const std::string name = "x" + std::to_string(feeds.size());
    maker.Input(name, TypeOf(tensor));
    feeds[name] = tensor;
    slots[slot].push_back(name);
  }
  maker.Declare("y", TypeOf(expected)).Op(type, slots, {{"Out", {"y"}}}, settings).Output("y");
  return Gives(maker.Load(), feeds, {expected}) << " for " << type;
}

// The results are one list, unless they are `apart`.
Result JsonMany(const std::string& type, const std::vector<Operand>& operands,
                const Settings& settings, const Tensors& expected, bool apart = false) {
  JsonMaker maker;
  Feeds feeds;
  const auto feed = [&](const Tensor& tensor) {
    const std::string name = "x" + std::to_string(feeds.size());
    feeds[name] = tensor;
    return maker.Input(name, TypeOf(tensor));
  };
  JsonMaker::Ids ids;
  for (const Operand& operand : operands) {
    int& id = ids.emplace_back(0);
    if (const auto* tensor = std::get_if<Tensor>(&operand)) id = feed(*tensor);
    if (const auto* list = std::get_if<Ints>(&operand)) id = maker.List(*list);
    if (const auto* number = std::get_if<int>(&operand)) id = maker.Full(*number, "int32");
    if (const auto* number = std::get_if<double>(&operand)) id = maker.Full(*number);
    if (const auto* tensors = std::get_if<Tensors>(&operand)) {
      JsonMaker::Ids parts;
      for (const Tensor& tensor : *tensors) parts.push_back(feed(tensor));
      id = maker.Op("0.combine", parts);
    }
  }
  std::vector<TensorType> types;
  for (const Tensor& tensor : expected) types.push_back(TypeOf(tensor));
  const int first = apart ? maker.Op("1." + type, ids, settings, types)
                          : maker.ListOp("1." + type, ids, settings, types);
  for (int i = 0; std::cmp_less(i, types.size()); ++i)
    maker.Output("y" + std::to_string(i), first + i, i);
  return Gives(maker.Load(), feeds, expected) << " for " << type;
}

Result Json(const std::string& type, const std::vector<Operand>& operands, const Settings& settings,
            const Tensor& expected) {
  return JsonMany(type, operands, settings, {expected}, true);
}

Result JsonApart(const std::string& type, const std::vector<Operand>& operands,
                 const Settings& settings, const Tensors& expected) {
  return JsonMany(type, operands, settings, expected, true);
}

TEST(PaddleRulesTest, FunctionsOfOneNumber) {
  struct Case {
    std::string legacy;
    std::string json;
    double x;
    double y;
  };
  const std::vector<Case> cases = {{"abs", "abs", -2, 2},
                                   {"ceil", "ceil", 1.2, 2},
                                   {"floor", "floor", -1.2, -2},
                                   {"round", "round", 2.6, 3},
                                   {"sign", "sign", -3, -1},
                                   {"square", "square", -3, 9},
                                   {"sqrt", "sqrt", 4, 2},
                                   {"rsqrt", "rsqrt", 4, 0.5},
                                   {"reciprocal", "reciprocal", 4, 0.25},
                                   {"exp", "exp", 1, std::exp(1)},
                                   {"log", "log", 2, std::log(2)},
                                   {"sin", "sin", 1, std::sin(1)},
                                   {"cos", "cos", 1, std::cos(1)},
                                   {"erf", "erf", 1, std::erf(1)},
                                   {"tanh", "tanh", 1, std::tanh(1)},
                                   {"relu", "relu", -1, 0},
                                   {"relu6", "relu6", 7, 6},
                                   {"leaky_relu", "leaky_relu", -1, -0.02},
                                   {"elu", "elu", -1, std::exp(-1) - 1},
                                   {"sigmoid", "sigmoid", std::log(3), 0.75},
                                   {"swish", "swish", std::log(3), 0.75 * std::log(3)},
                                   {"silu", "silu", std::log(3), 0.75 * std::log(3)},
                                   {"hard_swish", "hardswish", 1.5, 1.125},
                                   {"hard_sigmoid", "hardsigmoid", 1, 0.7},
                                   {"softplus", "softplus", 0, std::log(2)},
                                   {"mish", "mish", std::log(2), 0.8 * std::log(2)},
                                   {"gelu", "gelu", 1, (1 + std::erf(std::sqrt(0.5))) / 2},
                                   {"cosh", "cosh", std::log(2), 1.25},
                                   {"sinh", "sinh", std::log(2), 0.75},
                                   {"tan", "tan", 1, std::tan(1)},
                                   {"asin", "asin", 0.5, std::asin(0.5)},
                                   {"log2", "log2", 8, 3},
                                   {"log10", "log10", 100, 2},
                                   {"trunc", "trunc", -1.7, -1},
                                   {"logsigmoid", "logsigmoid", std::log(3), std::log(0.75)},
                                   {"softsign", "softsign", -3, -0.75},
                                   {"tanh_shrink", "tanh_shrink", 1, 1 - std::tanh(1)},
                                   {"celu", "celu", -1, std::exp(-1) - 1},
                                   {"hard_shrink", "hardshrink", 0.4, 0},
                                   {"softshrink", "softshrink", -2, -1.5},
                                   {"thresholded_relu", "thresholded_relu", 0.9, 0},
                                   {"increment", "increment", 3, 4},
                                   {"assign", "assign", 3, 3}};
  for (const Case& c : cases) {
    EXPECT_TRUE(Legacy(c.legacy, {{"X", F32({1}, {c.x})}}, {}, F32({1}, {c.y})));
    EXPECT_TRUE(Json(c.json, {F32({1}, {c.x})}, {}, F32({1}, {c.y})));
  }
}

TEST(PaddleRulesTest, EachFormatMeansWhatItsReleaseDid) {
  const Tensor halves = F32({3}, {2.5, -0.5, 1.5});
  EXPECT_TRUE(Legacy("round", {{"X", halves}}, {}, F32({3}, {3, -1, 2})));
  EXPECT_TRUE(Json("round", {halves}, {}, F32({3}, {2, 0, 2})));
  EXPECT_TRUE(
      Legacy("set_value", {{"Input", Counting({3})}, {"ValueTensor", F32({2}, {8, 9})}},
             {{"axes", Ints{0}}, {"starts", Ints{1}}, {"ends", Ints{-1}}, {"steps", Ints{-1}}},
             F32({3}, {9, 8, 2})));
  EXPECT_TRUE(Legacy("strided_slice", {{"Input", Counting({3})}, {"EndsTensor", I32({1}, {-1})}},
                     {{"axes", Ints{0}}, {"starts", Ints{1}}, {"strides", Ints{-1}}},
                     F32({2}, {1, 0})));
  EXPECT_TRUE(Json("strided_slice", {Counting({3}), Ints{1}, Ints{-1}, Ints{-1}},
                   {{"axes", Ints{0}}}, F32({0}, {})));
}

TEST(PaddleRulesTest, FunctionsOfTwoNumbers) {
  const Tensor a = I64({3}, {-7, 2, 3});
  const Tensor b = I64({3}, {2, 2, 1});
  const std::vector<std::tuple<std::string, std::string, Tensor>> cases = {
      {"elementwise_add", "add", I64({3}, {-5, 4, 4})},
      {"elementwise_sub", "subtract", I64({3}, {-9, 0, 2})},
      {"elementwise_mul", "multiply", I64({3}, {-14, 4, 3})},
      {"elementwise_div", "divide", I64({3}, {-3, 1, 3})},
      {"elementwise_floordiv", "floor_divide", I64({3}, {-4, 1, 3})},
      {"elementwise_mod", "remainder", I64({3}, {1, 0, 0})},
      {"elementwise_pow", "elementwise_pow", I64({3}, {49, 4, 3})},
      {"elementwise_max", "maximum", I64({3}, {2, 2, 3})},
      {"elementwise_min", "minimum", I64({3}, {-7, 2, 1})},
      {"equal", "equal", Bools({3}, {0, 1, 0})},
      {"not_equal", "not_equal", Bools({3}, {1, 0, 1})},
      {"less_than", "less_than", Bools({3}, {1, 0, 0})},
      {"less_equal", "less_equal", Bools({3}, {1, 1, 0})},
      {"greater_than", "greater_than", Bools({3}, {0, 0, 1})},
      {"greater_equal", "greater_equal", Bools({3}, {0, 1, 1})},
      {"logical_and", "logical_and", Bools({3}, {1, 1, 1})},
      {"bitwise_and", "bitwise_and", I64({3}, {0, 2, 1})},
      {"logical_xor", "logical_xor", Bools({3}, {0, 0, 0})}};
  for (const auto& [legacy, json, expected] : cases) {
    EXPECT_TRUE(Legacy(legacy, {{"X", a}, {"Y", b}}, {}, expected));
    EXPECT_TRUE(Json(json, {a, b}, {}, expected));
  }
}

TEST(PaddleRulesTest, AnAxisPlacesWhicheverOperandHasTheLowerRank) {
  const Tensor cube = Counting({1, 2, 2});
  const Tensor bias = F32({2}, {10, 20});
  EXPECT_TRUE(Legacy("elementwise_add", {{"X", cube}, {"Y", bias}}, {{"axis", 1}},
                     F32({1, 2, 2}, {10, 11, 22, 23})));
  EXPECT_TRUE(Legacy("elementwise_sub", {{"X", bias}, {"Y", cube}}, {{"axis", 1}},
                     F32({1, 2, 2}, {10, 9, 18, 17})));
  EXPECT_TRUE(Legacy("elementwise_add", {{"X", cube}, {"Y", bias}}, {{"axis", -1}},
                     F32({1, 2, 2}, {10, 21, 12, 23})));
}

TEST(PaddleRulesTest, ElementwiseSettings) {
  const Tensor x = F32({2}, {-1, 2});
  EXPECT_TRUE(Legacy("scale", {{"X", x}}, {{"scale", 2.0}, {"bias", 1.0}}, F32({2}, {-1, 5})));
  EXPECT_TRUE(Legacy("scale", {{"X", x}, {"ScaleTensor", F32({1}, {3})}}, {{"scale", 2.0}},
                     F32({2}, {-3, 6})));
  EXPECT_TRUE(
      Json("scale", {x, 2.0}, {{"bias", 1.0}, {"bias_after_scale", false}}, F32({2}, {0, 6})));
  EXPECT_TRUE(Json("clip", {x, -kInfinity, 1.0}, {}, F32({2}, {-1, 1})));
  EXPECT_TRUE(Legacy("clip", {{"X", x}, {"Min", F32({1}, {0})}}, {{"min", -9.0}, {"max", 1.0}},
                     F32({2}, {0, 1})));
  EXPECT_TRUE(Json("hardsigmoid", {x}, {{"slope", 0.1}, {"offset", 0.3}}, F32({2}, {0.2, 0.5})));
  EXPECT_TRUE(Json("leaky_relu", {x}, {{"negative_slope", 0.5}}, F32({2}, {-0.5, 2})));
  EXPECT_TRUE(Json("softplus", {x}, {{"beta", 2.0}, {"threshold", 1.0}},
                   F32({2}, {std::log1p(std::exp(-2)) / 2, 2})));
  EXPECT_TRUE(
      Json("selu", {x}, {{"alpha", 2.0}, {"scale", 3.0}}, F32({2}, {6 * std::expm1(-1), 6})));
  EXPECT_TRUE(Json("masked_fill", {x, Bools({2}, {0, 1}), 7.0}, {}, F32({2}, {-1, 7})));
  EXPECT_TRUE(Json("isinf", {F32({2}, {3e38, -kInfinity})}, {}, Bools({2}, {0, 1})));
  EXPECT_TRUE(Legacy("isfinite_v2", {{"X", F32({2}, {3e38, NAN})}}, {}, Bools({2}, {1, 0})));
  EXPECT_TRUE(Json("pow", {x}, {{"y", 3.0}}, F32({2}, {-1, 8})));
  EXPECT_TRUE(Json("add_n", {Tensors{x, x, x}}, {}, F32({2}, {-3, 6})));
  EXPECT_TRUE(Legacy("cast", {{"X", x}}, {{"in_dtype", 5}, {"out_dtype", 2}}, I32({2}, {-1, 2})));
  EXPECT_TRUE(Json("prelu", {F32({1, 2, 2}, {-1, -2, -1, 2}), F32({2}, {2, 3})},
                   {{"mode", "channel"}}, F32({1, 2, 2}, {-2, -4, -3, 2})));
}

TEST(PaddleRulesTest, DropoutScalesUnlessTrainingDid) {
  const Tensor x = F32({1}, {4});
  EXPECT_TRUE(
      Legacy("dropout", {{"X", x}}, {{"is_test", true}, {"dropout_prob", 0.25}}, F32({1}, {3})));
  EXPECT_TRUE(
      Json("dropout", {x, Absent(), 0.25}, {{"is_test", true}, {"mode", "upscale_in_train"}}, x));
}

TEST(PaddleRulesTest, Products) {
  const Tensor a = Counting({2, 2});
  EXPECT_TRUE(Legacy("matmul", {{"X", a}, {"Y", a}}, {{"transpose_X", true}, {"alpha", 0.5}},
                     F32({2, 2}, {2, 3, 3, 5})));
  EXPECT_TRUE(
      Legacy("matmul_v2", {{"X", a}, {"Y", a}}, {{"trans_y", true}}, F32({2, 2}, {1, 3, 3, 13})));
  EXPECT_TRUE(Json("matmul", {a, F32({2}, {1, 2})}, {{"transpose_y", true}}, F32({2}, {2, 8})));
  EXPECT_TRUE(
      Legacy("mul", {{"X", Counting({1, 2, 2})}, {"Y", Counting({4, 1})}}, {}, F32({1, 1}, {14})));
}

TEST(PaddleRulesTest, ProductsWithASum) {
  const Tensor a = Counting({2, 2});
  const Tensor row = F32({2}, {10, 20});
  EXPECT_TRUE(Json("einsum", {Tensors{a, row}}, {{"equation", "...j,j->..."}}, F32({2}, {20, 80})));
  EXPECT_TRUE(Json("dot", {a, a}, {}, F32({2}, {1, 13})));
  EXPECT_TRUE(
      Json("linear_v2", {a, a, row}, {{"transpose_weight", true}}, F32({2, 2}, {11, 23, 13, 33})));
  EXPECT_TRUE(
      Json("addmm", {row, a, a}, {{"alpha", 2.0}, {"beta", -1.0}}, F32({2, 2}, {-6, -14, 2, 2})));
}

TEST(PaddleRulesTest, Normalization) {
  const Tensor mean = F32({2}, {1, 2});
  const Tensor variance = F32({2}, {3, 15});
  const Tensor scale = F32({2}, {2, 8});
  const Tensor bias = F32({2}, {10, 20});
  const Tensor x = Counting({1, 2, 2});
  EXPECT_TRUE(Json("batch_norm_", {x, mean, variance, scale, bias},
                   {{"is_test", true}, {"epsilon", 1.0}}, F32({1, 2, 2}, {9, 10, 20, 22})));
  EXPECT_TRUE(
      Legacy("batch_norm",
             {{"X", x}, {"Mean", mean}, {"Variance", variance}, {"Scale", scale}, {"Bias", bias}},
             {{"is_test", true}, {"epsilon", 1.0}, {"data_layout", "NHWC"}},
             F32({1, 2, 2}, {9, 18, 11, 22})));
  const Tensor pairs = F32({1, 2, 2}, {0, 2, 0, 2});
  EXPECT_TRUE(Json("layer_norm", {pairs, Counting({4}), Absent()},
                   {{"begin_norm_axis", 1}, {"epsilon", 3.0}}, F32({1, 2, 2}, {0, 0.5, -1, 1.5})));
  EXPECT_TRUE(Json("instance_norm", {x, scale, bias}, {{"epsilon", 0.75}},
                   F32({1, 2, 2}, {9, 11, 16, 24})));
  EXPECT_TRUE(Json("group_norm", {x, scale, bias}, {{"groups", 1}, {"epsilon", 2.75}},
                   F32({1, 2, 2}, {8.5, 9.5, 22, 26})));
  EXPECT_TRUE(Json("softmax", {pairs}, {{"axis", 1}}, F32({1, 2, 2}, {0.5, 0.5, 0.5, 0.5})));
}

TEST(PaddleRulesTest, Convolution) {
  const Tensor x = F32({1, 1, 1, 3}, {1, 2, 3});
  const Tensor filter = F32({1, 1, 1, 2}, {1, 10});
  // Top, bottom, left, right.
  EXPECT_TRUE(Legacy("conv2d", {{"Input", x}, {"Filter", filter}}, {{"paddings", Ints{0, 1, 1, 0}}},
                     F32({1, 1, 2, 3}, {10, 21, 32, 0, 0, 0})));
  EXPECT_TRUE(Json("conv2d", {x, filter},
                   {{"padding_algorithm", "SAME"}, {"dilations", Ints{1, 2}}},
                   F32({1, 1, 1, 3}, {21, 32, 3})));
  EXPECT_TRUE(
      Json("depthwise_conv2d", {x.Reshaped({1, 1, 3, 1}), filter},
           {{"padding_algorithm", "VALID"}, {"paddings", Ints{1, 1}}, {"data_format", "NHWC"}},
           F32({1, 1, 2, 1}, {21, 32})));
  EXPECT_TRUE(
      Json("conv2d_transpose", {x, filter, Ints{}},
           {{"strides", Ints{1, 2}}, {"paddings", Ints{0, 1}}, {"output_padding", Ints{0, 1}}},
           F32({1, 1, 1, 5}, {10, 2, 20, 3, 30})));
  EXPECT_TRUE(Json("conv2d_transpose", {x, filter, Ints{1, 7}}, {{"strides", Ints{1, 2}}},
                   F32({1, 1, 1, 7}, {1, 10, 2, 20, 3, 30, 0})));
  EXPECT_TRUE(Json("conv2d_transpose", {x, filter, Ints{}}, {{"padding_algorithm", "SAME"}},
                   F32({1, 1, 1, 3}, {1, 12, 23})));
  EXPECT_TRUE(Json("unfold", {Counting({1, 2, 1, 3})}, {{"kernel_sizes", Ints{1, 2}}},
                   F32({1, 4, 2}, {0, 1, 1, 2, 3, 4, 4, 5})));
}

TEST(PaddleRulesTest, Pooling) {
  const Tensor x = F32({1, 1, 1, 5}, {2, 4, 6, 8, 10});
  const auto pool = [&](const Ints& kernel, Settings settings, const Reals& expected) {
    settings.emplace("pooling_type", "avg");
    return Json("pool2d", {x, kernel}, settings, F32({1, 1, 1, std::ssize(expected)}, expected));
  };
  const Ints strides = {1, 2};
  EXPECT_TRUE(pool({1, 2}, {{"strides", strides}, {"paddings", Ints{0, 1}}}, {2, 5, 9}));
  EXPECT_TRUE(pool({1, 2}, {{"strides", strides}, {"paddings", Ints{0, 1}}, {"exclusive", false}},
                   {1, 5, 9}));
  EXPECT_TRUE(pool({1, 2}, {{"strides", strides}, {"ceil_mode", true}}, {3, 7, 10}));
  EXPECT_TRUE(pool({1, 2},
                   {{"pooling_type", "max"}, {"padding_algorithm", "SAME"}, {"ceil_mode", true}},
                   {4, 6, 8, 10, 10}));
  EXPECT_TRUE(pool({1, 2},
                   {{"pooling_type", "max"},
                    {"strides", strides},
                    {"paddings", Ints{0, 1}},
                    {"ceil_mode", true}},
                   {2, 6, 10, std::numeric_limits<float>::lowest()}));
  // Padding at the end counts only as far as there is some at the start.
  EXPECT_TRUE(pool({1, 2},
                   {{"strides", strides}, {"padding_algorithm", "SAME"}, {"exclusive", false}},
                   {3, 7, 10}));
  EXPECT_TRUE(pool({1, 4},
                   {{"strides", strides}, {"padding_algorithm", "SAME"}, {"exclusive", false}},
                   {3, 7, 6}));
  EXPECT_TRUE(pool({1, 3}, {{"adaptive", true}}, {3, 6, 9}));
  EXPECT_TRUE(pool({1, 3}, {{"adaptive", true}, {"pooling_type", "max"}}, {4, 8, 10}));
  EXPECT_TRUE(pool({1, 1}, {{"adaptive", true}}, {6}));
  EXPECT_TRUE(pool({7, 7}, {{"pooling_type", "max"}, {"global_pooling", true}}, {10}));
}

TEST(PaddleRulesTest, Interpolation) {
  const Tensor x = F32({1, 1, 1, 2}, {0, 12});
  const auto row = [](const Reals& values) { return F32({1, 1, 1, std::ssize(values)}, values); };
  const Settings twice = {{"scale", Reals{1, 2}}, {"align_corners", false}};
  const auto with = [](Settings settings, const Settings& more) {
    settings.insert(more.begin(), more.end());
    return settings;
  };
  EXPECT_TRUE(Json("nearest_interp", {x}, with(twice, {{"interp_method", "nearest"}}),
                   row({0, 0, 12, 12})));
  EXPECT_TRUE(Json("bilinear_interp", {x}, with(twice, {{"align_mode", 0}}), row({0, 3, 9, 12})));
  EXPECT_TRUE(Json("bilinear_interp", {x}, with(twice, {{"align_mode", 1}}), row({0, 6, 12, 12})));
  EXPECT_TRUE(Json("bilinear_interp", {x, I32({2}, {1, 4})}, {{"align_corners", true}},
                   row({0, 4, 8, 12})));
  EXPECT_TRUE(Legacy("bilinear_interp_v2",
                     {{"X", x},
                      {"OutSize", I32({2}, {9, 9})},
                      {"SizeTensor", I32({1}, {1})},
                      {"SizeTensor", I32({1}, {3})}},
                     {{"out_h", 7}, {"out_w", 7}}, row({0, 6, 12})));
  // The corners are aligned unless the file says otherwise.
  const Tensor grid = F32({1, 1, 2, 2}, {0.5, 0, 2, 0});
  EXPECT_TRUE(Legacy("grid_sampler", {{"X", x}, {"Grid", grid}}, {}, row({9, 6})));
  EXPECT_TRUE(Json("grid_sample", {x, grid}, {{"align_corners", false}, {"padding_mode", "border"}},
                   row({12, 12})));
  // The second version samples by the scale, and the first by the sizes.
  EXPECT_TRUE(Legacy("bilinear_interp_v2", {{"X", x}},
                     {{"scale", Reals{1.6, 1.6}}, {"align_corners", false}}, row({0, 7.5, 12})));
  EXPECT_TRUE(Legacy("bilinear_interp", {{"X", x}}, {{"scale", 1.6}, {"align_corners", false}},
                     row({0, 8, 12})));
}

TEST(PaddleRulesTest, Reductions) {
  const Tensor x = Counting({2, 2});
  EXPECT_TRUE(Legacy("reduce_mean", {{"X", x}}, {}, F32({2}, {1, 2})));
  EXPECT_TRUE(Legacy("reduce_sum", {{"X", x}}, {{"reduce_all", true}}, F32({1}, {6})));
  EXPECT_TRUE(Json("sum", {Bools({3}, {1, 0, 1}), Ints{}}, {{"dtype", "Undefined(ALL_DTYPE)"}},
                   I64({}, {2})));
  EXPECT_TRUE(Json("max", {x, Ints{-1}}, {{"keepdim", true}}, F32({2, 1}, {1, 3})));
  EXPECT_TRUE(Json("mean", {x}, {{"axis", Ints{1}}}, F32({2}, {0.5, 2.5})));
  EXPECT_TRUE(Json("all", {Bools({2, 2}, {1, 0, 1, 1})}, {{"axis", Ints{1}}}, Bools({2}, {0, 1})));
  EXPECT_TRUE(Json("argmax", {x, 0}, {{"flatten", true}, {"dtype", "int32"}}, I32({}, {3})));
  EXPECT_TRUE(Json("argmin", {x, 1}, {{"keepdims", true}}, I64({2, 1}, {0, 0})));
  EXPECT_TRUE(Json("cumsum", {x, 1}, {{"reverse", true}}, F32({2, 2}, {1, 1, 5, 3})));
  EXPECT_TRUE(Json("p_norm", {F32({1, 2}, {3, -4})}, {{"porder", 2.0}}, F32({1}, {5})));
  EXPECT_TRUE(Json("p_norm", {F32({3}, {3, -4, 5})}, {{"porder", 3.0}}, F32({}, {6})));
  EXPECT_TRUE(Json("frobenius_norm", {x, Ints{0, 1}}, {}, F32({}, {std::sqrt(14)})));
  EXPECT_TRUE(Json("logsumexp", {F32({2, 2}, {100, 100, -kInfinity, -kInfinity})},
                   {{"axis", Ints{1}}}, F32({2}, {100 + std::log(2), -kInfinity})));
}

TEST(PaddleRulesTest, Sources) {
  EXPECT_TRUE(
      Legacy("fill_constant", {},
             {{"shape", Ints{1}}, {"dtype", 3}, {"value", 16777217.0}, {"str_value", "16777217"}},
             I64({1}, {16777217})));
  EXPECT_TRUE(Legacy("fill_constant", {{"ShapeTensor", I32({1}, {2})}},
                     {{"shape", Ints{-1}}, {"str_value", "-inf"}},
                     F32({2}, {-kInfinity, -kInfinity})));
  EXPECT_TRUE(
      Json("full_with_tensor", {F32({1}, {7}), Ints{2}}, {{"dtype", "int32"}}, I32({2}, {7, 7})));
  EXPECT_TRUE(Json("full_like", {Counting({2}), 1.0}, {{"dtype", "bool"}}, Bools({2}, {1, 1})));
  EXPECT_TRUE(Legacy(
      "assign_value", {},
      {{"shape", Ints{2, 1}}, {"dtype", 2}, {"int32_values", Ints{4, 5}}, {"fp32_values", Reals{}}},
      I32({2, 1}, {4, 5})));
  EXPECT_TRUE(Json("arange", {1, I64({1}, {6}), 2}, {{"dtype", "int64"}}, I64({3}, {1, 3, 5})));
  EXPECT_TRUE(Json("linspace", {1.0, 2.0, 3}, {}, F32({3}, {1, 1.5, 2})));
  EXPECT_TRUE(Json("eye", {1, 2}, {}, F32({1, 2}, {1, 0})));
  EXPECT_TRUE(Legacy("fill_constant_batch_size_like", {{"Input", Counting({2})}},
                     {{"shape", Ints{-1, 1}}, {"value", 7.0}}, F32({2, 1}, {7, 7})));
  EXPECT_TRUE(Json("one_hot", {I64({2}, {2, 0}), 3}, {}, F32({2, 3}, {0, 0, 1, 1, 0, 0})));
  const Tensor cold = F32({1, 2}, {0, 0});
  for (const double label : {-1.0, 2.0}) {
    const Tensor x = I64({1}, {label});
    EXPECT_TRUE(FailsWith([&] { (void)Json("one_hot", {x, 2}, {}, cold); }, {"out of range"}));
    EXPECT_TRUE(
        Legacy("one_hot_v2", {{"X", x}}, {{"depth", 2}, {"allow_out_of_range", true}}, cold));
  }
  EXPECT_TRUE(Legacy("shape", {{"Input", Counting({2, 3})}}, {}, I32({2}, {2, 3})));
  EXPECT_TRUE(JsonMany("meshgrid", {Tensors{F32({1}, {7}), Counting({2})}}, {},
                       {F32({1, 2}, {7, 7}), Counting({1, 2})}));
}

TEST(PaddleRulesTest, Shapes) {
  const Tensor x = Counting({2, 1, 3});
  EXPECT_TRUE(Legacy("reshape2",
                     {{"X", x}, {"ShapeTensor", I32({}, {0})}, {"ShapeTensor", I32({1}, {3})}},
                     {{"shape", Ints{-1, -1}}}, Counting({2, 3})));
  EXPECT_TRUE(Json("flatten", {x}, {{"start_axis", 0}, {"stop_axis", 1}}, Counting({2, 3})));
  EXPECT_TRUE(Json("flatten", {x}, {{"start_axis", 0}, {"stop_axis", -1}}, Counting({6})));
  EXPECT_TRUE(Json("squeeze", {x, Ints{0, 1}}, {}, Counting({2, 3})));
  EXPECT_TRUE(Json("squeeze", {x, Ints{}}, {}, Counting({2, 3})));
  EXPECT_TRUE(Json("unsqueeze", {Counting({2}), Ints{-1, 0, 0}}, {}, Counting({1, 1, 2, 1})));
  EXPECT_TRUE(Legacy("transpose2", {{"X", x}}, {{"axis", Ints{-1, 1, 0}}},
                     F32({3, 1, 2}, {0, 3, 1, 4, 2, 5})));
  const Tensor pair = Counting({2});
  EXPECT_TRUE(Json("concat", {Tensors{pair, pair}, 0}, {}, F32({4}, {0, 1, 0, 1})));
  EXPECT_TRUE(Json("stack", {Tensors{pair, pair}}, {{"axis", -1}}, F32({2, 2}, {0, 0, 1, 1})));
  EXPECT_TRUE(JsonMany("split", {Counting({3}), Ints{-1, 1}, 0}, {}, {pair, F32({1}, {2})}));
  EXPECT_TRUE(
      JsonMany("split_with_num", {Counting({4}), 0}, {{"num", 2}}, {pair, F32({2}, {2, 3})}));
  EXPECT_TRUE(JsonMany("unbind", {Counting({2, 2})}, {{"axis", 0}}, {pair, F32({2}, {2, 3})}));
  EXPECT_TRUE(Json("expand", {pair, Ints{2, -1}}, {}, F32({2, 2}, {0, 1, 0, 1})));
  EXPECT_TRUE(Json("expand", {pair, I64({2}, {2, -1})}, {}, F32({2, 2}, {0, 1, 0, 1})));
  EXPECT_TRUE(Json("tile", {pair, Ints{1, 2}}, {}, F32({1, 4}, {0, 1, 0, 1})));
  EXPECT_TRUE(Json("tile", {Counting({2, 1}), Ints{2}}, {}, F32({2, 2}, {0, 0, 1, 1})));
  EXPECT_TRUE(Json("pad", {Counting({1, 1}), 7.0}, {{"paddings", Ints{0, 1, 1, 0}}},
                   F32({2, 2}, {7, 0, 7, 7})));
  EXPECT_TRUE(Json("pad3d", {Counting({1, 1, 1, 1, 3}), Ints{2, 1, 0, 0, 0, 0}},
                   {{"mode", "reflect"}}, F32({1, 1, 1, 1, 6}, {2, 1, 0, 1, 2, 1})));
  EXPECT_TRUE(Json("pixel_shuffle", {Counting({1, 4, 1, 2})}, {{"upscale_factor", 2}},
                   F32({1, 1, 2, 4}, {0, 2, 1, 3, 4, 6, 5, 7})));
  EXPECT_TRUE(Json("pixel_unshuffle", {Counting({1, 1, 2, 4})}, {{"downscale_factor", 2}},
                   F32({1, 4, 1, 2}, {0, 2, 1, 3, 4, 6, 5, 7})));
  EXPECT_TRUE(Json("repeat_interleave", {pair}, {{"repeats", 2}}, F32({4}, {0, 0, 1, 1})));
  EXPECT_TRUE(JsonMany("broadcast_tensors", {Tensors{pair, Counting({2, 1})}}, {},
                       {F32({2, 2}, {0, 1, 0, 1}), F32({2, 2}, {0, 0, 1, 1})}));
  EXPECT_TRUE(Json("channel_shuffle", {Counting({1, 6, 1, 1})}, {{"groups", 2}},
                   F32({1, 6, 1, 1}, {0, 3, 1, 4, 2, 5})));
}

TEST(PaddleRulesTest, Indexing) {
  const Tensor x = Counting({4});
  const Settings index = {{"axes", Ints{0}}, {"decrease_axis", Ints{0}}};
  EXPECT_TRUE(Json("slice", {x, Ints{2}, Ints{3}}, index, F32({}, {2})));
  EXPECT_TRUE(Json("slice", {x, I64({1}, {-1}), I64({1}, {0})}, index, F32({}, {3})));
  EXPECT_TRUE(Legacy(
      "slice", {{"Input", x}},
      {{"axes", Ints{0}}, {"decrease_axis", Ints{0}}, {"starts", Ints{-1}}, {"ends", Ints{0}}},
      F32({1}, {3})));
  EXPECT_TRUE(Json("strided_slice", {x, Ints{3}, Ints{-5}, Ints{-2}}, {{"axes", Ints{0}}},
                   F32({2}, {3, 1})));
  EXPECT_TRUE(
      Legacy("strided_slice", {{"Input", x}},
             {{"axes", Ints{0}}, {"starts", Ints{1}}, {"ends", Ints{-1}}, {"strides", Ints{-1}}},
             F32({2}, {1, 0})));
  EXPECT_TRUE(Json("set_value_", {x, Ints{1}, Ints{4}, Ints{2}},
                   {{"axes", Ints{0}}, {"shape", Ints{1}}, {"values", Reals{9}}},
                   F32({4}, {0, 9, 2, 9})));
  EXPECT_TRUE(Json("set_value_with_tensor_", {x, F32({1}, {7}), Ints{}, Ints{}, Ints{}},
                   {{"axes", Ints{}}}, F32({4}, {7, 7, 7, 7})));
  const Tensor square = Counting({2, 2});
  EXPECT_TRUE(Json("set_value_with_tensor_", {square, F32({2}, {8, 9}), Ints{1}, Ints{2}, Ints{1}},
                   {{"axes", Ints{1}}, {"decrease_axes", Ints{1}}}, F32({2, 2}, {0, 8, 2, 9})));
  EXPECT_TRUE(Json("flip", {square}, {{"axis", Ints{-1}}}, F32({2, 2}, {1, 0, 3, 2})));
  EXPECT_TRUE(Json("roll", {x, Ints{5}}, {{"axis", Ints{0}}}, F32({4}, {3, 0, 1, 2})));
  const Tensor ids = I64({2}, {1, 0});
  EXPECT_TRUE(Json("embedding", {ids, square}, {{"padding_idx", 1}}, F32({2, 2}, {0, 0, 0, 1})));
  EXPECT_TRUE(Legacy("lookup_table", {{"Ids", ids.Reshaped({2, 1})}, {"W", square}}, {},
                     F32({2, 2}, {2, 3, 0, 1})));
  EXPECT_TRUE(Json("gather", {square, ids.Reshaped({2, 1}), 1}, {}, F32({2, 2}, {1, 0, 3, 2})));
  EXPECT_TRUE(Json("gather_nd", {square, ids}, {}, F32({}, {2})));
  EXPECT_TRUE(
      Json("take_along_axis", {square, ids.Reshaped({2, 1})}, {{"axis", 1}}, F32({2, 1}, {1, 2})));
  EXPECT_TRUE(Json("triu", {square}, {}, F32({2, 2}, {0, 1, 0, 3})));
  EXPECT_TRUE(Legacy("tril_triu", {{"X", square}}, {{"lower", true}, {"diagonal", -1}},
                     F32({2, 2}, {0, 0, 2, 0})));
  EXPECT_TRUE(Json("roll", {square, Ints{1}}, {}, F32({2, 2}, {3, 0, 1, 2})));
  EXPECT_TRUE(Json("index_sample", {square, ids.Reshaped({2, 1})}, {}, F32({2, 1}, {1, 2})));
}

TEST(PaddleRulesTest, SortingAndSearching) {
  const Tensor x = F32({3}, {5, 9, 2});
  EXPECT_TRUE(JsonApart("topk", {x, 2}, {}, {F32({2}, {9, 5}), I64({2}, {1, 0})}));
  EXPECT_TRUE(JsonApart("argsort", {x}, {}, {F32({3}, {2, 5, 9}), I64({3}, {2, 0, 1})}));
  const Tensor mask = Bools({2, 2}, {0, 1, 1, 1});
  EXPECT_TRUE(Json("nonzero", {mask}, {}, I64({3, 2}, {0, 1, 1, 0, 1, 1})));
  EXPECT_TRUE(Json("nonzero", {Bools({1, 2}, {0, 0})}, {}, I64({0, 2}, {})));
  EXPECT_TRUE(Json("masked_select", {Counting({2, 2}), mask}, {}, F32({3}, {1, 2, 3})));
}

TEST(PaddleRulesTest, Scattering) {
  const Tensor x = Counting({3});
  const Tensor twice = I64({2}, {2, 2});
  const Tensor updates = F32({2}, {10, 20});
  EXPECT_TRUE(Json("scatter", {x, twice, updates}, {}, F32({3}, {0, 1, 20})));
  EXPECT_TRUE(Json("scatter", {x, twice, updates}, {{"overwrite", false}}, F32({3}, {0, 1, 30})));
  EXPECT_TRUE(
      Json("scatter_nd_add", {x, twice.Reshaped({2, 1}), updates}, {}, F32({3}, {0, 1, 32})));
  EXPECT_TRUE(Json("put_along_axis", {x, twice, updates}, {{"axis", 0}, {"reduce", "mul"}},
                   F32({3}, {0, 1, 400})));
  EXPECT_TRUE(Json("index_put",
                   {Counting({2, 2}), Tensors{I64({2}, {0, 1}), I64({1}, {1})}, updates}, {},
                   F32({2, 2}, {0, 10, 2, 20})));
  EXPECT_TRUE(Json("index_put", {x, Tensors{Bools({3}, {1, 0, 1})}, 9.0}, {}, F32({3}, {9, 1, 9})));
}

TEST(PaddleRulesTest, SuppressionDropsOverlapsWithinAClassAndTheBackground) {
  const Tensor boxes = F32({1, 3, 4}, {0, 0, 10, 10, 0, 0, 10, 9, 20, 20, 30, 30});
  const Tensor scores = F32({1, 3, 3}, {1, 1, 1, 0.9, 0.8, 0.7, 0.1, 0.75, 0.1});
  const auto with = [](int keep, double threshold) {
    return Settings{{"score_threshold", threshold}, {"nms_top_k", -1}, {"keep_top_k", keep}};
  };
  EXPECT_TRUE(JsonApart("multiclass_nms3", {boxes, scores}, with(2, 0.5),
                        {F32({2, 6}, {1, 0.9, 0, 0, 10, 10, 2, 0.75, 0, 0, 10, 9}),
                         I32({2, 1}, {0, 1}), I32({1}, {2})}));
  EXPECT_TRUE(JsonApart("multiclass_nms3", {boxes, scores}, with(-1, 0.95),
                        {F32({0, 6}, {}), I32({0, 1}, {}), I32({1}, {0})}));
}

// One cell of a 32 x 32 input, whose box is centred and as large as its anchor.
TEST(PaddleRulesTest, YoloBoxesAreScaledToTheImage) {
  EXPECT_TRUE(JsonApart("yolo_box",
                        {F32({1, 6, 1, 1}, {0, 0, 0, 0, 0, std::log(3)}), I32({1, 2}, {64, 128})},
                        {{"anchors", Ints{8, 48}}, {"class_num", 1}},
                        {F32({1, 1, 4}, {48, 0, 80, 63}), F32({1, 1, 1}, {0.375})}));
}

// Sequences of one feature, and one hidden value.
TEST(PaddleRulesTest, RecurrentLayers) {
  const Tensor zero = F32({1}, {0});
  const auto matrix = [](const Reals& values) { return F32({std::ssize(values), 1}, values); };
  const Tensors cells = {matrix({1}), matrix({2}), matrix({1}), matrix({10}),
                         zero,        zero,        zero,        zero};
  EXPECT_TRUE(Json(
      "rnn", {F32({3, 1, 1}, {1, 2, 3}), Tensors{F32({2, 1, 1}, {0, 0})}, cells, I32({1}, {2})},
      {{"mode", "RNN_RELU"}, {"is_bidirec", true}}, F32({3, 1, 2}, {1, 21, 4, 2, 0, 0})));

  // The sigmoids of these are 3/4, 1/4 and 1/2.
  const double high = std::log(3);
  const Tensor one = F32({1, 1, 1}, {1});
  const Tensor none = F32({4}, {0, 0, 0, 0});
  const Tensors lstm = {matrix({high, -high, 1, 0}), none.Reshaped({4, 1}), none, none};
  EXPECT_TRUE(Json("rnn", {one, Tensors{one, one}, lstm}, {{"mode", "LSTM"}},
                   F32({1, 1, 1}, {std::tanh(0.25 + 0.75 * std::tanh(1)) / 2})));
  const std::vector<Operand> too_long = {one, Tensors{one, one}, lstm, I32({1}, {2})};
  EXPECT_TRUE(FailsWith([&] { (void)Json("rnn", too_long, {{"mode", "LSTM"}}, one); }, {"length"}));
  const Tensors gru = {matrix({high, -high, 1}), matrix({0, 0, 1}), F32({3}, {0, 0, 0}),
                       F32({3}, {0, 0, -3})};
  EXPECT_TRUE(Json("rnn", {one, Tensors{one}, gru}, {{"mode", "GRU"}},
                   F32({1, 1, 1}, {0.25 + 0.75 * std::tanh(-0.5)})));
}

}  // namespace
}  // namespace weir::paddle_test
