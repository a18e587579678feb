#pragma once

#include <cstddef>

namespace weir {

inline constexpr size_t kBufferAlignment = 64;

constexpr size_t AlignUp(size_t bytes) {
  return (bytes + kBufferAlignment - 1) / kBufferAlignment * kBufferAlignment;
}

// Uninitialised memory, aligned to a cache line.
class Buffer {
 public:
  Buffer() = default;
  // Throws Error if the memory cannot be had.
  explicit Buffer(size_t bytes, size_t room_to_grow = 0);
  Buffer(Buffer&& other) noexcept;
  Buffer& operator=(Buffer&& other) noexcept;
  ~Buffer();

  std::byte* data() const { return data_; }
  size_t size() const { return size_; }
  size_t capacity() const { return capacity_; }
  // `bytes` lies between size() and capacity().
  void Grow(size_t bytes);

  // The bytes of all buffers in the process.
  static size_t HeldBytes();
  // The most that HeldBytes() has been, as the calling thread reset this or made a buffer.
  static size_t HighWaterBytes();
  static void ResetHighWater();

 private:
  std::byte* data_ = nullptr;
  size_t size_ = 0;
  size_t capacity_ = 0;
};

}  // namespace weir
