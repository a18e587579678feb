#include "platform/mapped_file.h"

#include <sys/mman.h>

#include <utility>

#include "platform/fail.h"
#include "platform/strings.h"

namespace weir {
namespace {

// The pages of a larger file are handed back to the page cache after each access, or in the end the
// whole file would count as the process's memory. That costs about 20 µs for each example read.
constexpr size_t kMostResidentBytes = size_t{1} << 30;

}  // namespace

MappedFile::MappedFile(std::shared_ptr<const InputFile> file)
    : file_(std::move(file)),
      address_(mmap(nullptr, file_->size(), PROT_READ, MAP_SHARED, file_->descriptor(), 0)) {
  if (address_ == MAP_FAILED) {
    const std::string cause = LastSystemError();
    Fail("cannot map {} into memory: {}. Copy it to a local disk, or raise `ulimit -v`.",
         Quoted(file_->path().string()), cause);
  }
}

MappedFile::~MappedFile() { munmap(address_, file_->size()); }

void MappedFile::Access(const std::function<void(std::string_view)>& read) const {
  file_->RequireUnchanged();
  read({static_cast<const char*>(address_), file_->size()});
  if (file_->size() > kMostResidentBytes) madvise(address_, file_->size(), MADV_DONTNEED);
}

}  // namespace weir
