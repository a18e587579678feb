#include "executor/compiler/runtime/weights.h"

#include <sys/mman.h>

#include <map>
#include <utility>

#include "executor/compiler/runtime/file_header.h"
#include "platform/atomic_file.h"
#include "platform/input_file.h"
#include "platform/strings.h"

namespace weir::compiled {
namespace {

namespace fs = std::filesystem;

// Null unless the file has this size and starts with these bytes.
std::shared_ptr<void> MapIfItIs(const fs::path& path, size_t bytes, std::string_view start) {
  const InputFile file(path);
  if (file.size() != bytes) return nullptr;
  std::string found(start.size(), '\0');
  file.Read(0, found.size(), found.data());
  if (found != start) return nullptr;
  void* address = mmap(nullptr, bytes, PROT_READ, MAP_SHARED, file.descriptor(), 0);
  if (address == MAP_FAILED) {
    throw Error("cannot map " + Quoted(path.string()) +
                " into memory. Copy it to a local disk, or raise `ulimit -v`.");
  }
#ifdef MADV_HUGEPAGE
  madvise(address, bytes, MADV_HUGEPAGE);
#endif
  return {address, [bytes](void* mapping) { munmap(mapping, bytes); }};
}

fs::path BesideProgram(const std::string& file) {
  std::error_code ignored;
  return fs::read_symlink("/proc/self/exe", ignored).parent_path() / file;
}

}  // namespace

Weights::Weights(const ModelSpec& spec, fs::path path, std::span<const Setup> setups)
    : spec_(spec), path_(std::move(path)), pointers_(setups.size()) {
  MapConstants();

  // The listing says all that decides the packed bytes, and is the packed file's signature.
  std::string listing;
  std::vector<Piece> pieces;
  std::map<std::string, size_t> offsets;
  // Where to put the address of the piece at each offset.
  std::vector<std::pair<const void**, size_t>> readers;
  size_t bytes = 0;
  for (size_t i = 0; i < setups.size(); ++i) {
    pointers_[i].reserve(setups[i].weights().size());
    for (const WeightUse& use : setups[i].weights()) {
      const void*& pointer = pointers_[i].emplace_back(constants_ + use.offset);
      const Kernel& kernel = *setups[i].kernels()[use.kernel].kernel;
      const std::optional<Packing> packing = kernel.packing(use.input);
      if (!packing) continue;
      const std::string line = std::to_string(use.offset) + ' ' + packing->key + '\n';
      const auto [entry, is_new] = offsets.try_emplace(line, bytes);
      readers.emplace_back(&pointer, entry->second);
      if (!is_new) continue;
      listing += line;
      pieces.push_back({&kernel, use, bytes});
      bytes += AlignUp(packing->bytes);
    }
  }

  listing.resize(AlignUp(listing.size()));
  packed_bytes_ = sizeof(FileHeader) + listing.size() + bytes;
  const FileHeader header{.id = spec.weights_id ^ spec.sources_id, .bytes = packed_bytes_};
  const std::string start = std::string(header.Bytes()) + listing;
  if (!MapPacked(start)) Pack(start, pieces);
  for (const auto& [pointer, offset] : readers) *pointer = packed_ + start.size() + offset;
}

void Weights::MapConstants() {
  const FileHeader header{.id = spec_.weights_id, .bytes = spec_.weights_bytes};
  if (path_.empty() && spec_.embedded_weights != nullptr) {
    constants_ = spec_.embedded_weights;
    if (std::string_view(reinterpret_cast<const char*>(constants_), sizeof(header)) !=
        header.Bytes()) {
      throw Error("another model's weights were embedded. Build again in an empty folder.");
    }
    return;
  }
  const std::string name = std::string(spec_.name) + ".weights";
  if (path_.empty()) path_ = BesideProgram(name);
  constants_mapping_ = MapIfItIs(path_, header.bytes, header.Bytes());
  if (constants_mapping_ == nullptr) {
    throw Error(Quoted(path_.string()) +
                " is incomplete, or holds another model's weights. Use the " + name +
                " that was written with this code.");
  }
  constants_ = static_cast<const std::byte*>(constants_mapping_.get());
}

bool Weights::MapPacked(const std::string& start) {
  if (path_.empty()) return false;
  try {
    packed_mapping_ = MapIfItIs(PackedPath(), packed_bytes_, start);
  } catch (const Error&) {
    return false;  // The file only saves time.
  }
  packed_ = static_cast<const std::byte*>(packed_mapping_.get());
  return packed_ != nullptr;
}

void Weights::Pack(const std::string& start, std::span<const Piece> pieces) {
  packed_buffer_ = Buffer(packed_bytes_);
  packed_ = packed_buffer_.data();
  std::memcpy(packed_buffer_.data(), start.data(), start.size());
  for (const auto& [kernel, use, offset] : pieces) {
    kernel->Pack(use.input, constants_ + use.offset, packed_buffer_.data() + start.size() + offset);
    // Otherwise the model would be in memory twice. Pages that are needed again come back.
    if (constants_mapping_) madvise(constants_mapping_.get(), spec_.weights_bytes, MADV_DONTNEED);
  }
}

void Weights::SavePacked() const {
  if (path_.empty()) {
    throw Error("embedded weights are packed at each start. Give the path of a weights file.");
  }
  WriteFileAtomically(PackedPath(), {reinterpret_cast<const char*>(packed_), packed_bytes_});
}

}  // namespace weir::compiled
