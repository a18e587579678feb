// The memory profiles of random graphs, held against the allocator and the steps' own lists.

#include <gmock/gmock.h>

#include <numeric>

#include "platform/runtime/buffer.h"
#include "tests/executor/differential/graph_maker.h"

namespace weir::differential {
namespace {

using ::testing::Contains;

void CheckReadersAndProducers(const Profile& profile, const MemoryProfile& memory) {
  const auto step_at = [&](int64_t moment) {
    const int op = moment < 0 ? -1 : memory.timeline.at(moment).op;
    return op < 0 ? nullptr : &profile.ops.at(op).step;
  };
  for (const TensorVersion& tensor : memory.tensors) {
    const StepInfo* producer = step_at(tensor.producer);
    if (producer == nullptr || tensor.category == MemoryCategory::kScratch) continue;
    EXPECT_THAT(producer->outputs, Contains(tensor.name));
    std::set<std::string> names(tensor.aliases.begin(), tensor.aliases.end());
    names.insert(tensor.name);
    for (const int64_t moment : tensor.readers) {
      EXPECT_GT(moment, tensor.producer) << tensor.name;
      // A step that works in place reads a version as it ends it.
      EXPECT_LE(moment, tensor.last + 1) << tensor.name;
      const StepInfo* reader = step_at(moment);
      // Steps list what they read before any reorder, and a loop only its first condition.
      if (reader == nullptr || producer->type == "reorder" || reader->type == "while") continue;
      const auto is_named = [&](const std::string& input) { return names.contains(input); };
      EXPECT_TRUE(std::ranges::any_of(reader->inputs, is_named))
          << reader->name << " does not read " << tensor.name;
    }
  }
}

void CheckTimeline(const MemoryProfile& memory) {
  int64_t most = 0;
  for (int64_t moment = 0; moment < std::ssize(memory.timeline); ++moment) {
    const auto& bytes = memory.timeline[moment].bytes;
    decltype(MemoryMoment::bytes) expected{};
    for (const TensorVersion& tensor : memory.tensors) {
      if (tensor.first > moment || tensor.last < moment) continue;
      expected[static_cast<size_t>(tensor.category)] += tensor.bytes;
    }
    EXPECT_GE(expected.back() = bytes.back(), 0);
    EXPECT_EQ(bytes, expected);
    most = std::max(most, std::reduce(bytes.begin(), bytes.end()));
  }
  EXPECT_EQ(memory.peak_bytes, most);
}

// What came from outside the run, and the arena, all of which is unused at the end.
int64_t HeldBeforeTheRun(const MemoryProfile& memory) {
  int64_t bytes = memory.timeline.back().bytes.back();
  for (const TensorVersion& tensor : memory.tensors) {
    if (tensor.producer < 0) bytes += tensor.bytes;
  }
  return bytes;
}

TEST(RandomGraphs, HaveMemoryProfilesThatAddUp) {
  for (unsigned seed = 0; seed < 100; ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    const RandomGraph graph = GraphMaker(seed).Make();
    const auto& [program, scope] = graph.model;
    const bool caches = seed % 5 != 0;
    const Executor executor(CPUPlace(), {.threads = 1,
                                         .opt_level = seed % 3 == 0 ? 0 : 1,
                                         .use_mkldnn = seed % 2 == 0,
                                         .shape_cache_bytes = caches ? SIZE_MAX : 0,
                                         .profile_memory = true});
    for (const Trial& trial : graph.trials) {
      executor.Run(program, scope, trial.feeds);
      executor.ResetProfile();
      const auto held = static_cast<int64_t>(Buffer::HeldBytes());
      executor.Run(program, scope, trial.feeds);
      const Profile profile = executor.profile();
      const MemoryProfile memory = profile.memory.value_or(MemoryProfile());
      ASSERT_FALSE(memory.timeline.empty());
      CheckReadersAndProducers(profile, memory);
      CheckTimeline(memory);
      if (!caches) continue;
      // The process holds the other trials too, so it is the growth that must agree.
      EXPECT_EQ(memory.peak_bytes - HeldBeforeTheRun(memory), memory.allocator_peak_bytes - held);
    }
  }
}

}  // namespace
}  // namespace weir::differential
