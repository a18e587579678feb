#pragma once

#include <atomic>
#include <cstdint>

namespace weir {

// A number above all that this process has handed out, so that caches can tell versions of an
// object apart, and objects that reuse an address.
inline uint64_t NextRevision() {
  static std::atomic<uint64_t> last{0};
  return last.fetch_add(1, std::memory_order_relaxed) + 1;
}

}  // namespace weir
