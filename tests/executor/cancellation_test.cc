#include <gmock/gmock.h>

#include <atomic>
#include <thread>

#include "tests/support/models.h"

namespace weir {
namespace {

using ::testing::ElementsAre;

// The parameter says whether to profile, which takes another way through the steps.
class CancellationTest : public ::testing::TestWithParam<bool> {
 protected:
  std::vector<Tensor> Run(const Model& model, const Feeds& feeds, int allowed) {
    asked_ = 0;
    allowed_ = allowed;
    return executor_.Run(model.program, model.scope, feeds);
  }

  int asked_ = 0;
  int allowed_ = 0;
  const Executor executor_{CPUPlace(),
                           {.opt_level = 0, .enable_profile = GetParam(), .should_cancel = [this] {
                              return ++asked_ > allowed_;
                            }}};
};

INSTANTIATE_TEST_SUITE_P(Profiling, CancellationTest, ::testing::Bool());

Model EmptyLoop() {
  return ModelFromText(
      "input go: bool[], x: f32[]; y = while(go, x) { input s; output go, s }; output y");
}

Feeds LoopFeeds(bool go) { return {{"go", Tensor::Scalar(go)}, {"x", Tensor::Scalar(7.0F)}}; }

TEST_P(CancellationTest, IsAskedBeforeEachStepAndLeavesTheExecutorUsable) {
  const Model model = ModelFromText("input x; a = neg(x); b = abs(a); y = add(a, b); output y, b");
  const Feeds feeds = {{"x", Tensor::Scalar(-2.0F)}};
  for (int allowed = 0; allowed < 3; ++allowed) {
    EXPECT_THROW(Run(model, feeds, allowed), Cancelled);
    EXPECT_EQ(asked_, allowed + 1);
    EXPECT_THAT(FloatsOf(Run(model, feeds, 3)[0]), ElementsAre(4));
  }
}

TEST_P(CancellationTest, EndsALoopWithAnEmptyBody) {
  const Model model = EmptyLoop();
  EXPECT_THROW(Run(model, LoopFeeds(true), 100), Cancelled);
  EXPECT_THAT(FloatsOf(Run(model, LoopFeeds(false), 100)[0]), ElementsAre(7));
}

TEST_P(CancellationTest, EndsAnInnerLoopAlsoWhileExplaining) {
  const Model model = ModelFromText(R"(
      input go: bool[], x: f32[]
      z = if(go) {
        w = while(go, x) { input s; t = neg(s); output go, t }
        output w
      } else { output x }
      y = neg(z); output y)");
  EXPECT_THROW(Run(model, LoopFeeds(true), 100), Cancelled);
  asked_ = 0;
  EXPECT_THROW(executor_.Explain(model.program, model.scope, LoopFeeds(true)), Cancelled);
}

TEST(Cancellation, EndsFolding) {
  const Model model = ModelFromText("c = constant(value = f32[] {1}); y = neg(c); output y");
  const Executor executor(CPUPlace(), {.should_cancel = [] { return true; }});
  EXPECT_THROW(executor.Prepare(model.program, model.scope, {}), Cancelled);
}

TEST(Cancellation, ComesFromAnotherThread) {
  const Model model = EmptyLoop();
  std::atomic<bool> started = false;
  std::atomic<bool> stop = false;
  const auto should_cancel = [&] {
    started = true;
    return stop.load();
  };
  const Executor executor(CPUPlace(), {.should_cancel = should_cancel});
  const std::jthread runner(
      [&] { EXPECT_THROW(executor.Run(model.program, model.scope, LoopFeeds(true)), Cancelled); });
  while (!started) std::this_thread::yield();
  stop = true;
}

}  // namespace
}  // namespace weir
