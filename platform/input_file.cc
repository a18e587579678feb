#include "platform/input_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "platform/fail.h"
#include "platform/strings.h"

namespace weir {
namespace {

int64_t ModifiedNanoseconds(const struct stat& status) {
  return static_cast<int64_t>(static_cast<uint64_t>(status.st_mtim.tv_sec) * 1'000'000'000 +
                              static_cast<uint64_t>(status.st_mtim.tv_nsec));
}

std::string LastSystemError() { return ToLower(std::generic_category().message(errno)); }

}  // namespace

// Without O_NONBLOCK, opening a named pipe would wait for a writer.
InputFile::InputFile(const std::filesystem::path& path)
    : path_(path), descriptor_(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  if (descriptor_ < 0) {
    const std::string cause = LastSystemError();
    Fail("cannot open {}: {}. Check the path and its permissions.", Quoted(path.string()), cause);
  }
  struct stat status{};
  if (fstat(descriptor_, &status) != 0 || !S_ISREG(status.st_mode)) {
    close(descriptor_);
    Fail("cannot read {}: it is not a regular file. Give the path of a file.",
         Quoted(path.string()));
  }
  size_ = static_cast<size_t>(status.st_size);
  modified_ns_ = ModifiedNanoseconds(status);
}

InputFile::~InputFile() { close(descriptor_); }

void InputFile::Read(size_t offset, size_t bytes, void* destination) const {
  if (offset > size_ || bytes > size_ - offset) {
    Fail("{} is truncated: it has {} bytes, but {} are needed at offset {}. Copy it again.",
         Quoted(path_.string()), size_, bytes, offset);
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
      Fail("cannot read {}: {}. Check the disk.", Quoted(path_.string()), cause);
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
  Fail(
      "{} was rewritten after it was loaded. Load it again, and replace files that are in use "
      "by renaming a new file over them.",
      Quoted(path_.string()));
}

std::string InputFile::ReadAll() const {
  std::string contents(size_, '\0');
  Read(0, size_, contents.data());
  return contents;
}

}  // namespace weir
