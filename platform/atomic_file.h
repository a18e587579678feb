#pragma once

#include <filesystem>
#include <string_view>

namespace weir {

// Replaces a file all at once or not at all: the bytes go to a temporary file beside the target,
// and Commit renames that over it. A symbolic link is followed and kept. What cannot be replaced,
// such as /dev/stdout or a pipe, is written directly. Every Error names the file.
class AtomicFile {
 public:
  explicit AtomicFile(const std::filesystem::path& path);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  // Removes the temporary file, unless it was committed.
  ~AtomicFile();

  // The path that Commit replaces, with links followed.
  const std::filesystem::path& target() const { return target_; }

  // Unbuffered, so pass large pieces.
  void Write(std::string_view bytes);
  // Returns once the bytes are on the disk. If it throws, the target is unchanged.
  void Commit();

 private:
  void OpenTemporary();
  void Discard();
  [[noreturn]] void Abandon(int error);

  std::filesystem::path path_;
  std::filesystem::path target_;
  // Empty if the target is written directly.
  std::filesystem::path temporary_;
  int descriptor_ = -1;
  // Holds a lock on the temporary file until the rename, which marks it as not abandoned.
  int lock_ = -1;
};

void WriteFileAtomically(const std::filesystem::path& path, std::string_view contents);

// Deletes the temporary files that killed processes left in the folder where `path` is written.
void RemoveAbandonedTemporaries(const std::filesystem::path& path);

}  // namespace weir
