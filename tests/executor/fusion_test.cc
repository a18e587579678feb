#include <gmock/gmock.h>

#include "tests/support/models.h"

namespace weir {
namespace {

struct FusionCase {
  std::string name;
  // Inputs whose names start with `w` become weights.
  std::string text;
  std::vector<std::string> steps;
};

void PrintTo(const FusionCase& test, std::ostream* stream) { *stream << test.name; }

const std::string kConv = R"(
    input x: f32[2, 8, 6, 6]; input w: f32[8, 8, 3, 3]; input wb: f32[8]
    c = conv(x, w, wb, pads = [1, 1, 1, 1])
    )";
const std::string kStatistics =
    "input w1: f32[8]; input w2: f32[8]; input w3: f32[8]; input w4: f32[8]\n";
const std::string kRows = R"(
    input x: f32[3, 5, 16]; input ws: f32[16]; input wb: f32[16]
    last = constant(value = i64[1] {-1}); eps = constant(value = f32[] {0.01})
    one = constant(value = f32[] {1}); two = constant(value = f32[] {2}); half = constant(value = f32[] {0.5})
    )";
const std::string kLayerNorm = kRows + R"(
    m = reduce_mean(x, last); d = sub(x, m); p = pow(d, two); v = reduce_mean(p, last)
    e = add(v, eps); r = sqrt(e); n = div(d, r); s = mul(ws, n); y = add(s, wb)
    )";
const std::string kHeads = R"(
    input q: f32[2, 3, 7, 8]; input k: f32[2, 9, 3, 8]; input v: f32[2, 3, 9, 4]; input mask: f32[2, 1, 1, 9]
    c = constant(value = f32[] {0.6}); zero = constant(value = f32[] {0})
    kt = transpose(k, perm = [0, 2, 3, 1])
    )";

std::vector<FusionCase> Cases() {
  return {
      {"ConvNormResidualRelu",
       kConv + kStatistics +
           "n = batch_norm(c, w1, w2, w3, w4); a = add(x, n); y = relu(a); output y",
       {"conv"}},
      {"SharedFiltersAreFoldedApart",
       kConv + kStatistics + "n = batch_norm(c, w1, w2, w3, w4); d = conv(x, w); output n, d",
       {"conv", "conv"}},
      {"ConvBiasClip",
       kConv + "input wc: f32[8, 1, 1]; a = add(c, wc); y = clip(a, min = -1, max = 2); output y",
       {"conv"}},
      {"ARowIsNoBiasForAConv",
       kConv + "input wr: f32[6]; y = add(c, wr); output y",
       {"conv", "add"}},
      {"NothingFoldsThroughAnActivation",
       kConv + kStatistics + "r = relu(c); n = batch_norm(r, w1, w2, w3, w4); output n",
       {"conv", "batch_norm"}},
      {"NoResidualAfterAnActivation",
       kConv + "r = relu(c); y = add(r, x); output y",
       {"conv", "add"}},
      {"AFetchedValueStays", kConv + "y = relu(c); output y, c", {"conv", "relu"}},
      {"AValueAddedToItselfStays", kConv + "y = add(c, c); output y", {"conv", "add"}},
      {"AResidualThatIsAlsoTheInput",
       kConv + "d = conv(c, w, pads = [1, 1, 1, 1]); y = add(d, c); output y",
       {"conv", "conv"}},
      {"ACapturedValueStays",
       kConv + "t = constant(value = bool[] {true}); r = relu(c); y = if(t) { output c } else { "
               "output r }; output y",
       {"conv", "relu", "if"}},
      {"MeanOfPixels",
       kConv + "a = constant(value = i64[2] {-1, 2}); y = reduce_mean(c, a, keepdims = false); "
               "output y",
       {"conv", "global_average_pool"}},
      {"LinearBiasGelu",
       kRows + R"(
           input w: f32[16, 16]; root = constant(value = f32[] {1.4142135})
           p = matmul(x, w); h = add(wb, p)
           d = div(h, root); e = erf(d); a = add(e, one); m = mul(h, a); y = mul(m, half); output y)",
       {"linear"}},
      {"NearlyGeluIsAChain",
       kRows + R"(
           root = constant(value = f32[] {1.414})
           d = div(x, root); e = erf(d); a = add(e, one); m = mul(x, a); y = mul(m, half); output y)",
       {"fused_elementwise"}},
      {"GeluTanh",
       kRows + R"(
           three = constant(value = f32[] {3}); k = constant(value = f32[] {0.044715}); s = constant(value = f32[] {0.7978845608})
           h = mul(x, half); p = pow(x, three); q = mul(k, p); a = add(x, q); b = mul(a, s); t = tanh(b)
           u = add(one, t); y = mul(h, u); output y)",
       {"gelu_tanh"}},
      {"Silu", kRows + "s = sigmoid(x); y = mul(s, x); output y", {"silu"}},
      {"LayerNorm", kLayerNorm + "output y", {"layer_norm"}},
      {"LayerNormWhoseMeanIsFetched",
       kLayerNorm + "output y, m",
       {"reduce_mean", "sub", "rms_norm", "add"}},
      {"RmsNorm",
       kRows + R"(
           p = pow(x, two); v = reduce_mean(p, last); e = add(v, eps); r = sqrt(e); i = reciprocal(r)
           n = mul(x, i); y = mul(ws, n); output y)",
       {"rms_norm"}},
      {"NoNormOverAnInnerAxis",
       kRows + R"(
           axis = constant(value = i64[1] {1})
           p = mul(x, x); v = reduce_mean(p, axis); e = add(v, eps); r = sqrt(e); y = div(x, r); output y)",
       {"mul", "reduce_mean", "fused_elementwise", "div"}},
      {"Attention",
       kHeads + "s = matmul(q, kt); d = div(s, c); m = add(d, mask); p = softmax(m); y = matmul(p, "
                "v); output y",
       {"transpose", "attention"}},
      {"AttentionAsPyTorchWritesIt",
       kHeads + R"(
           qs = mul(q, c); ks = mul(kt, c); s = matmul(qs, ks); m = add(s, mask); p = softmax(m, axis = 3)
           bad = is_nan(p); safe = where(bad, zero, p); y = matmul(safe, v); output y)",
       {"transpose", "attention"}},
      {"AttentionTakesInItsTransposes",
       R"(
           input q: f32[2, 7, 3, 8]; input k: f32[2, 9, 3, 8]; input v: f32[2, 9, 3, 4]
           stack = constant(value = i64[3] {-1, 9, 8}); back = constant(value = i64[4] {2, 3, 8, 9})
           qh = transpose(q, perm = [0, 2, 1, 3]); kh = transpose(k, perm = [0, 2, 1, 3])
           vh = transpose(v, perm = [0, 2, 1, 3])
           ks = reshape(kh, stack); kst = transpose(ks, perm = [0, 2, 1]); kt = reshape(kst, back)
           s = matmul(qh, kt); p = softmax(s); yh = matmul(p, vh)
           y = transpose(yh, perm = [0, 2, 1, 3]); output y)",
       {"attention"}},
      {"ReshapesThatMoveElementsStayAroundATranspose",
       R"(
           input x: f32[2, 3, 4, 6]
           stack = constant(value = i64[3] {-1, 6, 4}); back = constant(value = i64[4] {2, 3, 6, 4})
           s = reshape(x, stack); t = transpose(s, perm = [0, 2, 1]); y = reshape(t, back); output y)",
       {"transpose"}},
      {"NoAttentionOverQueries",
       kHeads + "s = matmul(q, kt); p = softmax(s, axis = 2); y = matmul(p, v); output y",
       {"transpose", "matmul", "softmax", "matmul"}},
      {"NoAttentionOverQueriesWithAMaskOfUnknownRank",
       kHeads + R"(
           no = constant(value = bool[] {false}); looped = while(no, mask) { input state; output no, state }
           s = matmul(q, kt); m = add(s, looped); p = softmax(m, axis = -2); y = matmul(p, v); output y)",
       {"transpose", "while", "matmul", "add", "softmax", "matmul"}},
      {"AScalarOfHigherRankStays",
       kRows + R"(
           deep = constant(value = f32[1, 1, 1, 1] {2}); y = pow(x, deep); output y)",
       {"pow"}},
      {"ChainsMixDTypesAndBroadcast",
       kRows + "p = less(x, ws); n = neg(x); y = where(p, n, wb); output y",
       {"fused_elementwise"}},
      {"TransposesCancel",
       kRows + R"(
           a = transpose(x, perm = [1, 2, 0]); b = transpose(a, perm = [2, 0, 1]); c = cast(b, to = "f32"); y = exp(c); output y)",
       {"exp"}},
      {"ConstantsFold", kRows + "a = exp(ws); b = mul(a, wb); y = add(x, b); output y", {"add"}},
  };
}

class FusionTest : public ::testing::TestWithParam<FusionCase> {};

INSTANTIATE_TEST_SUITE_P(All, FusionTest, ::testing::ValuesIn(Cases()),
                         ::testing::PrintToStringParamName());

TEST_P(FusionTest, GivesTheExpectedStepsAndTheUnfusedResult) {
  const Model model = WithRandomWeights(GetParam().text);
  const Feeds feeds = RandomFeeds(model.program);
  const std::vector<Tensor> expected = Executor(CPUPlace(), {.opt_level = 0, .use_mkldnn = false})
                                           .Run(model.program, model.scope, feeds);
  for (const bool use_mkldnn : {false, true}) {
    const Executor executor(CPUPlace(), {.use_mkldnn = use_mkldnn});
    const std::vector<Tensor> actual = executor.Run(model.program, model.scope, feeds);
    for (size_t i = 0; i < expected.size(); ++i) EXPECT_TRUE(AreClose(actual[i], expected[i])) << i;
    if (use_mkldnn) continue;
    EXPECT_EQ(WorkingTypes(executor.Explain(model.program, model.scope, feeds)), GetParam().steps);
  }
}

TEST(Fusion, ShapeArithmeticDoesNotBlockIt) {
  const Model model = WithRandomWeights(R"(
      input x: f32[batch, tokens, 4]; input w: f32[4, 6]
      p = matmul(x, w); r = relu(p)
      sizes = shape(p)
      first = constant(value = i64[2] {0, 1}); heads = constant(value = i64[2] {2, -1})
      leading = gather(sizes, first); target = concat(leading, heads, axis = 0)
      y = reshape(r, target)
      output y)");
  const Executor executor(CPUPlace(), {.use_mkldnn = false});
  for (const int64_t tokens : {3, 5}) {
    const Feeds feeds = {{"x", RandomFloats({2, tokens, 4}, 1)}};
    EXPECT_THAT(WorkingTypes(executor.Explain(model.program, model.scope, feeds)),
                ::testing::ElementsAre("linear"));
    EXPECT_EQ(executor.Run(model.program, model.scope, feeds)[0].shape(), (Shape{2, tokens, 2, 3}));
  }
}

TEST(Fusion, AResidualThatTurnsOutToBroadcastIsStillRight) {
  const Model model = ModelFromText(R"(
      input x: f32[n, 1]; input r: f32[m, 1]; parameter w: f32[1, 1] = {2}
      p = matmul(x, w); y = add(p, r); output y)");
  const Feeds feeds = {{"x", Tensor::FromValues<float>({1, 1}, {3})},
                       {"r", Tensor::FromValues<float>({2, 1}, {1, 2})}};
  EXPECT_THAT(FloatsOf(Executor().Run(model.program, model.scope, feeds)[0]),
              ::testing::ElementsAre(7, 8));
}

}  // namespace
}  // namespace weir
