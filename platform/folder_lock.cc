#include "platform/folder_lock.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <system_error>
#include <thread>

#include "platform/fail.h"
#include "platform/strings.h"

namespace weir {

FolderLock::FolderLock(const std::filesystem::path& folder) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (!error) {
    descriptor_ = open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (descriptor_ < 0) error.assign(errno, std::generic_category());
  }
  if (error) {
    Fail("cannot use {} as a folder: {}. Check the path and its permissions.",
         Quoted(folder.string()), ToLower(error.message()));
  }
  // A holder that was just killed keeps its lock until the system has torn it down.
  constexpr int kAttempts = 20;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    if (flock(descriptor_, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) return;
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  }
  close(descriptor_);
  Fail("another run is using the folder {}. Wait for it to end, or give another folder.",
       Quoted(folder.string()));
}

FolderLock::~FolderLock() { close(descriptor_); }

}  // namespace weir
