#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

#include "platform/input_file.h"
#include "weir/tensor.h"

namespace weir {

static_assert(std::endian::native == std::endian::little,
              "the formats copy little-endian elements as they are");

// What a reader reads: a file, which copies of the source keep open, or the caller's memory.
class ByteSource {
 public:
  explicit ByteSource(const std::filesystem::path& path);
  explicit ByteSource(std::shared_ptr<const InputFile> file);
  // `label` stands for the bytes in messages.
  ByteSource(std::string_view bytes, std::string label);

  const std::string& label() const { return label_; }
  size_t size() const { return file_ ? file_->size() : bytes_.size(); }
  // Null for memory.
  const InputFile* file() const { return file_.get(); }

  // These throw if the range passes the end.
  void Require(uint64_t offset, uint64_t count) const;
  void Read(uint64_t offset, uint64_t count, void* destination) const;
  std::string Read(uint64_t offset, uint64_t count) const;
  // A large tensor stays in its file until it is needed.
  Tensor ReadTensor(uint64_t offset, DType dtype, const Shape& shape) const;

  // At most `count` bytes from the start.
  std::string Head(size_t count) const;

 private:
  std::shared_ptr<const InputFile> file_;
  std::string_view bytes_;
  std::string label_;
};

// The caller has checked that the bytes are there.
template <typename T>
T LittleEndianAt(std::string_view bytes, size_t offset) {
  T value;
  std::memcpy(&value, bytes.substr(offset).data(), sizeof(T));
  return value;
}

template <typename T>
std::string LittleEndianBytes(T value) {
  return {reinterpret_cast<const char*>(&value), sizeof(T)};
}

inline std::string_view BytesOf(const Tensor& tensor) {
  return {static_cast<const char*>(tensor.data()), tensor.bytes()};
}

// Files may spell true as any byte but 0, and reading such a bool is undefined in C++.
void NormalizeBools(DType dtype, void* elements, size_t bytes);

// Continues the checksum that zip files use.
uint32_t Crc32(std::string_view bytes, uint32_t so_far = 0);

}  // namespace weir
