#include "platform/onednn/engine.h"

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

}  // namespace weir::onednn
