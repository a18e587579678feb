#pragma once

#include <map>
#include <string>
#include <string_view>

#include "framework/ir/op_def.h"
#include "framework/kernel_registry.h"

namespace weir {

struct Plugin;

// The ops and kernels that a process knows.
struct Registry {
  OpRegistry ops;
  KernelRegistry kernels;
  // From an ONNX domain and op type to a plugin's op type.
  std::map<std::string, std::string, std::less<>> plugin_onnx_ops;
};

// Weir's own, filled by explicit calls, since a linker may drop static registrar objects.
Registry MakeBuiltinRegistry();

// Weir's own and those of the plugins so far, which on first use are those in WEIR_PLUGINS. Another
// plugin makes another registry, so this one stays valid and never changes.
const Registry& CurrentRegistry();

// Throws if the plugin is incomplete or takes a name that is in use.
Registry Extended(const Registry& base, Plugin plugin);

}  // namespace weir
