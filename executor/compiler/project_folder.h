#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <string_view>

namespace weir::compiler {

// Gives a file's bytes to `write`, piece by piece. It may be called more than once.
using FileContents = std::function<void(const std::function<void(std::string_view)>& write)>;
// By relative path.
using ProjectFiles = std::map<std::string, FileContents>;

// Throws unless the folder is absent, or holds only what WriteProject wrote there and `build`.
void RequireReplaceable(const std::filesystem::path& folder);

// Replaces the project in the folder. Unchanged files keep their times, so a build stays
// incremental. If it is interrupted, it can be called again.
void WriteProject(const std::filesystem::path& folder, const ProjectFiles& files);

}  // namespace weir::compiler
