#include "platform/onednn/engine.h"

#include <mutex>

namespace weir::onednn {

const dnnl::engine& Engine() {
  // Never destroyed: a host's static objects may hold kernels until after this file's are gone.
  static const auto* const engine = new dnnl::engine(dnnl::engine::kind::cpu, 0);
  return *engine;
}

dnnl::stream& Stream() {
  thread_local dnnl::stream stream(Engine());
  return stream;
}

void TrimPrimitiveCache() {
  constexpr int kKept = 32;
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  const int capacity = dnnl::get_primitive_cache_capacity();
  if (capacity <= kKept) return;
  dnnl::set_primitive_cache_capacity(kKept);
  dnnl::set_primitive_cache_capacity(capacity);
}

}  // namespace weir::onednn
