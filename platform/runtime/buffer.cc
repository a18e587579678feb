#include "platform/runtime/buffer.h"

#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <new>
#include <string>
#include <utility>

#include "weir/error.h"

namespace weir {
namespace {

std::atomic<size_t> held_bytes = 0;
thread_local size_t high_water_bytes = 0;

// Large buffers are mapped directly: malloc would keep them after a free, and the weights that are
// read only to be packed would stay in the process's memory for good. The address sanitizer sees
// overruns only in the heap.
bool IsMapped([[maybe_unused]] size_t bytes) {
#ifdef __SANITIZE_ADDRESS__
  return bytes >= (size_t{1} << 32);
#else
  return bytes >= (size_t{2} << 20);
#endif
}

void* Allocate(size_t bytes) {
  if (!IsMapped(bytes)) {
    return ::operator new(bytes, std::align_val_t{kBufferAlignment}, std::nothrow);
  }
  void* data = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (data == MAP_FAILED) return nullptr;
#ifdef MADV_HUGEPAGE
  madvise(data, bytes, MADV_HUGEPAGE);
#endif
  return data;
}

}  // namespace

Buffer::Buffer(size_t bytes) : data_(static_cast<std::byte*>(Allocate(bytes))), size_(bytes) {
  if (data_ == nullptr) {
    throw Error("out of memory: " + std::to_string(bytes) +
                " bytes could not be allocated. Use smaller inputs, or free some memory.");
  }
  const size_t held = held_bytes.fetch_add(bytes, std::memory_order_relaxed) + bytes;
  high_water_bytes = std::max(high_water_bytes, held);
}

Buffer::Buffer(Buffer&& other) noexcept
    : data_(std::exchange(other.data_, nullptr)), size_(std::exchange(other.size_, 0)) {}

Buffer& Buffer::operator=(Buffer&& other) noexcept {
  std::swap(data_, other.data_);
  std::swap(size_, other.size_);
  return *this;
}

size_t Buffer::HeldBytes() { return held_bytes.load(std::memory_order_relaxed); }

size_t Buffer::HighWaterBytes() { return high_water_bytes; }

void Buffer::ResetHighWater() { high_water_bytes = HeldBytes(); }

Buffer::~Buffer() {
  if (data_ == nullptr) return;
  held_bytes.fetch_sub(size_, std::memory_order_relaxed);
  if (IsMapped(size_)) {
    munmap(data_, size_);
  } else {
    ::operator delete(data_, std::align_val_t{kBufferAlignment});
  }
}

}  // namespace weir
