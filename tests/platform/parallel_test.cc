#include "platform/runtime/parallel.h"

#include <vector>

#include "platform/runtime/contention.h"
#include "tests/support/expect_error.h"

namespace weir {
namespace {

using std::chrono::milliseconds;

TEST(ParallelFor, VisitsEachIndexOnce) {
  const ThreadLimit limit(4);
  for (const int count : {0, 1, 3, 100}) {
    std::vector<int> visits(count);
    ParallelFor(count, 3, [&](int64_t first, int64_t last, int thread) {
      EXPECT_LT(thread, 3);
      for (int64_t i = first; i < last; ++i) ++visits[i];
    });
    EXPECT_EQ(visits, std::vector<int>(count, 1));
  }
}

TEST(ParallelFor, PassesOnAnErrorFromAnyThread) {
  const ThreadLimit limit(2);
  const auto fail_at_the_end = [](int64_t /*first*/, int64_t last, int /*thread*/) {
    if (last == 8) throw Error("the end");
  };
  EXPECT_TRUE(FailsWith([&] { ParallelFor(8, 2, fail_at_the_end); }, {"the end"}));
}

TEST(ContentionGuard, BearsRareStallsAndPausesThreadsForFrequentOnes) {
  ContentionGuard guard;
  const ContentionGuard::Clock::time_point now(std::chrono::hours(1));
  for (int job = 0; job < 1000; ++job) {
    guard.Record(now, milliseconds(job % 50 == 0 ? 12 : 1), milliseconds(2));
    ASSERT_TRUE(guard.AllowsThreads(now));
  }
  for (int job = 0; job < 3; ++job) guard.Record(now, milliseconds(12), milliseconds(2));
  EXPECT_FALSE(guard.AllowsThreads(now + milliseconds(100)));
  EXPECT_TRUE(guard.AllowsThreads(now + milliseconds(200)));
}

}  // namespace
}  // namespace weir
