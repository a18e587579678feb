#include "executor/plan/range_allocator.h"

#include <iterator>

namespace weir {

size_t RangeAllocator::Allocate(size_t bytes) {
  const auto fit = by_size_.lower_bound({bytes, 0});
  if (fit != by_size_.end()) {
    const auto [size, offset] = *fit;
    Remove(offset);
    if (size > bytes) Insert(offset + bytes, size - bytes);
    return offset;
  }
  size_t offset = end_;
  if (!by_offset_.empty() && by_offset_.rbegin()->first + by_offset_.rbegin()->second == end_) {
    offset = by_offset_.rbegin()->first;
    Remove(offset);
  }
  end_ = offset + bytes;
  return offset;
}

void RangeAllocator::Free(size_t offset, size_t bytes) {
  if (by_offset_.contains(offset + bytes)) bytes += Remove(offset + bytes);
  const auto before = std::make_reverse_iterator(by_offset_.lower_bound(offset));
  if (before != by_offset_.rend() && before->first + before->second == offset) {
    offset = before->first;
    bytes += Remove(offset);
  }
  Insert(offset, bytes);
}

void RangeAllocator::Insert(size_t offset, size_t bytes) {
  by_offset_.emplace(offset, bytes);
  by_size_.emplace(bytes, offset);
}

size_t RangeAllocator::Remove(size_t offset) {
  const size_t bytes = by_offset_.extract(offset).mapped();
  by_size_.erase({bytes, offset});
  return bytes;
}

}  // namespace weir
