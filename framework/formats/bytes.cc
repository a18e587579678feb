#include "framework/formats/bytes.h"

#include <zlib.h>

#include <algorithm>
#include <span>
#include <utility>

#include "framework/storage.h"
#include "platform/fail.h"
#include "platform/strings.h"

namespace weir {

ByteSource::ByteSource(const std::filesystem::path& path)
    : ByteSource(std::make_shared<InputFile>(path)) {}

ByteSource::ByteSource(std::shared_ptr<const InputFile> file)
    : file_(std::move(file)), label_(Quoted(file_->path().string())) {}

ByteSource::ByteSource(std::string_view bytes, std::string label)
    : bytes_(bytes), label_(std::move(label)) {}

void ByteSource::Require(uint64_t offset, uint64_t count) const {
  if (offset > size() || count > size() - offset) {
    Fail("{} is truncated: it has {} bytes, but {} are needed at offset {}. Copy or save it again.",
         label_, size(), count, offset);
  }
}

void ByteSource::Read(uint64_t offset, uint64_t count, void* destination) const {
  Require(offset, count);
  if (file_) {
    file_->Read(offset, count, destination);
  } else {
    bytes_.copy(static_cast<char*>(destination), count, offset);
  }
}

std::string ByteSource::Read(uint64_t offset, uint64_t count) const {
  Require(offset, count);
  std::string bytes(count, '\0');
  Read(offset, count, bytes.data());
  return bytes;
}

Tensor ByteSource::ReadTensor(uint64_t offset, DType dtype, const Shape& shape) const {
  constexpr size_t kLeastDeferredBytes = 64 << 10;
  const size_t bytes = static_cast<size_t>(shape.element_count()) * SizeOf(dtype);
  Require(offset, bytes);
  const auto read = [source = *this, offset, dtype](size_t start, size_t count, void* destination) {
    source.Read(offset + start, count, destination);
    NormalizeBools(dtype, destination, count);
  };
  if (file_ && bytes >= kLeastDeferredBytes) return Storage::DeferredInPieces(dtype, shape, read);
  Tensor tensor = Tensor::Uninitialized(dtype, shape);
  read(0, bytes, tensor.mutable_data());
  return tensor;
}

std::string ByteSource::Head(size_t count) const { return Read(0, std::min(count, size())); }

void NormalizeBools(DType dtype, void* elements, size_t bytes) {
  if (dtype != DType::kBool) return;
  for (uint8_t& byte : std::span(static_cast<uint8_t*>(elements), bytes)) byte = byte != 0 ? 1 : 0;
}

uint32_t Crc32(std::string_view bytes, uint32_t so_far) {
  // zlib takes a null pointer as a request to start again.
  if (bytes.empty()) return so_far;
  return static_cast<uint32_t>(
      crc32_z(so_far, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()));
}

}  // namespace weir
