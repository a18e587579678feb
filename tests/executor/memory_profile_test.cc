// The memory profile of real runs. Sizes are worked out by hand: f32[256] is 1 KiB.

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>
#include <set>
#include <thread>

#include "framework/storage.h"
#include "platform/runtime/buffer.h"
#include "platform/strings.h"
#include "tests/support/models.h"

namespace weir {
namespace {

using enum MemoryCategory;
using nlohmann::json;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

constexpr int64_t kKiB = 1024;

class MemoryProfileTest : public ::testing::Test {
 protected:
  void Run(const Model& model, const Feeds& feeds, int opt_level = 0) {
    const Executor executor(
        CPUPlace(),
        {.threads = 1, .opt_level = opt_level, .use_mkldnn = false, .profile_memory = true});
    for (int run = 0; run < 3; ++run) executor.Run(model.program, model.scope, feeds);
    Take(executor);
  }
  void Run(const Model& model, int opt_level = 0) {
    Run(model, RandomFeeds(model.program), opt_level);
  }
  void Take(const Executor& executor) {
    profile = executor.profile();
    memory = profile.memory.value_or(MemoryProfile());
  }

  std::vector<TensorVersion> All(const std::string& name) const {
    std::vector<TensorVersion> found;
    for (const TensorVersion& tensor : memory.tensors) {
      if (tensor.name == name) found.push_back(tensor);
    }
    return found;
  }
  // The first version with this name or alias.
  TensorVersion Get(const std::string& name) const {
    for (const TensorVersion& tensor : memory.tensors) {
      if (tensor.name == name || std::ranges::count(tensor.aliases, name) > 0) return tensor;
    }
    throw Error("the profile has no tensor " + name);
  }

  int64_t AtPeak(MemoryCategory category) const {
    int64_t bytes = 0;
    for (const TensorVersion& tensor : memory.live_at_peak) {
      if (tensor.category == category) bytes += tensor.bytes;
    }
    return bytes;
  }

  // The allocator also counts whatever the process held before the test.
  void ExpectTheAllocatorsPeak() const {
    EXPECT_EQ(memory.peak_bytes, memory.allocator_peak_bytes - held_before_);
  }

  Profile profile;
  MemoryProfile memory;

 private:
  int64_t held_before_ = static_cast<int64_t>(Buffer::HeldBytes());
};

// A transpose never works in place.
constexpr char kTransposes[] = R"(
  input x: f32[16, 16]
  a = transpose(x); b = transpose(a); c = transpose(b); d = transpose(c)
  output d)";

TEST_F(MemoryProfileTest, ArenaAddressesThatAreUsedAgainHaveNewIds) {
  Run(ModelFromText(kTransposes));
  // The feed, the output, and an arena of two, so that `c` must lie where `a` did.
  EXPECT_EQ(memory.peak_bytes, 4 * kKiB);
  ExpectTheAllocatorsPeak();
  std::set<TensorID> tensors;
  std::set<AllocationID> allocations;
  for (const char* name : {"x", "a", "b", "c", "d"}) {
    tensors.insert(Get(name).tensor_id);
    allocations.insert(Get(name).allocation_id);
  }
  EXPECT_EQ(tensors.size(), 5);
  EXPECT_EQ(allocations.size(), 5);
  EXPECT_EQ(memory.peak_op, 1);
  EXPECT_EQ(AtPeak(kInput), kKiB);
  EXPECT_EQ(AtPeak(kActivation), 3 * kKiB);
  EXPECT_EQ(memory.timeline[0].bytes[static_cast<size_t>(kUnused)], kKiB);
  const TensorVersion b = Get("b");
  EXPECT_THAT((std::array{b.first, b.producer, b.last}), ElementsAre(1, 1, 2));
  EXPECT_THAT(b.readers, ElementsAre(2));
}

TEST_F(MemoryProfileTest, ViewsAndTheirViewsAreOneTensor) {
  Run(ModelFromText(R"(
    input x: f32[16, 16]
    a = transpose(x); flat = flatten(a, axis = 0); same = identity(flat); y = reduce_sum(same)
    output y)"));
  EXPECT_THAT(Get("a").aliases, ElementsAre("flat", "same"));
  EXPECT_THAT(Get("a").readers, ElementsAre(1, 2, 3));
  EXPECT_EQ(Get("a").last, 3);
  EXPECT_TRUE(All("flat").empty());
  ExpectTheAllocatorsPeak();
}

TEST_F(MemoryProfileTest, StepsThatWorkInPlaceMakeVersions) {
  Run(ModelFromText("input x: f32[256]; a = neg(x); b = relu(a); c = exp(b); output c"));
  int64_t version = 0;
  for (const char* name : {"a", "b", "c"}) {
    EXPECT_EQ(Get(name).tensor_id, Get("a").tensor_id);
    EXPECT_EQ(Get(name).allocation_id, Get("a").allocation_id);
    EXPECT_EQ(Get(name).version, version++);
  }
  EXPECT_NE(Get("x").tensor_id, Get("a").tensor_id);
  EXPECT_EQ(AtPeak(kActivation), kKiB);
  ExpectTheAllocatorsPeak();
}

TEST_F(MemoryProfileTest, AViewThatMovesAwayFromAnUpdateKeepsTheIdentity) {
  Run(ModelFromText(R"(
    persistable w: f32[2] = {1, 2}
    old = identity(w); doubled = add(w, w)
    assign(w, doubled)
    later = sub(old, w)
    output later)"));
  const std::vector<TensorVersion> w = All("w");
  ASSERT_EQ(w.size(), 2);
  EXPECT_EQ(w[0].producer, -1);
  EXPECT_EQ(profile.ops[memory.timeline[w[1].producer].op].step.type, "assign");
  EXPECT_EQ(w[1].allocation_id, w[0].allocation_id);
  EXPECT_GT(w[1].version, w[0].version);
  EXPECT_THAT(w[1].readers, ElementsAre(Get("later").producer));
  EXPECT_EQ(Get("old/copy").tensor_id, w[0].tensor_id);
  EXPECT_NE(Get("old/copy").allocation_id, w[0].allocation_id);
  EXPECT_NE(Get("doubled").tensor_id, w[0].tensor_id);
  ExpectTheAllocatorsPeak();
}

TEST_F(MemoryProfileTest, AnOutputThatIsAFeedMovesByACopy) {
  Run(ModelFromText("input x: f32[256]; y = identity(x); output y, x"));
  ASSERT_EQ(All("x").size(), 2);
  EXPECT_EQ(All("y").at(0).tensor_id, Get("x").tensor_id);
  EXPECT_EQ(All("x")[1].tensor_id, Get("x").tensor_id);
  EXPECT_EQ(memory.peak_bytes, 3 * kKiB);
  EXPECT_EQ(profile.overheads.at(0).name, "copies");
  EXPECT_GT(profile.overheads.at(0).avg_ms, 0);
  ExpectTheAllocatorsPeak();
}

constexpr char kLoop[] = R"(
  input count: i64[], x: f32[256]
  zero = constant(value = i64[] {0}); one = constant(value = i64[] {1})
  start = less(zero, count)
  n, y = while(start, zero, x) {
    input i, state
    next = add(i, one); go = less(next, count)
    changed = neg(state)
    output go, next, changed
  }
  output y)";

Feeds LoopFeeds(int64_t count) {
  return {{"count", Tensor::Scalar(count)}, {"x", RandomFloats({256}, 1)}};
}

TEST_F(MemoryProfileTest, ALoopsStateIsOneTensorInManyAllocations) {
  Run(ModelFromText(kLoop), LoopFeeds(5));
  std::set<AllocationID> allocations;
  for (const TensorVersion& state : All("changed")) {
    EXPECT_EQ(state.tensor_id, Get("x").tensor_id);
    EXPECT_EQ(state.version, std::ssize(allocations) + 1);
    allocations.insert(state.allocation_id);
  }
  EXPECT_EQ(allocations.size(), 5);
  EXPECT_NE(Get("next").tensor_id, Get("x").tensor_id);
  // The feed and two states, and some scalars.
  EXPECT_EQ(memory.peak_bytes / kKiB, 3 + AtPeak(kUnused) / kKiB + AtPeak(kScratch) / kKiB);
  ExpectTheAllocatorsPeak();
}

TEST_F(MemoryProfileTest, ThePeakCoversWhatTheTimelineDrops) {
  std::string text = kLoop;
  text.replace(text.find("output y"), 8, "twice = concat(y, y, y, y, axis = 0); output twice");
  const Model model = ModelFromText(text);
  Run(model, LoopFeeds(30'000));
  EXPECT_EQ(memory.timeline.size(), 100'000);
  // Three steps and a decision in each iteration; two steps, a decision and the end besides.
  EXPECT_EQ(memory.dropped_moments, 4 * 30'000 + 4 - 100'000);
  EXPECT_EQ(profile.ops.at(memory.peak_op).step.type, "concat");
  EXPECT_EQ(memory.live_at_peak.at(0).name, "twice");
  EXPECT_THAT(profile.Table(), HasSubstr("lacks the last 20004 moments"));
  ExpectTheAllocatorsPeak();
}

// The scaled filters are made only to be packed, and keep the factors to be made from again.
TEST_F(MemoryProfileTest, CountsWhatFoldedWeightsKeep) {
  Run(WithRandomWeights(R"(
    input x: f32[1, 64, 4, 4], w: f32[64, 64, 3, 3], w_norm: f32[64]
    a = conv(x, w); y = batch_norm(a, w_norm, w_norm, w_norm, w_norm)
    output y)"),
      1);
  ExpectTheAllocatorsPeak();
}

TEST_F(MemoryProfileTest, CountsPackedWeightsAndScratch) {
  Run(WithRandomWeights(R"(
    input x: f32[1, 32, 16, 16], w: f32[32, 32, 3, 3]
    a = conv(x, w, pads = [1, 1, 1, 1]); y = relu(a)
    output y)"),
      1);
  EXPECT_EQ(AtPeak(kParameter), 36 * kKiB);
  EXPECT_GE(AtPeak(kPackedWeights), 36 * kKiB);
  EXPECT_GT(AtPeak(kScratch), 0);
  EXPECT_EQ(Get("x/nhwc").category, kTemporary);
  ExpectTheAllocatorsPeak();
}

TEST_F(MemoryProfileTest, ATrainingStepHasGradientsAndOptimizerState) {
  for (const bool in_branch : {false, true}) {
    SCOPED_TRACE(in_branch);
    Model model = WithRandomWeights(R"(
      input x: f32[4, 16], w: f32[16, 16], target: f32[4, 16]
      y = matmul(x, w)
      output y)");
    Feeds feeds = RandomFeeds(model.program);
    if (in_branch) {
      model.program.AddInput(0, {"apply", {DType::kBool, {}}});
      feeds["apply"] = Tensor::Scalar(false);
    }
    const std::string loss = AppendLoss(model.program, Loss::kMeanSquaredError, "y", "target");
    const std::vector<Gradient> gradients = AppendBackward(model, loss);
    AppendOptimizer(model, gradients, {.apply_when = in_branch ? "apply" : ""});
    model.program.SetOutputs(0, {{loss}});
    Run(model, feeds, 1);

    EXPECT_EQ(Get("w").category, kParameter);
    EXPECT_EQ(All("w").size(), in_branch ? 1 : 2);
    const auto is_update = [](const OpTiming& op) { return op.step.name.starts_with("w/"); };
    const std::string gradient = std::ranges::find_if(profile.ops, is_update)->step.inputs.at(1);
    EXPECT_EQ(Get(gradient).category, kGradient);
    EXPECT_EQ(Get(gradient).bytes, kKiB);
    EXPECT_EQ(Get("y").category, kActivation);
    // Adam's two moments and its step count, and the sum of the gradients if they wait.
    EXPECT_EQ(AtPeak(kOptimizerState), (in_branch ? 3 : 2) * kKiB + 8);
    ExpectTheAllocatorsPeak();
  }
}

TEST_F(MemoryProfileTest, DescribesTheRunThatHeldMostOfManyThreads) {
  const Model model = ModelFromText("input x: f32[n, 256]; y = transpose(x); output y");
  const Executor executor(CPUPlace(), {.threads = 1, .profile_warmup = 0, .profile_memory = true});
  {
    std::vector<std::jthread> callers;
    for (int64_t rows = 2; rows <= 9; ++rows) {
      callers.emplace_back([&, rows] {
        const Feeds feeds = {{"x", Tensor(DType::kF32, {rows, 256})}};
        for (int run = 0; run < 50; ++run) {
          executor.Run(model.program, model.scope, feeds);
          if (run % 10 == 0) executor.profile();
        }
      });
    }
  }
  Take(executor);
  EXPECT_EQ(profile.runs, 400);
  EXPECT_EQ(memory.peak_bytes, 2 * 9 * kKiB);
  EXPECT_EQ(memory.tensors.size(), 2);
}

TEST_F(MemoryProfileTest, KeepsNoTensorAlive) {
  const Executor executor(CPUPlace(), {.profile_memory = true});
  const size_t before = Buffer::HeldBytes();
  {
    const Model model =
        WithRandomWeights("input x: f32[4, 16], w: f32[16, 16]; y = matmul(x, w); output y");
    const PreparedProgram prepared = executor.Prepare(model.program, model.scope, {"x"}, {"y"});
    std::vector<Tensor> tensors = {RandomFloats({4, 16}, 1)};
    tensors.push_back(prepared.Run(tensors)[0]);
    for (const Tensor& tensor : tensors) EXPECT_TRUE(Storage::IsExclusive(tensor));
  }
  EXPECT_EQ(Buffer::HeldBytes(), before);
  EXPECT_TRUE(executor.profile().memory.has_value());
}

TEST_F(MemoryProfileTest, StateThatIsStreamedThroughTheCallersBufferIsOneTensor) {
  const Model model = ModelFromText("input x: f32[256]; y = neg(x); output y");
  const Executor executor(CPUPlace(), {.profile_memory = true});
  std::array state = {RandomFloats({256}, 1)};
  executor.Prepare(model.program, model.scope, {"x"}).Run(state, state);
  Take(executor);
  const std::vector<TensorVersion> y = All("y");
  ASSERT_EQ(y.size(), 2);
  EXPECT_EQ(y[0].tensor_id, Get("x").tensor_id);
  EXPECT_EQ(y[1].allocation_id, Get("x").allocation_id);
  ExpectTheAllocatorsPeak();
}

TEST_F(MemoryProfileTest, TheTraceHasCountersAndAnArrowForEachRead) {
  Run(ModelFromText(kTransposes));
  const json events = json::parse(profile.ChromeTrace())["traceEvents"];
  const auto step_around = [&](const json& end) {
    for (const json& event : events) {
      if (event["ph"] != "X" || event["cat"] != "transpose") continue;
      const double offset = end["ts"].get<double>() - event["ts"].get<double>();
      if (offset > 0 && offset < event["dur"])
        return event["name"].get<std::string>().substr(10, 1);
    }
    return std::string("none");
  };
  std::map<int, std::string> arrows;
  std::vector<int64_t> activations;
  for (const json& event : events) {
    if (event["ph"] == "C")
      activations.push_back(event["args"]["activation"].get<int64_t>() / kKiB);
    if (event["ph"] == "s")
      arrows[event["id"]] += step_around(event) + event["name"].get<std::string>();
    if (event["ph"] == "f") arrows[event["id"]] += step_around(event);
  }
  EXPECT_THAT(activations, ElementsAre(2, 3, 3, 2, 1));
  std::set<std::string> drawn;
  for (const auto& [id, arrow] : arrows) drawn.insert(arrow);
  EXPECT_THAT(drawn, ElementsAre("0a1", "1b2", "2c3"));
}

TEST_F(MemoryProfileTest, NamesStayTextInEveryReport) {
  const std::string name = "\"</script>,\n\x1b{}\\é名";
  Model model;
  model.program.AddInput(0, {"x", {DType::kF32, {16, 16}}});
  model.program.AppendOp(0, {"transpose", {"x"}, {name}, {}, name});
  model.program.AppendOp(0, {"transpose", {name}, {"y"}, {}, "last"});
  model.program.SetOutputs(0, {{"y"}});
  const Executor executor(CPUPlace(), {.threads = 1, .opt_level = 0, .profile_memory = true});
  {
    const ScopedEvent event = executor.ProfileEvent(name);
    executor.Run(model.program, model.scope, RandomFeeds(model.program));
  }
  Take(executor);
  profile.findings = {{.kind = "k", .text = name, .remedy = name, .ops = {0}}};

  int mentions = 0;
  for (const std::string& line : SplitList(profile.Table(), '\n')) {
    EXPECT_EQ(Printable(line), line);
    if (line.find("</script>") == std::string::npos) continue;
    EXPECT_THAT(line, HasSubstr("é名"));
    ++mentions;
  }
  // Its row, the slowest steps, the event, the peak, the tensor, and the finding's two lines.
  EXPECT_EQ(mentions, 7);
  const json report = json::parse(profile.Json());
  EXPECT_EQ(report["ops"][0]["name"], name);
  EXPECT_EQ(report["user_timings"][0]["name"], name);
  EXPECT_EQ(report["findings"][0]["ops"], json::array({name}));
  std::vector<std::string> names;
  for (const json& tensor : report["memory"]["live_at_peak"]) names.push_back(tensor["name"]);
  EXPECT_THAT(names, Contains(name));
  std::vector<std::string> kinds;
  const json trace = json::parse(profile.ChromeTrace());
  for (const json& event : trace["traceEvents"]) {
    if (event["name"] == name) kinds.push_back(event["ph"]);
  }
  EXPECT_THAT(kinds, ElementsAre("X", "s", "f"));
}

}  // namespace
}  // namespace weir
