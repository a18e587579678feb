// AppendBackward on whole programs. The rule of each op is checked in tests/operators/cases.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "framework/tensor_values.h"
#include "tests/support/expect_error.h"
#include "tests/support/gradient_check.h"
#include "tests/support/models.h"

namespace weir {
namespace {

using ::testing::ElementsAre;

// Random values for the f64 inputs, whose shapes are fixed, beside the given feeds.
Feeds WithDoubles(const Program& program, Feeds feeds = {}) {
  unsigned seed = 0;
  for (const auto& [name, type] : program.inputs()) {
    if (feeds.contains(name)) continue;
    const Shape shape = type.shape().value_or(Shape{});
    feeds[name] = Tensor::FromValues(shape, ValuesAs<double>(RandomFloats(shape, ++seed)));
  }
  return feeds;
}

::testing::AssertionResult HasRightGradients(const std::string& text, const Feeds& feeds = {}) {
  const Model model = ModelFromText(text);
  return GradientsMatchDifferences(model, WithDoubles(model.program, feeds));
}

Tensor Count(int64_t value) { return Tensor::Scalar(value); }

constexpr char kTwoLayers[] = R"(
  input x: f32[1, 2]
  parameter a: f32[2, 2] = {1, 2, 3, 4}
  parameter b: f32[2, 1] = {5, 6}
  parameter unused: f32[1] = {0}
  hidden = matmul(x, a) @name(first)
  y = matmul(hidden, b) @name(second)
  output y
)";

std::vector<float> GradientOf(const Model& model, const Gradient& gradient) {
  const Feeds feeds = {{"x", Tensor::FromValues<float>({1, 2}, {1, -2})}};
  return FloatsOf(Executor().Run(model.program, model.scope, feeds, {gradient.gradient})[0]);
}

TEST(Backward, GivesTheGradientOfEachParameterThatMatters) {
  Model model = ModelFromText(kTwoLayers);
  const std::vector<Op> forward = model.program.global_block().ops;
  const std::vector<Gradient> gradients = AppendBackward(model, "y");
  ASSERT_EQ(gradients.size(), 2U);
  EXPECT_EQ(gradients[0].variable, "a");
  EXPECT_EQ(gradients[0].gradient, "a@GRAD");
  EXPECT_THAT(GradientOf(model, gradients[0]), ElementsAre(5, 6, -10, -12));
  EXPECT_THAT(GradientOf(model, gradients[1]), ElementsAre(-5, -6));

  const std::vector<Op>& ops = model.program.global_block().ops;
  EXPECT_TRUE(std::equal(forward.begin(), forward.end(), ops.begin()));
  EXPECT_EQ(ops[2].role, OpRole::kLossBackward);
  EXPECT_EQ(ops.back().role, OpRole::kBackward);
}

TEST(Backward, GoesToInputsAndIntermediatesAndGivesZerosWhereNothingFlows) {
  Model model = ModelFromText(kTwoLayers);
  const std::vector<Gradient> gradients = AppendBackward(model, "y", {{"x", "hidden", "unused"}});
  EXPECT_THAT(GradientOf(model, gradients[0]), ElementsAre(17, 39));
  EXPECT_THAT(GradientOf(model, gradients[1]), ElementsAre(5, 6));
  EXPECT_THAT(GradientOf(model, gradients[2]), ElementsAre(0));
}

TEST(Backward, WritesNothingForWhatIsFrozenOrStopped) {
  for (const char* stopped : {"a", "hidden"}) {
    Model model = ModelFromText(kTwoLayers);
    const std::vector<Gradient> gradients =
        AppendBackward(model, "y", {.stop_gradient = {stopped}});
    ASSERT_EQ(gradients.size(), 1U);
    EXPECT_THAT(GradientOf(model, gradients[0]), ElementsAre(-5, -6));
    EXPECT_EQ(std::ranges::count(model.program.global_block().ops, "matmul", &Op::type), 3);
  }
}

TEST(Backward, StopsAtOneOfTwoNamesOfAValue) {
  for (const std::string type : {"identity", "stop_gradient"}) {
    Model model =
        ModelFromText("input x: f32[1, 2]; fixed = " + type + "(x); y = mul(x, fixed); output y");
    BackwardOptions options{{"x"}};
    if (type == "identity") options.stop_gradient = {"fixed"};
    EXPECT_THAT(GradientOf(model, AppendBackward(model, "y", options)[0]), ElementsAre(1, -2));
  }
}

TEST(Backward, CanBeAppliedToItsOwnResult) {
  Model model = ModelFromText("input x: f32[1, 2]; s = mul(x, x); y = mul(s, x); output y");
  const Gradient slope = AppendBackward(model, "y", {{"x"}})[0];
  const Gradient curvature = AppendBackward(model, slope.gradient, {{"x"}})[0];
  EXPECT_THAT(GradientOf(model, slope), ElementsAre(3, 12));
  EXPECT_THAT(GradientOf(model, curvature), ElementsAre(6, -12));
}

TEST(Backward, RefusesWhatItCannotDoAndLeavesTheProgram) {
  Model model = ModelFromText(R"(
    input x: f32[2], n: i64[2], anything: f32[...]
    persistable state: f32[2] = {1, 2}
    c = constant(value = f32[2] {1, 2})
    y = mul(x, state) @name(scale)
    assign(state, y)
    normed, z, variance = batch_norm_training(anything, c, c) @name(norm)
    output y
  )");
  const Program before = model.program;
  const auto refuses = [&](const char* loss, const BackwardOptions& options, const char* phrase) {
    return FailsWith([&] { AppendBackward(model, loss, options); }, {phrase});
  };
  EXPECT_TRUE(refuses("loss", {}, "no variable \"loss\""));
  EXPECT_TRUE(refuses("y", {}, "no gradient flows from \"y\" to a parameter"));
  EXPECT_TRUE(refuses("y", {{"n"}}, "\"n\", which is i64[2]"));
  EXPECT_TRUE(refuses("y", {{"c"}}, "\"c\", which is a constant"));
  EXPECT_TRUE(refuses("y", {{"x"}, {"x"}}, "in both"));
  EXPECT_TRUE(refuses("y", {{"x"}}, "\"scale\" needs \"state\", which the program updates"));
  EXPECT_TRUE(refuses("z", {{"anything"}}, "\"norm\": its gradient needs the rank of x"));
  EXPECT_EQ(model.program, before);
}

TEST(Backward, NamesAnOpThatHasNoGradient) {
  Model model = ModelFromText(R"(
    input x: f32[1, 1, 4], dy: f32[1, 1, 2]
    y = max_pool_grad(dy, x, kernel_shape = [2], strides = [2]) @name(unpool)
    output y
  )");
  EXPECT_TRUE(FailsWith([&] { AppendBackward(model, "y", {{"dy"}}); },
                        {"max_pool_grad \"unpool\" has no gradient", "stop_gradient"}));
}

TEST(Backward, DoesNotTakeSizesOfOneNameForEqual) {
  const Feeds feeds = {{"a", Tensor::FromValues<double>({1}, {2})},
                       {"b", Tensor::FromValues<double>({3}, {1, 2, 3})}};
  EXPECT_TRUE(HasRightGradients("input a: f64[n], b: f64[n]; y = mul(a, b); output y", feeds));
  EXPECT_TRUE(HasRightGradients(
      "input a: f64[...], b: f64[...]; p = mul(a, b); y = tanh(p); output y", feeds));
}

TEST(Backward, ProductsNeedNoRanks) {
  const auto doubles = [](const Shape& shape) {
    return Tensor::FromValues(shape, ValuesAs<double>(RandomFloats(shape, shape.rank())));
  };
  for (const char* flags : {"", ", transpose_a = true, transpose_b = true"}) {
    for (const Shape& a : {Shape{3}, Shape{3, 3}, Shape{2, 3, 3}}) {
      for (const Shape& b : {Shape{3}, Shape{2, 1, 3, 3}}) {
        EXPECT_TRUE(HasRightGradients(
            std::string("input a: f64[...], b: f64[...]; y = matmul(a, b") + flags + "); output y",
            {{"a", doubles(a)}, {"b", doubles(b)}}));
      }
    }
  }
}

TEST(Backward, PassesCastsBetweenFloatsAndNotThroughIntegers) {
  Model model = ModelFromText(R"(
    input x: f32[1, 2]
    half = cast(x, to = "f16")
    square = mul(half, half)
    wide = cast(square, to = "f64")
    whole = cast(x, to = "i32")
    steps = cast(whole, to = "f64")
    y = mul(wide, steps)
    output y
  )");
  EXPECT_THAT(GradientOf(model, AppendBackward(model, "y", {{"x"}})[0]), ElementsAre(2, 8));
}

std::vector<StepInfo> StepsOfGradient(const std::string& text,
                                      const ExecutorOptions& options = {}) {
  Model model = ModelFromText(text);
  const std::string gradient = AppendBackward(model, "y", {{"x"}})[0].gradient;
  return Executor(CPUPlace(), options)
      .Explain(model.program, model.scope, RandomFeeds(model.program), {"y", gradient});
}

constexpr char kWrittenOutAttention[] = R"(
  input x: DTYPE[2, 3, 4]
  root = constant(value = DTYPE[] {1.4142135623730951})
  one = constant(value = DTYPE[] {1})
  half = constant(value = DTYPE[] {0.5})
  scaled = div(x, root)
  curve = erf(scaled)
  shifted = add(curve, one)
  product = mul(x, shifted)
  q = mul(product, half)
  keys = transpose(x, perm = [0, 2, 1])
  scores = matmul(q, keys)
  halved = mul(scores, half)
  weights = softmax(halved)
  y = matmul(weights, x)
  output y
)";

std::string InDType(std::string text, const char* dtype) {
  for (size_t at = 0; (at = text.find("DTYPE")) != std::string::npos;) text.replace(at, 5, dtype);
  return text;
}

TEST(Backward, LeavesWrittenOutCompositesFreeToFuse) {
  EXPECT_TRUE(HasRightGradients(InDType(kWrittenOutAttention, "f64")));
  std::vector<StepInfo> steps = StepsOfGradient(InDType(kWrittenOutAttention, "f32"));
  std::erase_if(steps, [](const StepInfo& step) { return step.role != OpRole::kForward; });
  EXPECT_THAT(WorkingTypes(steps), ElementsAre("gelu", "attention"));
}

TEST(Backward, ChoicesOfLibraryReachTheNewOps) {
  if (!HasOneDnn()) GTEST_SKIP() << "needs oneDNN";
  const std::string text = R"(
    input x: f32[8, 8], w: f32[8, 8]
    a = matmul(x, w, use_mkldnn = true) @name(pinned)
    b = matmul(w, x) @name(free)
    c = matmul(x, a) @name(other)
    y = mul(c, b)
    output y
  )";
  const auto libraries = [&](const ExecutorOptions& options, const std::string& which) {
    std::vector<std::string> found;
    for (const StepInfo& step : StepsOfGradient(text, options)) {
      const bool is_product = step.type == "matmul" && step.forward_op == which;
      if (is_product || step.type == which) found.push_back(step.library);
    }
    return found;
  };
  EXPECT_THAT(libraries({.use_mkldnn = false}, "pinned"), ElementsAre("onednn"));
  EXPECT_THAT(libraries({.use_mkldnn = false}, "free"), ElementsAre("cpu"));
  EXPECT_THAT(libraries({.use_mkldnn = false, .overrides = {{"free", "onednn"}}}, "free"),
              ElementsAre("onednn"));
  EXPECT_THAT(libraries({.use_mkldnn = false}, "sum"), ElementsAre("cpu"));
  EXPECT_THAT(libraries({.use_mkldnn = true}, "sum"), ElementsAre("onednn"));
  EXPECT_THAT(libraries({.use_mkldnn = true, .overrides = {{"type:sum", "cpu"}}}, "sum"),
              ElementsAre("cpu"));
}

TEST(Backward, PassesEitherBranch) {
  const std::string text = R"(
    input x: f64[2, 3], w: f64[3, 3], v: f64[3], first: bool[], second: bool[]
    h = tanh(x)
    y, n = if(first) {
      p = matmul(h, w)
      q = if(second) { output p } else { r = mul(p, v); output r }
      size = size(q)
      output q, size
    } else {
      zero = constant(value = i64[] {0})
      output v, zero
    }
    z = mul(y, h)
    output z, n
  )";
  for (const bool first : {false, true}) {
    for (const bool second : {false, true}) {
      EXPECT_TRUE(HasRightGradients(
          text, {{"first", Tensor::Scalar(first)}, {"second", Tensor::Scalar(second)}}));
    }
  }
}

// Runs `body` n times on the state `a` and `b`, which it turns into `next_a` and `next_b`.
std::string Loop(const std::string& body) {
  return R"(
    input x: f64[2, 3], w: f64[3, 3], rows: f64[5, 3], n: i64[]
    zero = constant(value = i64[] {0})
    one = constant(value = i64[] {1})
    start = constant(value = f64[1, 3] {1, 2, 3})
    go = less(zero, n)
    last_i, last_a, last_b = while(go, zero, x, start) {
      input i, a, b
      next_i = add(i, one)
      again = less(next_i, n)
  )" + body +
         R"(
      output again, next_i, next_a, next_b
    }
    output last_a, last_b
  )";
}

TEST(Backward, PassesLoops) {
  const char* bodies[] = {
      // A recurrent layer that reads its input by the counter, and collects its outputs.
      "r = gather(rows, i); p = matmul(a, w); s = add(p, r); next_a = tanh(s);"
      "next_b = concat(b, next_a, axis = 0)",
      // The two change places and shapes, so `b` depends on `x` only from the second iteration on.
      "next_a = sin(b); next_b = matmul(a, w)",
      // State that is dropped, passed on as it is, or replaced by an outer value.
      "next_a = identity(rows); next_b = identity(b)",
      // The rank grows.
      "axes = constant(value = i64[1] {0}); u = unsqueeze(a, axes); next_a = sin(u); next_b = "
      "mul(b, a)",
      // A branch.
      "odd = equal(i, one); next_a = if(odd) { p = matmul(a, w); output p } else { s = sin(a); "
      "output s };"
      "next_b = mul(b, next_a)",
      // A loop that runs i times.
      "inner_go = less(zero, i); last_j, next_a = while(inner_go, zero, a) { input j, c;"
      "next_j = add(j, one); more = less(next_j, i); p = matmul(c, w); q = mul(p, b); t = tanh(q);"
      "output more, next_j, t }; next_b = cos(b)",
  };
  for (const char* body : bodies) {
    for (const int64_t n : {0, 1, 4}) {
      EXPECT_TRUE(HasRightGradients(Loop(body), {{"n", Count(n)}})) << body << "\nn = " << n;
    }
  }
}

TEST(Backward, PassesALoopThatEndsByItsData) {
  EXPECT_TRUE(HasRightGradients(R"(
    input x: f64[], factor: f64[]
    limit = constant(value = f64[] {10})
    go = less(x, limit)
    y = while(go, x) {
      input value
      next = mul(value, factor)
      again = less(next, limit)
      output again, next
    }
    output y
  )",
                                {{"x", Tensor::Scalar(0.7)}, {"factor", Tensor::Scalar(1.9)}}));
}

// Shared values, shared weights, broadcasts and branches, in seeded random combinations.
TEST(Backward, RandomProgramsMatchTheirDifferences) {
  for (unsigned seed = 0; seed < 40; ++seed) {
    std::mt19937 random(seed);
    Builder b;
    std::vector<std::string> values = {b.Input("x", {DType::kF64, {2, 3, 3}}),
                                       b.Input("m", {DType::kF64, {3, 3}})};
    const std::string row = b.Parameter("row", Tensor::FromValues<double>({3}, {0.3, -0.8, 0.5}));
    const auto any = [&] { return values[random() % values.size()]; };
    const auto simple = [&]() -> std::string {
      const char* unary[] = {"tanh", "gelu", "softmax", "layer_norm", "identity", "neg"};
      const char* binary[] = {"add", "sub", "mul", "matmul"};
      const std::string a = any();
      const unsigned kind = random() % 12;
      if (kind < 6) return b.Call(unary[kind], {a});
      return kind < 10 ? b.Call(binary[kind - 6], {a, any()})
                       : b.Call(binary[2 * (kind - 10)], {a, row});
    };
    const auto branch = [&] { return Builder::Names{simple()}; };
    for (int i = 0; i < 10; ++i) {
      const bool branches = random() % 6 == 0;
      values.push_back(branches ? b.If(b.Constant(Tensor::Scalar(i % 2 == 0)), branch, branch)[0]
                                : simple());
    }
    b.Output(values.back());
    b.Output(values[values.size() / 2]);
    const Model model = b.Build();
    EXPECT_TRUE(GradientsMatchDifferences(model, WithDoubles(model.program))) << "seed " << seed;
  }
}

}  // namespace
}  // namespace weir
