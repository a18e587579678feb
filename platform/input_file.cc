#include "platform/input_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "platform/strings.h"
#include "weir/error.h"

namespace weir {
namespace {

int64_t ModifiedNanoseconds(const struct stat& status) {
  return static_cast<int64_t>(static_cast<uint64_t>(status.st_mtim.tv_sec) * 1'000'000'000 +
                              static_cast<uint64_t>(status.st_mtim.tv_nsec));
}

}  // namespace

std::string LastSystemError() { return ToLower(std::generic_category().message(errno)); }

// Without O_NONBLOCK, opening a named pipe would wait for a writer.
InputFile::InputFile(const std::filesystem::path& path)
    : path_(path), descriptor_(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  if (descriptor_ < 0) {
    const std::string cause = LastSystemError();
    throw Error("cannot open " + Quoted(path.string()) + ": " + cause +
                ". Check the path and its permissions.");
  }
  struct stat status{};
  if (fstat(descriptor_, &status) != 0 || !S_ISREG(status.st_mode)) {
    close(descriptor_);
    throw Error("cannot read " + Quoted(path.string()) +
                ": it is not a regular file. Give the path of a file.");
  }
  size_ = static_cast<size_t>(status.st_size);
  modified_ns_ = ModifiedNanoseconds(status);
}

InputFile::~InputFile() { close(descriptor_); }

void InputFile::Read(size_t offset, size_t bytes, void* destination) const {
  if (offset > size_ || bytes > size_ - offset) {
    throw Error(Quoted(path_.string()) + " is truncated: it has " + std::to_string(size_) +
                " bytes, but " + std::to_string(bytes) + " are needed at offset " +
                std::to_string(offset) + ". Copy it again.");
  }
  size_t done = 0;
  while (done < bytes) {
    const ssize_t count = pread(descriptor_, static_cast<char*>(destination) + done, bytes - done,
                                static_cast<off_t>(offset + done));
    if (count == 0) break;
    if (count > 0) {
      done += static_cast<size_t>(count);
    } else if (errno != EINTR) {
      const std::string cause = LastSystemError();
      throw Error("cannot read " + Quoted(path_.string()) + ": " + cause + ". Check the disk.");
    }
  }
  if (done < bytes) FailRewritten();
  RequireUnchanged();
}

void InputFile::RequireUnchanged() const {
  struct stat status{};
  if (fstat(descriptor_, &status) != 0 || static_cast<size_t>(status.st_size) != size_ ||
      ModifiedNanoseconds(status) != modified_ns_) {
    FailRewritten();
  }
}

void InputFile::FailRewritten() const {
  throw Error(
      Quoted(path_.string()) +
      " was rewritten after it was loaded. Load it again, and replace files that are in use "
      "by renaming a new file over them.");
}

std::string InputFile::ReadAll() const {
  std::string contents(size_, '\0');
  Read(0, size_, contents.data());
  return contents;
}

}  // namespace weir
