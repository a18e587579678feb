#include "platform/runtime/allocator.h"

#include <sys/mman.h>

#include <algorithm>
#include <new>

#include "platform/runtime/buffer.h"

namespace weir {
namespace {

// The address sanitizer sees overruns only in the heap, and only in blocks of the exact size.
#ifdef __SANITIZE_ADDRESS__
constexpr bool kSanitized = true;
#else
constexpr bool kSanitized = false;
#endif

// Large blocks are mapped directly: malloc would keep them after a free, and the weights that are
// read only to be packed would stay in the process's memory for good.
bool IsMapped(size_t bytes) { return bytes >= (kSanitized ? size_t{1} << 32 : size_t{2} << 20); }

bool IsKept(size_t bytes) {
  return !kSanitized && bytes >= Allocator::kLeastKept && bytes <= Allocator::kMostSpare / 4;
}

Allocation FromSystem(size_t bytes) {
  if (!IsMapped(bytes)) {
    return {::operator new(bytes, std::align_val_t{kBufferAlignment}, std::nothrow), bytes};
  }
  void* data = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (data == MAP_FAILED) return {};
#ifdef MADV_HUGEPAGE
  madvise(data, bytes, MADV_HUGEPAGE);
#endif
  return {data, bytes};
}

void ToSystem(Allocation block) {
  if (IsMapped(block.capacity)) {
    munmap(block.data, block.capacity);
  } else {
    ::operator delete(block.data, std::align_val_t{kBufferAlignment});
  }
}

}  // namespace

Allocator& Allocator::Global() {
  // Never destroyed, since a host's static tensors may outlive it.
  static auto* const allocator = new Allocator;
  return *allocator;
}

Allocation Allocator::Allocate(size_t bytes) {
  if (bytes < kLeastKept) return FromSystem(bytes);
  std::unique_lock lock(mutex_);
  const size_t slack = bytes / 8;
  bool has_grown = false;
  for (auto spare = spares_.end(); spare != spares_.begin();) {
    const Allocation block = *--spare;
    if (block.capacity >= bytes && block.capacity - bytes <= slack) {
      spares_.erase(spare);
      spare_bytes_ -= block.capacity;
      return block;
    }
    has_grown |= block.capacity < bytes && bytes - block.capacity <= slack;
  }
  // What has just outgrown its block, as a key-value cache does, will grow again.
  if (has_grown) bytes += slack;
  FreeOldestUntil(spare_bytes_ - std::min(bytes, spare_bytes_));
  lock.unlock();
  return FromSystem(bytes);
}

void Allocator::Free(Allocation block) {
  if (!IsKept(block.capacity)) return ToSystem(block);
  const std::scoped_lock lock(mutex_);
  FreeOldestUntil(kMostSpare - block.capacity);
  spares_.push_back(block);
  spare_bytes_ += block.capacity;
}

void Allocator::FreeSpares() {
  const std::scoped_lock lock(mutex_);
  FreeOldestUntil(0);
}

size_t Allocator::spare_bytes() const {
  const std::scoped_lock lock(mutex_);
  return spare_bytes_;
}

void Allocator::FreeOldestUntil(size_t spare_bytes) {
  for (; spare_bytes_ > spare_bytes; spares_.pop_front()) {
    spare_bytes_ -= spares_.front().capacity;
    ToSystem(spares_.front());
  }
}

}  // namespace weir
