// One model in a long-lived process: many shapes, many threads, and state that is carried along.

#include <unistd.h>

#include <array>
#include <fstream>
#include <latch>
#include <thread>

#include "tests/support/models.h"
#include "tests/support/scratch_folder.h"

namespace weir {
namespace {

constexpr int64_t kMiB = 1 << 20;
constexpr int kCallers = 8;

// The sanitizers keep freed memory, and shadow the rest.
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
constexpr bool kMemoryIsMeasurable = false;
#else
constexpr bool kMemoryIsMeasurable = true;
#endif

int64_t ResidentBytes() {
  int64_t total = 0;
  int64_t resident = 0;
  std::ifstream("/proc/self/statm") >> total >> resident;
  return resident * sysconf(_SC_PAGESIZE);
}

// A convolution, attention over its pixels, and a wide layer.
Model Reader(int64_t classes) {
  Builder b;
  const auto weights = [&](const std::string& name, const Shape& shape) {
    return b.Parameter(name, RandomFloats(shape, name.size(), -0.25, 0.25));
  };
  const auto ints = [&](const std::vector<int64_t>& values) {
    return b.Constant(Tensor::FromValues({std::ssize(values)}, values));
  };
  std::string x = b.Input("x", {DType::kF32, {1, 3, "height", "width"}});
  x = b.Call("conv", {x, weights("filters", {32, 3, 3, 3})},
             {{"strides", {4, 4}}, {"pads", {1, 1, 1, 1}}});
  x = b.Call("transpose", {b.Call("reshape", {b.Call("relu", {x}), ints({32, -1})})});
  const std::string scores = b.Call("matmul", {x, x}, {{"transpose_b", true}});
  x = b.Call("layer_norm", {b.Call("matmul", {b.Call("softmax", {scores}), x})});
  x = b.Call("reduce_mean", {x, ints({0})});
  b.Output(b.Call("matmul", {x, weights("head", {32, classes})}));
  return b.Build();
}

Feeds Image(int64_t height, int64_t width) {
  return {{"x", RandomFloats({1, 3, height, width}, height + width)}};
}

class Serving : public ::testing::TestWithParam<bool> {
 protected:
  static ExecutorOptions Options(size_t cache_bytes) {
    return {.threads = 1, .use_mkldnn = GetParam(), .shape_cache_bytes = cache_bytes};
  }
};

TEST_P(Serving, MemoryLevelsOffUnderTheCacheCap) {
  if (!kMemoryIsMeasurable) GTEST_SKIP() << "a sanitizer hides the resident memory";
  constexpr int64_t kCap = 32 * kMiB;
  constexpr int kSide = 45;
  const Model model = Reader(10);
  const Executor executor(CPUPlace(), Options(kCap));
  executor.Run(model.program, model.scope, Image(kSide, kSide));
  const int64_t start = ResidentBytes();
  for (int i = 0; i < kSide * kSide; ++i) {
    executor.Run(model.program, model.scope, Image(1 + i / kSide, 1 + i % kSide));
  }
  EXPECT_LT(ResidentBytes() - start, kCap);
}

TEST_P(Serving, CallersShareOneCopyOfTheWeights) {
  constexpr int64_t kWeightBytes = 32 * kMiB;
  const ScratchFolder folder;
  const Model source = Reader(kWeightBytes / 32 / sizeof(float));
  Save(source, folder / "reader.weir");
  std::array<Tensor, kCallers> expected;
  for (int i = 0; i < kCallers; ++i) {
    expected[i] = Executor(CPUPlace(), {.threads = 1, .opt_level = 0, .use_mkldnn = false})
                      .Run(source.program, source.scope, Image(8 + i, 12))[0];
  }

  // All meet weights that are still in their file. The cache is so small that each loses bindings
  // that it is running, and half of the callers have executors of their own.
  const Model model = Load(folder / "reader.weir");
  const Executor shared(CPUPlace(), Options(0));
  std::vector<Executor> executors;
  executors.reserve(kCallers);
  for (int i = 0; i < kCallers; ++i) {
    executors.push_back(i % 2 == 0 ? shared : Executor(CPUPlace(), Options(0)));
  }
  const int64_t start = ResidentBytes();
  std::latch ready(kCallers);
  std::vector<std::jthread> callers;
  callers.reserve(kCallers);
  for (int caller = 0; caller < kCallers; ++caller) {
    callers.emplace_back([&, caller] {
      ready.arrive_and_wait();
      for (int run = 0; run < 3; ++run) {
        const int i = (caller + run) % kCallers;
        const Tensor y = executors[caller].Run(model.program, model.scope, Image(8 + i, 12))[0];
        EXPECT_TRUE(AreClose(y, expected[i], 1e-4));
      }
    });
  }
  callers.clear();
  EXPECT_TRUE(!kMemoryIsMeasurable || ResidentBytes() - start < 2 * kWeightBytes);
}

// Each row of causal attention over a whole sequence is one step of decoding with a cache.
TEST_P(Serving, AGrowingCacheMatchesTheWholeSequence) {
  constexpr int64_t kLength = 70;
  constexpr int64_t kWidth = 16;
  const Model whole = ModelFromText(R"(
    input x: f32[70, 16]
    square = constant(value = i64[2] {70, 70})
    blocked = constant_of_shape(square, value = f32[] {-inf})
    one = constant(value = i64[] {1})
    mask = trilu(blocked, one)
    y = attention(x, x, x, mask, scale = 1.0)
    output y)");
  const Model step = ModelFromText(R"(
    input token: f32[1, 16], past: f32[length, 16]
    present = concat(past, token, axis = 0)
    scores = matmul(token, present, transpose_b = true)
    shares = softmax(scores)
    y = matmul(shares, present)
    output y, present)");
  const Executor executor(CPUPlace(), Options(kMiB));
  const Tensor x = RandomFloats({kLength, kWidth}, 1);
  const Tensor y = executor.Run(whole.program, whole.scope, {{"x", x}})[0];
  const auto row = [&](const Tensor& matrix, int64_t index) {
    return Tensor::Borrow(DType::kF32, {1, kWidth}, &matrix.values<float>()[index * kWidth]);
  };
  Tensor past(DType::kF32, {0, kWidth});
  for (int64_t i = 0; i < kLength; ++i) {
    const auto results =
        executor.Run(step.program, step.scope, {{"token", row(x, i)}, {"past", past}});
    ASSERT_TRUE(AreClose(results[0], row(y, i))) << "token " << i;
    past = results[1];
  }
}

// As in a voice detector, the state is written inside a branch, and read again afterwards.
TEST_P(Serving, StateStreamsThroughOneBufferOfTheCaller) {
  const Model model = ModelFromText(R"(
    input chunk: f32[2], state: f32[2], loud: bool[]
    next = if(loud) {
      total = add(state, chunk)
      output total
    } else {
      output state
    }
    change = sub(next, state)
    output next, change)");
  const PreparedProgram step = Executor(CPUPlace(), Options(kMiB))
                                   .Prepare(model.program, model.scope, {"chunk", "state", "loud"});
  std::array<float, 2> memory = {0, 10};
  const Tensor state = Tensor::Borrow(DType::kF32, {2}, memory.data());
  const std::vector<float> chunk = {1, 2};
  for (const bool loud : {true, false, true, true}) {
    const std::array feeds = {Tensor::FromValues({2}, chunk), state, Tensor::Scalar(loud)};
    std::array outputs = {state, Tensor()};
    step.Run(feeds, outputs);
    EXPECT_EQ(FloatsOf(outputs[1]), loud ? chunk : std::vector<float>(2));
  }
  EXPECT_EQ(memory, (std::array<float, 2>{3, 16}));
}

INSTANTIATE_TEST_SUITE_P(UseMkldnn, Serving, ::testing::Bool(),
                         ::testing::PrintToStringParamName());

TEST(Profiling, AMillionRunsUseBoundedMemory) {
  if (!kMemoryIsMeasurable) GTEST_SKIP() << "a sanitizer is in the way";
  const Model model = ModelFromText("input x: f32[n]; a = neg(x); y = relu(a); output y");
  const Executor executor(CPUPlace(), {.threads = 1, .opt_level = 0, .profile_memory = true});
  const PreparedProgram prepared = executor.Prepare(model.program, model.scope, {"x"});
  // Runs of the smaller shape are recorded anew each time, as they are not the one that is kept.
  const std::array feeds = {Tensor(DType::kF32, {1}), Tensor(DType::kF32, {2})};
  const auto run = [&](int count) {
    for (int i = 0; i < count; ++i) {
      const ScopedEvent event = executor.ProfileEvent("request");
      prepared.Run(std::span(feeds).subspan(i % 2, 1));
    }
  };
  const int64_t at_start = ResidentBytes();
  run(500'001);
  const int64_t when_full = ResidentBytes();
  run(500'000);
  EXPECT_LT(when_full - at_start, 64 * kMiB);
  EXPECT_LT(ResidentBytes() - when_full, kMiB);

  const Profile profile = executor.profile();
  EXPECT_EQ(profile.runs, 1'000'000);
  EXPECT_EQ(profile.ops.at(0).calls, 1'000'000);
  EXPECT_EQ(std::ssize(profile.events) + std::ssize(profile.user_events) + profile.dropped_events,
            3'000'000 + 1'000'001);
}

}  // namespace
}  // namespace weir
