#pragma once

#include <algorithm>
#include <cstdint>

namespace weir {

constexpr int64_t CeilDiv(int64_t a, int64_t b) { return (a + b - 1) / b; }

// The threads that a kernel started from this thread may use.
int MaxThreads();

// Sets MaxThreads(), which oneDNN follows too, and restores the host's setting when it ends.
class ThreadLimit {
 public:
  explicit ThreadLimit(int threads);
  ThreadLimit(const ThreadLimit&) = delete;
  ThreadLimit& operator=(const ThreadLimit&) = delete;
  ~ThreadLimit();

 private:
  int previous_;
};

// How many of `available` threads a job repays, given its size in simple operations on elements.
constexpr int ThreadsFor(int64_t work, int available) {
  constexpr int64_t kWorkPerThread = 1 << 15;
  return static_cast<int>(std::clamp<int64_t>(work / kWorkPerThread, 1, available));
}

using RangeFunction = void (*)(const void* context, int64_t begin, int64_t end, int thread);
void RunOnThreads(int64_t count, int threads, RangeFunction function, const void* context);

// Splits [0, count) evenly and calls `body(begin, end, thread)`, with `thread` below `threads`.
// An exception from any thread is thrown again on the caller's.
template <typename Body>
void ParallelFor(int64_t count, int threads, const Body& body) {
  if (threads <= 1 || count <= 1) {
    body(int64_t{0}, count, 0);
    return;
  }
  const RangeFunction call = [](const void* context, int64_t begin, int64_t end, int thread) {
    (*static_cast<const Body*>(context))(begin, end, thread);
  };
  RunOnThreads(count, threads, call, &body);
}

}  // namespace weir
