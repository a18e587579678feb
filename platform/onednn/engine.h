#pragma once

#include <oneapi/dnnl/dnnl.hpp>

// oneDNN's handles for the CPU. The functions may throw dnnl::error.
namespace weir::onednn {

const dnnl::engine& Engine();

// The calling thread's own, since a stream serves one thread at a time.
dnnl::stream& Stream();

// oneDNN keeps its last 1,024 primitives, which can be hundreds of MiB that no cap of Weir's
// counts. This drops all but enough for a model's repeated layers, and leaves the host's capacity
// as it is.
void TrimPrimitiveCache();

}  // namespace weir::onednn
