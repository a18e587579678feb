#include "operators/import/paddle/idle_attributes.h"

#include <algorithm>
#include <set>

#include "framework/tensor_values.h"

namespace weir::paddle_import {
namespace {

using NameSet = std::set<std::string_view>;

// These only say where and how Paddle runs the op.
bool IsBookkeeping(std::string_view name) {
  static const NameSet names = {"exhaustive_search",
                                "force_cpu",
                                "infer_flags",
                                "is_test",
                                "name",
                                "op_callstack",
                                "op_device",
                                "op_namescope",
                                "op_role_var",
                                "out_threshold",
                                "persistable",
                                "place",
                                "place_type",
                                "skip_eager_deletion_vars",
                                "skip_quant",
                                "stop_gradient",
                                "use_addto",
                                "use_cudnn",
                                "use_mkldnn",
                                "use_onednn",
                                "with_quant_attr",
                                "workspace_size_MB",
                                "x_data_format",
                                "y_data_format"};
  return names.contains(name);
}

// Paddle's own passes set these when they fuse or quantise.
bool IsSwitch(std::string_view name) {
  static const NameSet names = {"force_fp32_output", "use_quantizer"};
  return name.starts_with("fuse") || names.contains(name);
}

}  // namespace

bool IsIdle(std::string_view name, const Attribute& value) {
  // The threshold counts only if fuse_brelu is set.
  if (IsBookkeeping(name) || name == "fuse_brelu_threshold") return true;
  if (const auto* text = std::get_if<std::string>(&value.value())) {
    if (name == "mkldnn_data_type" || name == "onednn_data_type") {
      return text->empty() || *text == "float32";
    }
    return IsSwitch(name) ? text->empty() : name == "data_format" && *text == "AnyLayout";
  }
  if (!IsSwitch(name) && !name.starts_with("Scale_")) return false;
  const double idle = IsSwitch(name) ? 0 : 1;
  return std::ranges::all_of(ValuesAs<double>(value.AsTensor()),
                             [&](double x) { return x == idle; });
}

}  // namespace weir::paddle_import
