#pragma once

#include <string>
#include <string_view>

namespace weir {

// Process-wide switches: FLAGS_use_mkldnn (also spelt FLAGS_use_onednn), FLAGS_mkldnn_ops_on,
// FLAGS_mkldnn_ops_off, FLAGS_enable_profile and FLAGS_check_nan_inf. Each comes from the
// environment variable of its name unless it is set here. An Executor reads them once, when it is
// constructed.
//
// Names may leave out "FLAGS_". An unknown name or a malformed value throws.

// An empty value unsets the flag, whatever the environment says.
void SetFlag(std::string_view name, std::string_view value);
// Undoes SetFlag, so that the environment speaks again.
void ResetFlag(std::string_view name);
// The value in force, empty if unset. Booleans read "true" or "false".
std::string GetFlag(std::string_view name);

}  // namespace weir
