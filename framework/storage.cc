#include "framework/storage.h"

#include <algorithm>
#include <utility>

#include "platform/fail.h"

namespace weir {

Storage::Storage(size_t bytes) : charge_(bytes), buffer_(bytes), data_(buffer_.data()) {}

Storage::Storage(void* data, bool writable, std::shared_ptr<const void> owner)
    : data_(data), writable_(writable), owner_(std::move(owner)) {}

Storage::Storage(size_t bytes, Producer producer)
    : deferred_bytes_(bytes), producer_(std::move(producer)) {}

Tensor Storage::MakeTensor(DType dtype, const Shape& shape, std::shared_ptr<Storage> storage) {
  if (dtype == DType::kUnknown) Fail("a tensor has no element type. Give it a dtype.");
  Tensor tensor;
  tensor.storage_ = std::move(storage);
  tensor.shape_ = shape;
  tensor.size_ = shape.element_count();
  tensor.dtype_ = dtype;
  return tensor;
}

Tensor Storage::Deferred(DType dtype, const Shape& shape, Producer producer,
                         std::shared_ptr<const Origin> origin) {
  const size_t bytes = static_cast<size_t>(shape.element_count()) * SizeOf(dtype);
  auto storage = std::make_shared<Storage>(bytes, std::move(producer));
  storage->origin_ = std::move(origin);
  return MakeTensor(dtype, shape, std::move(storage));
}

Tensor Storage::DeferredInPieces(DType dtype, const Shape& shape, PieceProducer producer) {
  const size_t bytes = static_cast<size_t>(shape.element_count()) * SizeOf(dtype);
  Tensor tensor = Deferred(dtype, shape, [producer, bytes](void* all) { producer(0, bytes, all); });
  tensor.storage_->piece_producer_ = std::move(producer);
  return tensor;
}

void Storage::PeekInPieces(const Tensor& tensor, size_t granule, const PieceReader& read) {
  constexpr size_t kFitsTheCache = 256 << 10;
  const size_t total = tensor.bytes();
  std::unique_lock lock(tensor.storage_->mutex_);
  const PieceProducer produce = tensor.storage_->piece_producer_;
  lock.unlock();
  if (!produce || total == 0) return read(0, total, Peek(tensor).data());
  const Buffer piece(std::min(std::max<size_t>(kFitsTheCache / granule, 1) * granule, total));
  for (size_t offset = 0; offset < total; offset += piece.size()) {
    const size_t bytes = std::min(piece.size(), total - offset);
    produce(offset, bytes, piece.data());
    read(offset, bytes, piece.data());
  }
}

Tensor Storage::Peek(const Tensor& tensor) {
  if (!tensor.defined()) return tensor;
  Storage& storage = *tensor.storage_;
  const std::scoped_lock lock(storage.mutex_);
  if (!storage.producer_) return tensor;
  Tensor copy = Tensor::Uninitialized(tensor.dtype(), tensor.shape());
  storage.producer_(copy.mutable_data());
  return copy;
}

std::shared_ptr<const Storage::Origin> Storage::OriginOf(const Tensor& tensor) {
  const std::scoped_lock lock(tensor.storage_->mutex_);
  return tensor.storage_->origin_;
}

bool Storage::IsExclusive(const Tensor& tensor) {
  return tensor.storage_.use_count() == 1 && tensor.storage_->buffer_.data() != nullptr;
}

bool Storage::Overlap(const Tensor& a, const Tensor& b) {
  if (!a.defined() || !b.defined() || a.size() == 0 || b.size() == 0) return false;
  if (a.storage_ == b.storage_) return true;
  const auto a_begin = reinterpret_cast<uintptr_t>(a.storage_->data_.load());
  const auto b_begin = reinterpret_cast<uintptr_t>(b.storage_->data_.load());
  if (a_begin == 0 || b_begin == 0) return false;
  return a_begin < b_begin + b.bytes() && b_begin < a_begin + a.bytes();
}

void* Storage::mutable_data() {
  if (!writable_) {
    Fail("the tensor borrows read-only memory. Borrow a pointer that is not const, or Clone() it.");
  }
  void* elements = const_cast<void*>(data());
  version_.store(NextRevision(), std::memory_order_relaxed);
  return elements;
}

void* Storage::Materialize() {
  const std::scoped_lock lock(mutex_);
  if (producer_) {
    MemoryCharge charge(deferred_bytes_);
    Buffer buffer(deferred_bytes_);
    producer_(buffer.data());
    charge_ = std::move(charge);
    buffer_ = std::move(buffer);
    producer_ = nullptr;
    piece_producer_ = nullptr;
    origin_ = nullptr;
    data_.store(buffer_.data(), std::memory_order_release);
  }
  return data_.load(std::memory_order_relaxed);
}

}  // namespace weir
