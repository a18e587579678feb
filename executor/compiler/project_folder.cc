#include "executor/compiler/project_folder.h"

#include <algorithm>
#include <set>
#include <system_error>
#include <vector>

#include "framework/formats/bytes.h"
#include "platform/atomic_file.h"
#include "platform/fail.h"
#include "platform/input_file.h"
#include "platform/strings.h"

namespace weir::compiler {
namespace {

namespace fs = std::filesystem;

// Has a line for each file that was written, so that those can be told from the user's own.
constexpr char kManifest[] = ".weir-project";

using Entries = std::set<std::string>;

std::string EntryOf(const std::string& path, const FileContents& contents) {
  uint32_t checksum = 0;
  size_t size = 0;
  contents([&](std::string_view piece) {
    checksum = Crc32(piece, checksum);
    size += piece.size();
  });
  return fmt::format("{} {} {:08x}", path, size, checksum);
}

FileContents ContentsOf(const fs::path& path) {
  return [path](const auto& write) {
    constexpr size_t kPieceBytes = 1 << 20;
    const InputFile file(path);
    std::string piece;
    for (size_t offset = 0; offset < file.size(); offset += piece.size()) {
      piece.resize(std::min(kPieceBytes, file.size() - offset));
      file.Read(offset, piece.size(), piece.data());
      write(piece);
    }
  };
}

void WriteManifest(const fs::path& folder, const Entries& entries) {
  std::string text;
  for (const std::string& entry : entries) text += entry + '\n';
  WriteFileAtomically(folder / kManifest, text);
}

// The entries of the files that are there, by path. Throws if one is not in the manifest.
std::map<std::string, std::string> Survey(const fs::path& folder) {
  if (!fs::exists(folder)) return {};
  if (!fs::is_directory(folder)) {
    Fail("{} is not a folder. Name a new folder or an empty one.", Quoted(folder.string()));
  }
  const bool is_project = fs::exists(folder / kManifest);
  std::vector<std::string> written;
  if (is_project) written = SplitList(InputFile(folder / kManifest).ReadAll(), '\n');

  std::map<std::string, std::string> found;
  for (auto item = fs::recursive_directory_iterator(folder); item != fs::end(item); ++item) {
    const std::string path = item->path().lexically_relative(folder).string();
    const std::string name = item->path().filename().string();
    const bool is_temporary = name.starts_with(".weir-") && name.ends_with(".tmp");
    if (is_project && path == "build") item.disable_recursion_pending();
    if (is_temporary || (is_project && (path == kManifest || path == "build"))) continue;
    // A compiled model's own cache, which it checks before use.
    if (is_project && name.ends_with(".weights.packed")) continue;
    if (is_project && item->is_directory() && !item->is_symlink()) continue;

    const auto is_of_path = [&](const std::string& entry) { return entry.starts_with(path + ' '); };
    if (item->is_symlink() || std::ranges::none_of(written, is_of_path)) {
      Fail("{} holds {}, which `weir compile` did not write. Name a new folder or an empty one.",
           Quoted(folder.string()), Quoted(path));
    }
    found[path] = EntryOf(path, ContentsOf(item->path()));
    if (std::ranges::count(written, found[path]) == 0) {
      Fail("{} was changed after `weir compile` wrote it. Move it away, or name another folder.",
           Quoted(item->path().string()));
    }
  }
  return found;
}

void Replace(const fs::path& folder, const ProjectFiles& files) {
  const std::map<std::string, std::string> before = Survey(folder);
  std::map<std::string, std::string> after;
  Entries final_entries;
  for (const auto& [path, contents] : files) {
    final_entries.insert(after[path] = EntryOf(path, contents));
  }
  // Until all are written, each file may be either version.
  Entries either = final_entries;
  for (const auto& [path, entry] : before) either.insert(entry);
  fs::create_directories(folder);
  WriteManifest(folder, either);

  for (const auto& [path, contents] : files) {
    if (before.contains(path) && before.at(path) == after[path]) continue;
    fs::create_directories((folder / path).parent_path());
    RemoveAbandonedTemporaries(folder / path);
    AtomicFile file(folder / path);
    contents([&](std::string_view piece) { file.Write(piece); });
    file.Commit();
  }
  for (const auto& [path, entry] : before) {
    if (files.contains(path)) continue;
    fs::remove(folder / path);
    for (fs::path parent = fs::path(path).parent_path();
         !parent.empty() && fs::is_empty(folder / parent); parent = parent.parent_path()) {
      fs::remove(folder / parent);
    }
  }
  WriteManifest(folder, final_entries);
}

template <typename Action>
void InFolder(const fs::path& folder, const Action& action) {
  if (folder.empty()) Fail("the folder's path is empty. Name a new folder or an empty one.");
  try {
    action();
  } catch (const fs::filesystem_error& error) {
    Fail("cannot write a project to {}: {}. Check the path and its permissions.",
         Quoted(folder.string()), ToLower(error.code().message()));
  }
}

}  // namespace

void RequireReplaceable(const fs::path& folder) {
  InFolder(folder, [&] { Survey(folder); });
}

void WriteProject(const fs::path& folder, const ProjectFiles& files) {
  InFolder(folder, [&] { Replace(folder, files); });
}

}  // namespace weir::compiler
