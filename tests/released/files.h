#pragma once

// The files in the version_* folders must open in every later Weir. Never change or replace one.

#include <filesystem>
#include <string>

namespace weir {

// `name` is relative to this folder, as in "version_1/tuning.json".
std::filesystem::path ReleasedPath(const std::string& name);
std::string ReleasedBytes(const std::string& name);

}  // namespace weir
