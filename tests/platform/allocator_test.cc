#include "platform/runtime/allocator.h"

#include <gtest/gtest.h>

#include <cstring>
#include <random>
#include <set>
#include <vector>

namespace weir {
namespace {

class AllocatorTest : public ::testing::Test {
 protected:
#ifdef __SANITIZE_ADDRESS__
  void SetUp() override { GTEST_SKIP() << "no block is kept under the address sanitizer"; }
#endif

  Allocator allocator;
};

TEST_F(AllocatorTest, ServesAGrowingTensorFromFewBlocks) {
  std::set<size_t> capacities;
  for (size_t tokens = 100; tokens < 200; ++tokens) {
    const Allocation block = allocator.Allocate(tokens * 3072);
    std::memset(block.data, 1, tokens * 3072);
    capacities.insert(block.capacity);
    allocator.Free(block);
  }
  // The first, and then one for each factor of 9 / 8 in 2.
  EXPECT_LE(capacities.size(), 7);
}

TEST_F(AllocatorTest, SparesNeverRaiseThePeak) {
  std::mt19937 random(1);
  std::vector<Allocation> live;
  size_t live_bytes = 0;
  size_t peak = 0;
  for (int turn = 0; turn < 2000; ++turn) {
    if (live.size() < random() % 16) {
      const size_t bytes = Allocator::kLeastKept + random() % (4 << 20);
      live.push_back(allocator.Allocate(bytes));
      ASSERT_GE(live.back().capacity, bytes);
      ASSERT_LE(live.back().capacity, bytes + bytes / 8);
      live_bytes += live.back().capacity;
      peak = std::max(peak, live_bytes);
    } else if (!live.empty()) {
      std::swap(live[random() % live.size()], live.back());
      live_bytes -= live.back().capacity;
      allocator.Free(live.back());
      live.pop_back();
    }
    ASSERT_LE(live_bytes + allocator.spare_bytes(), peak);
  }
  for (const Allocation block : live) allocator.Free(block);
}

TEST_F(AllocatorTest, KeepsAtMostItsLimit) {
  std::vector<Allocation> blocks(20);
  for (Allocation& block : blocks) block = allocator.Allocate(Allocator::kMostSpare / 8);
  for (const Allocation block : blocks) allocator.Free(block);
  EXPECT_EQ(allocator.spare_bytes(), Allocator::kMostSpare);
  allocator.FreeSpares();
  EXPECT_EQ(allocator.spare_bytes(), 0);
}

}  // namespace
}  // namespace weir
