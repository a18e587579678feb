#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>

namespace weir {

// What errno says, in lower case, as the cause in a message.
std::string LastSystemError();

// A regular file, held open: it stays readable after it is deleted or replaced by a rename.
// Every Error names the file.
class InputFile {
 public:
  explicit InputFile(const std::filesystem::path& path);
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile();

  const std::filesystem::path& path() const { return path_; }
  size_t size() const { return size_; }
  int descriptor() const { return descriptor_; }

  // Throws if the range is not in the file, or if the file was rewritten since it was opened.
  void Read(size_t offset, size_t bytes, void* destination) const;
  std::string ReadAll() const;
  // Throws if the file was rewritten since it was opened.
  void RequireUnchanged() const;

 private:
  [[noreturn]] void FailRewritten() const;

  std::filesystem::path path_;
  int descriptor_;
  size_t size_ = 0;
  int64_t modified_ns_ = 0;
};

}  // namespace weir
