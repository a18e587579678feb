#pragma once

#include <filesystem>
#include <string_view>

namespace weir {

// Loads a shared library that WEIR_PLUGIN marked with this version, and returns the address of the
// function that describes it. The library is never unloaded.
void* OpenPluginFile(const std::filesystem::path& path, std::string_view version);

}  // namespace weir
