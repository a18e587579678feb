#pragma once

#include <oneapi/dnnl/dnnl.hpp>

// oneDNN's handles for the CPU. Both functions may throw dnnl::error.
namespace weir::onednn {

const dnnl::engine& Engine();

// The calling thread's own, since a stream serves one thread at a time.
dnnl::stream& Stream();

}  // namespace weir::onednn
