#pragma once

#include <filesystem>

namespace weir {

// Adds a plugin's ops and kernel libraries to this process, for good. Those that WEIR_PLUGINS lists
// are loaded ahead of it, and loading a file again does nothing. Throws, and adds nothing, if the
// plugin was built for another version of Weir or takes a name that is in use.
void LoadPlugin(const std::filesystem::path& path);

}  // namespace weir
