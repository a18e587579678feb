#pragma once

#include <cstddef>
#include <deque>
#include <mutex>

namespace weir {

// Memory that is aligned to a cache line. `data` is null if it could not be had.
struct Allocation {
  void* data = nullptr;
  size_t capacity = 0;
};

// Gives out memory, and keeps some large blocks that come back. A fresh block costs a page fault
// for every 4 KiB, which for a run's outputs can take longer than computing them.
//
// A request that no spare block fits first frees spare blocks of its size in all. So keeping them
// does not raise the most that is ever held.
class Allocator {
 public:
  static constexpr size_t kLeastKept = size_t{64} << 10;
  static constexpr size_t kMostSpare = size_t{128} << 20;

  static Allocator& Global();

  Allocator() = default;
  Allocator(const Allocator&) = delete;
  Allocator& operator=(const Allocator&) = delete;
  ~Allocator() { FreeSpares(); }

  Allocation Allocate(size_t bytes);
  void Free(Allocation block);
  void FreeSpares();
  size_t spare_bytes() const;

 private:
  void FreeOldestUntil(size_t spare_bytes);

  mutable std::mutex mutex_;
  // The oldest first.
  std::deque<Allocation> spares_;
  size_t spare_bytes_ = 0;
};

// Frees the global allocator's spare blocks when it ends.
struct SpareMemoryRelease {
  SpareMemoryRelease() = default;
  SpareMemoryRelease(const SpareMemoryRelease&) = delete;
  SpareMemoryRelease& operator=(const SpareMemoryRelease&) = delete;
  ~SpareMemoryRelease() { Allocator::Global().FreeSpares(); }
};

}  // namespace weir
