#include "executor/plan/packed_weights.h"

#include <map>
#include <mutex>
#include <string>
#include <utility>

#include "framework/storage.h"

namespace weir {
namespace {

std::shared_ptr<const Buffer> ChargedBuffer(size_t bytes) {
  struct Charged {
    MemoryCharge charge;
    Buffer buffer;
  };
  const auto both = std::make_shared<const Charged>(Charged{MemoryCharge(bytes), Buffer(bytes)});
  return {both, &both->buffer};
}

}  // namespace

std::shared_ptr<const Buffer> PackedWeights(const Tensor& constant, const Kernel& kernel,
                                            size_t input, const Packing& packing) {
  static std::mutex mutex;
  static std::map<std::pair<uint64_t, std::string>, std::weak_ptr<const Buffer>> cache;
  static size_t size_after_sweep = 0;

  const std::pair key(Storage::Of(constant)->version(), packing.key);
  {
    const std::scoped_lock lock(mutex);
    if (const auto found = cache.find(key); found != cache.end()) {
      if (auto packed = found->second.lock()) return packed;
    }
  }
  auto packed = ChargedBuffer(packing.bytes);
  if (packing.granule == 0) {
    kernel.Pack(input, Storage::Peek(constant).data(), packed->data());
  } else {
    Storage::PeekInPieces(constant, packing.granule,
                          [&](size_t offset, size_t bytes, const void* piece) {
                            kernel.PackPiece(input, offset, bytes, piece, packed->data());
                          });
  }

  const std::scoped_lock lock(mutex);
  if (cache.size() > 2 * size_after_sweep) {
    std::erase_if(cache, [](const auto& entry) { return entry.second.expired(); });
    size_after_sweep = cache.size();
  }
  // Another thread may have finished first.
  if (auto earlier = cache[key].lock()) return earlier;
  cache[key] = packed;
  return packed;
}

}  // namespace weir
