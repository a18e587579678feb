// Identities, versions and lifetimes, from made-up events at made-up addresses.

#include "executor/profiler/data_flow.h"

#include <gmock/gmock.h>

#include <map>
#include <random>
#include <set>

namespace weir {
namespace {

using enum MemoryCategory;

constexpr char kMemory[8] = {};

const void* At(size_t index) { return kMemory + index; }

void Produce(DataFlow& flow, size_t address, const std::string& name) {
  if (!flow.IsLive(At(address))) flow.Allocate(At(address), 8, name, kActivation);
  flow.Write(At(address), name, kActivation);
  flow.EndMoment(0, 0, 0, 0);
}

std::map<std::string, TensorVersion> ByName(const std::vector<TensorVersion>& tensors) {
  std::map<std::string, TensorVersion> by_name;
  for (const TensorVersion& tensor : tensors) by_name[tensor.name] = tensor;
  return by_name;
}

TEST(DataFlowTest, SharingIsTransitiveAcrossMoves) {
  DataFlow flow;
  Produce(flow, 0, "a");
  Produce(flow, 0, "shares_with_a");
  Produce(flow, 1, "b");
  Produce(flow, 2, "c");
  Produce(flow, 3, "apart");
  flow.Move(At(2), At(1));
  flow.Free(At(2));
  flow.Move(At(0), At(1));
  auto tensors = ByName(flow.Describe().tensors);
  for (const char* name : {"shares_with_a", "b", "c"}) {
    EXPECT_EQ(tensors[name].tensor_id, tensors["a"].tensor_id) << name;
  }
  EXPECT_NE(tensors["apart"].tensor_id, tensors["a"].tensor_id);
  EXPECT_NE(tensors["c"].allocation_id, tensors["a"].allocation_id);
}

TEST(DataFlowTest, AnAddressThatIsUsedAgainHasNewIds) {
  DataFlow flow;
  Produce(flow, 0, "before");
  flow.Free(At(0));
  Produce(flow, 0, "after");
  auto tensors = ByName(flow.Describe().tensors);
  EXPECT_NE(tensors["after"].tensor_id, tensors["before"].tensor_id);
  EXPECT_NE(tensors["after"].allocation_id, tensors["before"].allocation_id);
  EXPECT_EQ(tensors["after"].version, 0);
}

// Keeps everything, and answers each question by going through all of it.
struct BruteForce {
  struct Contents {
    std::string name;
    int allocation;
    int64_t bytes;
    MemoryCategory category;
    int64_t producer;
    std::set<int64_t> alive;
    std::set<int64_t> readers;
  };

  bool AreOneTensor(int a, int b) const {
    std::set<int> reached = {a};
    for (size_t round = 0; round < moves.size(); ++round) {
      for (const auto& [from, to] : moves) {
        if (reached.contains(from) || reached.contains(to)) reached.insert({from, to});
      }
    }
    return reached.contains(b);
  }

  int64_t BytesAt(int64_t moment, std::optional<MemoryCategory> category = {}) const {
    int64_t bytes = category.value_or(kUnused) == kUnused ? unused.at(moment) : 0;
    for (const Contents& c : contents) {
      if (c.alive.contains(moment) && category.value_or(c.category) == c.category) bytes += c.bytes;
    }
    return bytes;
  }

  std::vector<Contents> contents;
  std::vector<std::pair<int, int>> moves;
  std::vector<int64_t> unused;
};

// Does the same random things to both.
void Play(unsigned seed, int64_t moments, DataFlow& flow, BruteForce& model) {
  std::mt19937 random(seed);
  std::map<size_t, size_t> contents_at;
  int allocations = 0;
  for (int64_t now = 0; now < moments; ++now) {
    for (int event = 0; event < 3; ++event) {
      const size_t address = random() % std::size(kMemory);
      const size_t other = random() % std::size(kMemory);
      const auto category = static_cast<MemoryCategory>(random() % 3);
      const std::string name = "t" + std::to_string(model.contents.size());
      if (!contents_at.contains(address)) {
        contents_at[address] = model.contents.size();
        const auto bytes = static_cast<int64_t>(1 + random() % 5);
        auto& fresh = model.contents.emplace_back(name, allocations++, bytes, category, now);
        if (random() % 8 == 0) {
          flow.Adopt(At(address), bytes, name, category);
          fresh.producer = -1;
          for (int64_t earlier = 0; earlier < now; ++earlier) fresh.alive.insert(earlier);
        } else {
          flow.Allocate(At(address), bytes, name, category);
          flow.Write(At(address), name, category);
        }
        continue;
      }
      const BruteForce::Contents old = model.contents[contents_at[address]];
      const auto choice = random() % 7;
      if (choice < 3) {
        flow.Free(At(address));
        contents_at.erase(address);
      } else if (choice < 5) {
        flow.Read(At(address));
        model.contents[contents_at[address]].readers.insert(now);
      } else if (choice == 5) {
        flow.Write(At(address), name, category);
        contents_at[address] = model.contents.size();
        model.contents.emplace_back(name, old.allocation, old.bytes, category, now);
      } else if (contents_at.contains(other)) {
        flow.Move(At(address), At(other));
        model.moves.emplace_back(old.allocation, model.contents[contents_at[other]].allocation);
      }
    }
    for (const auto& [address, index] : contents_at) model.contents[index].alive.insert(now);
    flow.EndMoment(0, 0, 0, model.unused.emplace_back(random() % 3));
  }
}

void CheckIdentities(const std::vector<TensorVersion>& tensors, const BruteForce& model) {
  const auto index_of = [](const TensorVersion& t) { return std::stoul(t.name.substr(1)); };
  for (const TensorVersion& a : tensors) {
    if (a.category == kUnused) continue;
    for (const TensorVersion& b : tensors) {
      if (b.category == kUnused || index_of(a) >= index_of(b)) continue;
      const int of_a = model.contents[index_of(a)].allocation;
      const int of_b = model.contents[index_of(b)].allocation;
      ASSERT_EQ(a.allocation_id == b.allocation_id, of_a == of_b) << a.name << " " << b.name;
      ASSERT_EQ(a.tensor_id == b.tensor_id, model.AreOneTensor(of_a, of_b))
          << a.name << " " << b.name;
      ASSERT_TRUE(a.tensor_id != b.tensor_id || a.version < b.version) << a.name << " " << b.name;
    }
  }
}

void CheckPeak(const MemoryProfile& memory, const BruteForce& model) {
  int64_t peak = 0;
  for (int64_t moment = 0; moment < std::ssize(model.unused); ++moment) {
    if (std::pair(model.BytesAt(moment), -model.unused[moment]) >
        std::pair(model.BytesAt(peak), -model.unused[peak])) {
      peak = moment;
    }
  }
  EXPECT_EQ(memory.peak_moment, peak);
  EXPECT_EQ(memory.peak_bytes, model.BytesAt(peak));
  const auto at_peak = ByName(memory.live_at_peak);
  for (const BruteForce::Contents& contents : model.contents) {
    EXPECT_EQ(at_peak.contains(contents.name), contents.alive.contains(peak)) << contents.name;
  }
}

TEST(DataFlowTest, AgreesWithABruteForceModel) {
  constexpr int64_t kMoments = 24;
  for (unsigned seed = 0; seed < 200; ++seed) {
    SCOPED_TRACE(seed);
    const int64_t kept = seed % 2 == 0 ? kMoments : 1 + seed % 5;
    DataFlow flow(kept);
    BruteForce model;
    Play(seed, kMoments, flow, model);
    const MemoryProfile memory = flow.Describe();

    CheckIdentities(memory.tensors, model);
    CheckIdentities(memory.live_at_peak, model);
    CheckPeak(memory, model);
    ASSERT_EQ(memory.timeline.size(), kept);
    EXPECT_EQ(memory.dropped_moments, kMoments - kept);
    for (int64_t moment = 0; moment < kept; ++moment) {
      for (const MemoryCategory category : {kParameter, kInput, kActivation, kUnused}) {
        EXPECT_EQ(memory.timeline[moment].bytes[static_cast<size_t>(category)],
                  model.BytesAt(moment, category));
      }
    }
    const auto tensors = ByName(memory.tensors);
    for (const BruteForce::Contents& expected : model.contents) {
      if (expected.alive.empty() || *expected.alive.begin() >= kept) continue;
      const TensorVersion& tensor = tensors.at(expected.name);
      EXPECT_EQ(tensor.first, *expected.alive.begin());
      EXPECT_EQ(tensor.last, *expected.alive.rbegin());
      EXPECT_EQ(tensor.producer, expected.producer);
      EXPECT_EQ(tensor.readers,
                std::vector(expected.readers.begin(), expected.readers.lower_bound(kept)));
    }
  }
}

}  // namespace
}  // namespace weir
