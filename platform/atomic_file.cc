#include "platform/atomic_file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <charconv>
#include <csignal>
#include <optional>
#include <string>
#include <system_error>
#include <utility>

#include "platform/strings.h"
#include "weir/error.h"

namespace weir {
namespace {

namespace fs = std::filesystem;

fs::path FolderOf(const fs::path& path) {
  return path.has_parent_path() ? path.parent_path() : ".";
}

// The descriptor of this process that a path such as /dev/fd/1 stands for.
std::optional<int> DescriptorNamedBy(const fs::path& path) {
  const std::string name = path.filename().string();
  int descriptor = 0;
  const auto [end, error] = std::from_chars(name.data(), name.data() + name.size(), descriptor);
  std::error_code ignored;
  if (error != std::errc() || end != name.data() + name.size() ||
      !fs::equivalent(FolderOf(path), "/proc/self/fd", ignored)) {
    return std::nullopt;
  }
  return descriptor;
}

// Unlike fs::canonical, this reaches a file that does not exist yet and stops at a descriptor.
fs::path FollowLinks(fs::path path) {
  constexpr int kMaxLinks = 40;
  for (int i = 0; i < kMaxLinks && !DescriptorNamedBy(path); ++i) {
    std::error_code not_a_link;
    const fs::path next = fs::read_symlink(path, not_a_link);
    if (not_a_link) break;
    path = path.parent_path() / next;
  }
  return path;
}

std::string_view Remedy(int error) {
  switch (error) {
    case ENOENT:
    case ENOTDIR:
      return "Create its folder first, or check the path.";
    case EISDIR:
      return "Give the path of a file.";
    case ENOSPC:
    case EDQUOT:
      return "Free some space, or write to another disk.";
    case EFBIG:
      return "Raise the limit on file sizes, or write to another disk.";
    case EPIPE:
      return "Keep its reader running until the end.";
    default:
      return "Check the path and its permissions.";
  }
}

// A write to a closed pipe or past the size limit raises a signal that would end the host. Blocked
// on this thread and then taken, it leaves only the error code, and no handler is installed.
class WriteSignalGuard {
 public:
  WriteSignalGuard() {
    sigemptyset(&signals_);
    sigaddset(&signals_, SIGPIPE);
    sigaddset(&signals_, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &signals_, &previous_);
  }
  WriteSignalGuard(const WriteSignalGuard&) = delete;
  WriteSignalGuard& operator=(const WriteSignalGuard&) = delete;
  ~WriteSignalGuard() {
    for (const int signal : {SIGPIPE, SIGXFSZ}) {
      if (sigismember(&previous_, signal) == 1) sigdelset(&signals_, signal);
    }
    const timespec no_wait{};
    sigtimedwait(&signals_, nullptr, &no_wait);
    pthread_sigmask(SIG_SETMASK, &previous_, nullptr);
  }

 private:
  sigset_t signals_{};
  sigset_t previous_{};
};

// Makes a rename durable. The file is in place by now, so a failure is not the caller's concern.
void SyncFolder(const fs::path& folder) {
  const int descriptor = open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor < 0) return;
  fsync(descriptor);
  close(descriptor);
}

}  // namespace

AtomicFile::AtomicFile(const fs::path& path) : path_(path), target_(FollowLinks(path)) {
  if (path.empty()) throw Error("cannot write to an empty path. Give the path of a file.");
  struct stat status{};
  const bool exists = stat(target_.c_str(), &status) == 0;
  if (!exists && errno != ENOENT) Abandon(errno);

  if (const std::optional<int> inherited = DescriptorNamedBy(target_)) {
    // A duplicate shares the offset, so a redirected standard output keeps what it already holds.
    descriptor_ = fcntl(*inherited, F_DUPFD_CLOEXEC, 0);
  } else if (exists && !S_ISREG(status.st_mode)) {
    descriptor_ = open(target_.c_str(), O_WRONLY | O_CLOEXEC | O_NOCTTY);
  } else {
    // A rename would replace even a file that its owner has protected from writing.
    if (exists && faccessat(AT_FDCWD, target_.c_str(), W_OK, AT_EACCESS) != 0) Abandon(errno);
    OpenTemporary();
    if (exists) fchmod(descriptor_, status.st_mode & 0777);
    return;
  }
  if (descriptor_ < 0) Abandon(errno);
  target_ = path;
}

AtomicFile::~AtomicFile() { Discard(); }

void AtomicFile::OpenTemporary() {
  static std::atomic<unsigned> count{0};
  while (descriptor_ < 0) {
    // Not derived from the target's name, which may already be as long as a name can be.
    fs::path candidate = FolderOf(target_) / (".weir-" + std::to_string(getpid()) + "-" +
                                              std::to_string(count++) + ".tmp");
    descriptor_ = open(candidate.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (descriptor_ < 0) {
      if (errno != EEXIST) Abandon(errno);
      continue;
    }
    temporary_ = std::move(candidate);
    flock(descriptor_, LOCK_EX);
    // Until it was locked, another process could take it for abandoned.
    struct stat status{};
    if (stat(temporary_.c_str(), &status) != 0 && errno == ENOENT) Discard();
  }
  lock_ = fcntl(descriptor_, F_DUPFD_CLOEXEC, 0);
}

void AtomicFile::Write(std::string_view bytes) {
  const WriteSignalGuard guard;
  while (!bytes.empty()) {
    const ssize_t count = write(descriptor_, bytes.data(), bytes.size());
    if (count >= 0) {
      bytes.remove_prefix(static_cast<size_t>(count));
    } else if (errno != EINTR) {
      Abandon(errno);
    }
  }
}

void AtomicFile::Commit() {
  // Some file systems cannot sync, and say so with EINVAL.
  if (!temporary_.empty() && fsync(descriptor_) != 0 && errno != EINVAL) Abandon(errno);
  if (close(std::exchange(descriptor_, -1)) != 0 && errno != EINTR) Abandon(errno);
  if (temporary_.empty()) return;
  if (rename(temporary_.c_str(), target_.c_str()) != 0) Abandon(errno);
  temporary_.clear();
  SyncFolder(FolderOf(target_));
}

void AtomicFile::Discard() {
  if (descriptor_ >= 0) close(std::exchange(descriptor_, -1));
  if (lock_ >= 0) close(std::exchange(lock_, -1));
  if (!temporary_.empty()) unlink(temporary_.c_str());
  temporary_.clear();
}

// Discarding first means that a Commit after a failed Write fails too.
void AtomicFile::Abandon(int error) {
  Discard();
  throw Error("cannot write " + Quoted(path_.string()) + ": " +
              ToLower(std::generic_category().message(error)) + ". " + std::string(Remedy(error)));
}

void WriteFileAtomically(const fs::path& path, std::string_view contents) {
  AtomicFile file(path);
  file.Write(contents);
  file.Commit();
}

void RemoveAbandonedTemporaries(const fs::path& path) {
  std::error_code error;
  for (fs::directory_iterator entry(FolderOf(FollowLinks(path)), error), end;
       !error && entry != end; entry.increment(error)) {
    if (!MatchesWildcard(".weir-*-*.tmp", entry->path().filename().string())) continue;
    const int descriptor = open(entry->path().c_str(), O_WRONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0) continue;
    if (flock(descriptor, LOCK_EX | LOCK_NB) == 0) unlink(entry->path().c_str());
    close(descriptor);
  }
}

}  // namespace weir
