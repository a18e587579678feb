#include <gmock/gmock.h>

#include "tests/support/expect_error.h"
#include "tests/support/models.h"

namespace weir {
namespace {

using ::testing::ElementsAre;

class ControlFlowTest : public ::testing::TestWithParam<int> {
 protected:
  std::vector<Tensor> Run(const Model& model, const Feeds& feeds) {
    return executor.Run(model.program, model.scope, feeds);
  }
  Executor executor{CPUPlace(), {.opt_level = GetParam()}};
};

INSTANTIATE_TEST_SUITE_P(OptLevels, ControlFlowTest, ::testing::Values(0, 1));

TEST_P(ControlFlowTest, BranchesCaptureValuesAndMayDifferInRank) {
  const Model model = ModelFromText(R"(
      input c: bool[]; input x: f32[2]
      twice = add(x, x)
      picked = if(c) { s = reduce_sum(twice, keepdims = false); output s } else { output twice }
      y = neg(picked)
      output y, twice)");
  const Tensor x = Tensor::FromValues<float>({2}, {1, 2});
  const std::vector<Tensor> summed = Run(model, {{"c", Tensor::Scalar(true)}, {"x", x}});
  EXPECT_EQ(summed[0].shape(), Shape{});
  EXPECT_THAT(FloatsOf(summed[0]), ElementsAre(-6));
  const std::vector<Tensor> passed = Run(model, {{"c", Tensor::Scalar(false)}, {"x", x}});
  EXPECT_THAT(FloatsOf(passed[0]), ElementsAre(-2, -4));
  EXPECT_THAT(FloatsOf(passed[1]), ElementsAre(2, 4));
}

TEST_P(ControlFlowTest, ABranchThatWouldFailDoesSoOnlyWhenTaken) {
  const Model model = ModelFromText(R"(
      input c: bool[]; input x: i32[3]
      y = if(c) { output x } else {
        zero = constant(value = i32[2] {0, 0})
        quotient = div(zero, zero)
        bad = add(x, quotient) @name(misfit)
        output bad
      }
      output y)");
  Feeds feeds = {{"c", Tensor::Scalar(true)}, {"x", Tensor(DType::kI32, {3})}};
  EXPECT_EQ(Run(model, feeds)[0].shape(), Shape{3});
  EXPECT_EQ(executor.Explain(model.program, model.scope, feeds).back().library, "none");
  feeds["c"] = Tensor::Scalar(false);
  EXPECT_THROW(Run(model, feeds), Error);
}

Model Fibonacci() {
  Builder b;
  const std::string count = b.Input("count", {DType::kI64, {}});
  const std::string zero = b.Constant(Tensor::Scalar<int64_t>(0));
  const std::string one = b.Constant(Tensor::Scalar<int64_t>(1));
  const Builder::Names last =
      b.While(b.Call("less", {zero, count}), {zero, zero, one}, [&](const Builder::Names& state) {
        const std::string step = b.Call("add", {state[0], one});
        return Builder::Names{b.Call("less", {step, count}), step, state[2],
                              b.Call("add", {state[1], state[2]})};
      });
  b.Output(last[1]);
  return b.Build();
}

TEST_P(ControlFlowTest, LoopStateMayBePassedOnInAnotherPosition) {
  const Model model = Fibonacci();
  for (const auto& [count, expected] :
       {std::pair<int64_t, int64_t>{0, 0}, {1, 1}, {10, 55}, {90, 2880067194370816120}}) {
    EXPECT_EQ(Run(model, {{"count", Tensor::Scalar(count)}})[0].values<int64_t>()[0], expected);
  }
}

TEST_P(ControlFlowTest, StateMayGrowAndCapturesOutliveTheirLastRead) {
  const Model model = ModelFromText(R"(
      input x: f32[1]
      go = constant(value = bool[] {true})
      limit = constant(value = i64[] {4})
      tripled = sum(x, x, x)
      y = while(go, x) {
        input so_far
        length = size(so_far)
        two = constant(value = i64[] {2})
        is_second = equal(length, two)
        item = if(is_second) { minus = neg(tripled); output minus } else { output tripled }
        longer = concat(so_far, item, axis = 0)
        new_length = size(longer)
        again = less(new_length, limit)
        output again, longer
      }
      output y)");
  for (int run = 0; run < 2; ++run) {
    EXPECT_THAT(FloatsOf(Run(model, {{"x", Tensor::FromValues<float>({1}, {1})}})[0]),
                ElementsAre(1, 3, -3, 3));
  }
}

TEST_P(ControlFlowTest, ShapesMayComeFromBeforeABranch) {
  const Model model = ModelFromText(R"(
      input c: bool[]; input x: f32[n, m]
      doubled = add(x, x)
      sizes = shape(doubled)
      flat = if(c) { a = flatten(x, axis = 0); output a } else { b = flatten(doubled, axis = 2); output b }
      y = reshape(flat, sizes)
      output y)");
  for (const Shape& shape : {Shape{2, 3}, Shape{3, 2}}) {
    const Tensor x = RandomFloats(shape, 1);
    EXPECT_TRUE(AreClose(Run(model, {{"c", Tensor::Scalar(true)}, {"x", x}})[0], x, 0));
  }
}

TEST_P(ControlFlowTest, TheConditionIsASingleBool) {
  const Model model = ModelFromText("input c; y = if(c) { output c } else { output c }; output y");
  EXPECT_TRUE(
      FailsWith([&] { Run(model, {{"c", Tensor::Scalar(1)}}); }, {"if", "i32[]", "single bool"}));
  EXPECT_TRUE(FailsWith([&] { Run(model, {{"c", Tensor(DType::kBool, {2})}}); }, {"bool[2]"}));
}

TEST(Profiling, CountsEveryCallOfALoopsStepsOnce) {
  const Model model = Fibonacci();
  const Executor executor(CPUPlace(), {.opt_level = 0, .enable_profile = true});
  executor.Run(model.program, model.scope, {{"count", Tensor::Scalar<int64_t>(7)}});
  const Profile profile = executor.profile();
  double total_ms = 0;
  for (const OpTiming& op : profile.ops) {
    EXPECT_EQ(op.calls, op.step.block == 0 ? 1 : 7) << op.label;
    total_ms += op.avg_ms;
  }
  EXPECT_EQ(profile.ops.size(), 5);
  EXPECT_LE(total_ms, profile.run_ms);
}

}  // namespace
}  // namespace weir
