#include "platform/runtime/buffer.h"

#include <algorithm>
#include <atomic>
#include <string>
#include <utility>

#include "platform/runtime/allocator.h"
#include "weir/error.h"

namespace weir {
namespace {

std::atomic<size_t> held_bytes = 0;
thread_local size_t high_water_bytes = 0;

}  // namespace

Buffer::Buffer(size_t bytes, size_t room_to_grow) {
  Allocation block = Allocator::Global().Allocate(bytes + room_to_grow);
  if (block.data == nullptr && room_to_grow > 0) block = Allocator::Global().Allocate(bytes);
  data_ = static_cast<std::byte*>(block.data);
  capacity_ = block.capacity;
  if (data_ == nullptr) {
    throw Error("out of memory: " + std::to_string(bytes) +
                " bytes could not be allocated. Use smaller inputs, or free some memory.");
  }
  Grow(bytes);
}

void Buffer::Grow(size_t bytes) {
  const size_t added = bytes - std::exchange(size_, bytes);
  const size_t held = held_bytes.fetch_add(added, std::memory_order_relaxed) + added;
  high_water_bytes = std::max(high_water_bytes, held);
}

Buffer::Buffer(Buffer&& other) noexcept
    : data_(std::exchange(other.data_, nullptr)),
      size_(std::exchange(other.size_, 0)),
      capacity_(std::exchange(other.capacity_, 0)) {}

Buffer& Buffer::operator=(Buffer&& other) noexcept {
  std::swap(data_, other.data_);
  std::swap(size_, other.size_);
  std::swap(capacity_, other.capacity_);
  return *this;
}

size_t Buffer::HeldBytes() { return held_bytes.load(std::memory_order_relaxed); }

size_t Buffer::HighWaterBytes() { return high_water_bytes; }

void Buffer::ResetHighWater() { high_water_bytes = HeldBytes(); }

Buffer::~Buffer() {
  if (data_ == nullptr) return;
  held_bytes.fetch_sub(size_, std::memory_order_relaxed);
  Allocator::Global().Free({data_, capacity_});
}

}  // namespace weir
