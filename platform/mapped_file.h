#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include "platform/input_file.h"

namespace weir {

// A file that is mapped for reading, so that it may be larger than memory.
class MappedFile {
 public:
  // The file must not be empty.
  explicit MappedFile(std::shared_ptr<const InputFile> file);
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  // Lends the bytes to `read`. Throws instead if the file was rewritten since it was opened,
  // because touching a page beyond its new end would raise SIGBUS.
  void Access(const std::function<void(std::string_view)>& read) const;

 private:
  std::shared_ptr<const InputFile> file_;
  void* address_;
};

}  // namespace weir
