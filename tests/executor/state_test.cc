// Ops that update persistables in place.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/support/expect_error.h"
#include "tests/support/models.h"

namespace weir {
namespace {

using ::testing::ElementsAre;

class State : public ::testing::TestWithParam<int> {
 protected:
  std::vector<Tensor> Run(const Model& model, const Feeds& feeds = {}) const {
    return executor_.Run(model.program, model.scope, feeds);
  }

  Executor executor_{CPUPlace(), {.opt_level = GetParam()}};
};

constexpr char kDoubling[] = R"(
  persistable w: f32[2] = {1, 2}
  doubled = add(w, w)
  assign(w, doubled)
  after = neg(w)
  output after
)";

TEST_P(State, IsReadAsItIsAtEachOp) {
  const Model model = ModelFromText(kDoubling);
  EXPECT_THAT(FloatsOf(Run(model)[0]), ElementsAre(-2, -4));
  EXPECT_THAT(FloatsOf(Run(model)[0]), ElementsAre(-4, -8));
  EXPECT_THAT(FloatsOf(model.scope.Get("w")), ElementsAre(4, 8));
}

TEST_P(State, FollowsTheCallersWrites) {
  Model model = ModelFromText(kDoubling);
  Run(model);
  model.scope.Get("w").mutable_values<float>()[0] = 5;
  EXPECT_THAT(FloatsOf(Run(model)[0]), ElementsAre(-10, -8));
  model.scope.Set("w", Tensor::FromValues<float>({2}, {0, 1}));
  EXPECT_THAT(FloatsOf(Run(model)[0]), ElementsAre(0, -2));
}

TEST_P(State, ValuesFromBeforeAnUpdateKeepTheirElements) {
  for (const char* earlier :
       {"identity(w)", "reshape(w, flat)", "cast(w, to = \"f32\")", "sum(w)", "expand(w, flat)",
        "transpose(w)", "relu(w)", "if(yes) { output w } else { output w }",
        "while(no, w) { input v; output no, v }"}) {
    const Model model = ModelFromText(std::string(R"(
      persistable w: f32[2] = {1, 2}
      flat = constant(value = i64[1] {2})
      yes = constant(value = bool[] {true})
      no = not(yes)
      old = )") + earlier + R"(
      doubled = add(w, w)
      assign(w, doubled)
      later = neg(old)
      output later
    )");
    EXPECT_THAT(FloatsOf(Run(model)[0]), ElementsAre(-1, -2)) << earlier;
  }
}

TEST_P(State, AFetchedViewIsFromBeforeAndTheFetchedPersistableFromAfter) {
  const Model model = ModelFromText(R"(
    persistable w: f32[2] = {1, 2}
    old = identity(w)
    doubled = add(w, w)
    assign(w, doubled)
    output old, w
  )");
  const std::vector<Tensor> first = Run(model);
  Run(model);
  EXPECT_THAT(FloatsOf(first[0]), ElementsAre(1, 2));
  EXPECT_THAT(FloatsOf(first[1]), ElementsAre(2, 4));
}

TEST_P(State, NoFusionReadsAWeightAfterItsUpdate) {
  const Model model = ModelFromText(R"(
    input x: f32[1, 1]
    parameter w: f32[1, 1] = {3}
    product = matmul(x, w)
    assign(w, x)
    y = relu(product)
    output y
  )");
  EXPECT_THAT(FloatsOf(Run(model, {{"x", Tensor::FromValues<float>({1, 1}, {2})}})[0]),
              ElementsAre(6));
}

TEST_P(State, AnotherProgramInTheScopeSeesTheUpdate) {
  const Model step = ModelFromText(R"(
    parameter w: f32[1, 1] = {3}
    doubled = add(w, w)
    assign(w, doubled)
    output ()
  )");
  Model evaluation = ModelFromText(R"(
    input x: f32[1, 1]
    parameter w: f32[1, 1] = {0}
    y = matmul(x, w)
    output y
  )");
  evaluation.scope = step.scope;
  const Feeds feeds = {{"x", Tensor::FromValues<float>({1, 1}, {1})}};
  EXPECT_THAT(FloatsOf(Run(evaluation, feeds)[0]), ElementsAre(3));
  EXPECT_TRUE(Run(step).empty());
  EXPECT_THAT(FloatsOf(Run(evaluation, feeds)[0]), ElementsAre(6));
}

TEST_P(State, ABranchOrALoopMayUpdate) {
  const Model model = ModelFromText(R"(
    input go: bool[]
    persistable w: f32[] = {1}
    limit = constant(value = f32[] {10})
    if(go) {
      last = while(go, w) {
        input before
        doubled = add(w, w)
        assign(w, doubled)
        again = less(w, limit)
        output again, before
      }
    } else {
    }
    output w
  )");
  EXPECT_THAT(FloatsOf(Run(model, {{"go", Tensor::Scalar(false)}})[0]), ElementsAre(1));
  EXPECT_THAT(FloatsOf(Run(model, {{"go", Tensor::Scalar(true)}})[0]), ElementsAre(16));
}

TEST_P(State, MayDecideAShapeBeforeAndAfterItsUpdate) {
  const Model model = ModelFromText(R"(
    persistable n: i64[1] = {1}
    before = constant_of_shape(n)
    doubled = add(n, n)
    assign(n, doubled)
    after = constant_of_shape(n)
    output before, after
  )");
  for (const int64_t size : {1, 2, 4}) {
    const std::vector<Tensor> outputs = Run(model);
    EXPECT_EQ(outputs[0].size(), size);
    EXPECT_EQ(outputs[1].size(), 2 * size);
  }
}

TEST_P(State, ExplainingChangesNothing) {
  const Model model = ModelFromText(R"(
    input go: bool[]
    persistable w: f32[2] = {1, 2}
    doubled = add(w, w)
    assign(w, doubled)
    y = if(go) { output w } else { output doubled }
    output y
  )");
  executor_.Explain(model.program, model.scope, {{"go", Tensor::Scalar(true)}});
  EXPECT_THAT(FloatsOf(model.scope.Get("w")), ElementsAre(1, 2));
}

TEST_P(State, WrongUsesAreRefused) {
  EXPECT_TRUE(FailsWith([] { ModelFromText("input x: f32[]; assign(x, x); output x"); },
                        {"assign", "\"x\", which is not a persistable"}));
  Model model = ModelFromText(kDoubling);
  EXPECT_TRUE(FailsWith([&] { Run(model, {{"w", Tensor(DType::kF32, {2})}}); },
                        {"\"w\" is fed, but the program updates it"}));

  model = ModelFromText(R"(
    persistable a: f32[2] = {1, 2}
    persistable b: f32[2] = {1, 2}
    persistable c: f32[3] = {1, 2, 3}
    assign(a, b)
    output c
  )");
  model.scope.Set("b", model.scope.Get("a"));
  EXPECT_TRUE(FailsWith([&] { Run(model); }, {"\"a\" and \"b\" share their elements"}));
  model.program.RemoveOp(0, 0);
  model.program.AppendOp(0, {.type = "assign", .inputs = {"a", "c"}});
  EXPECT_TRUE(FailsWith([&] { Run(model); }, {"assign", "differ, 2 vs 3"}));
}

INSTANTIATE_TEST_SUITE_P(OptLevel, State, ::testing::Values(0, 1));

}  // namespace
}  // namespace weir
