#pragma once

#include <cstddef>
#include <map>
#include <set>
#include <utility>

namespace weir {

// Hands out ranges of an arena that grows at its end: best fit, with free neighbours merged.
class RangeAllocator {
 public:
  explicit RangeAllocator(size_t start = 0) : end_(start) {}

  size_t size() const { return end_; }
  size_t Allocate(size_t bytes);
  void Free(size_t offset, size_t bytes);

 private:
  void Insert(size_t offset, size_t bytes);
  size_t Remove(size_t offset);

  std::map<size_t, size_t> by_offset_;
  std::set<std::pair<size_t, size_t>> by_size_;
  size_t end_;
};

}  // namespace weir
