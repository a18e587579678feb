#pragma once

#include <filesystem>

namespace weir {

// Keeps other holders of a FolderLock away from a folder, until it is destroyed or the process
// ends in any way. On a file system without locks it does nothing.
class FolderLock {
 public:
  // Makes the folder if need be. Throws, naming it, if that fails or if another holds it.
  explicit FolderLock(const std::filesystem::path& folder);
  FolderLock(const FolderLock&) = delete;
  FolderLock& operator=(const FolderLock&) = delete;
  ~FolderLock();

 private:
  int descriptor_ = -1;
};

}  // namespace weir
