#pragma once

#include <sys/resource.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "platform/input_file.h"

namespace weir {

// A new folder that is removed at the end. Its name has a space and an accent, as users' do.
class ScratchFolder {
 public:
  ScratchFolder() {
    std::string pattern = (std::filesystem::temp_directory_path() / "weir é XXXXXX").string();
    if (mkdtemp(pattern.data()) == nullptr) throw std::runtime_error("cannot make " + pattern);
    path_ = pattern;
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path operator/(const std::filesystem::path& name) const { return path_ / name; }

  // Makes a new file, because file systems flush one that is truncated and written again.
  std::filesystem::path Write(const std::filesystem::path& name, std::string_view bytes) const {
    std::filesystem::remove(path_ / name);
    std::ofstream(path_ / name, std::ios::binary) << bytes;
    return path_ / name;
  }

  std::string Read(const std::filesystem::path& name) const {
    return InputFile(path_ / name).ReadAll();
  }

  std::vector<std::string> Names() const {
    std::vector<std::string> names;
    for (const auto& entry : std::filesystem::directory_iterator(path_)) {
      names.push_back(entry.path().filename().string());
    }
    std::ranges::sort(names);
    return names;
  }

 private:
  std::filesystem::path path_;
};

// Runs `action` while no file may grow beyond `bytes`, which stands in for a disk that fills up.
template <typename Action>
void WithFileSizeLimit(size_t bytes, const Action& action) {
  struct Restorer {
    ~Restorer() { setrlimit(RLIMIT_FSIZE, &limit); }
    rlimit limit{};
  } earlier;
  getrlimit(RLIMIT_FSIZE, &earlier.limit);
  const rlimit lowered{.rlim_cur = bytes, .rlim_max = earlier.limit.rlim_max};
  setrlimit(RLIMIT_FSIZE, &lowered);
  action();
}

}  // namespace weir
