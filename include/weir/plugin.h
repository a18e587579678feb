#pragma once

// What a plugin is written against: the types that Weir's own ops and kernels use. Unlike the other
// headers, this one changes between versions, so a plugin loads only into the one it was built for.

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "framework/ir/grad_context.h"
#include "framework/kernel_registry.h"
#include "platform/runtime/parallel.h"
#include "weir/error.h"
#include "weir/plugin_version.h"

namespace weir {

struct Plugin {
  // Each needs a shape rule, and a decomposition or an entry in `cpu_kernels`.
  std::vector<OpDef> ops;
  // By op type, for the ops above. Every other library falls back on these and is checked by them.
  std::map<std::string, KernelFactory> cpu_kernels;
  // Backends, which may serve Weir's ops as well. Names are of lower-case letters, digits and `_`.
  std::vector<KernelLibrary> libraries;
  // From an ONNX domain and op type, as "com.example.Snake", to one of the ops above. Inputs are
  // passed on in order, and attributes by name.
  std::map<std::string, std::string> onnx_ops;
};

}  // namespace weir

// Begins the function that fills in a plugin: WEIR_PLUGIN(plugin) { plugin.ops = ...; }
// Weir finds the version in the file's bytes, so that no code of a mismatched plugin runs.
// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a parameter's name.
#define WEIR_PLUGIN(parameter)                                                 \
  extern "C" [[gnu::visibility("default")]] const char kWeirPluginBuiltFor[] = \
      "weir-plugin-for:" WEIR_PLUGIN_VERSION;                                  \
  extern "C" [[gnu::visibility("default")]] void WeirDescribePlugin(::weir::Plugin& parameter)
// NOLINTEND(bugprone-macro-parentheses)
